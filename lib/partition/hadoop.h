/* hadoop.h - the hashes of Hadoop's HashPartitioner (on Text) and KeyFieldBasedPartitioner. */
#pragma once

#include "record/record.h"

uint32_t mr_hadoop_hash_text(struct mr_slice key);

struct mr_hadoop_range { /* counted from 1; an end of 0 is the key's or the field's */
    size_t start_field, start_byte;
    size_t end_field, end_byte;
};

struct mr_hadoop_fields {
    uint8_t separator;
    struct mr_hadoop_range *ranges; /* release with free(), even if parsing failed */
    size_t count;
};

/* `spec` is Hadoop's, such as "-k1,1 -k3.2,4", and may name the separator as in "-t,". */
MR_MUST_CHECK int mr_hadoop_fields_parse(struct mr_hadoop_fields *fields, const char *spec,
                                         struct mr_error *err);
MR_MUST_CHECK int mr_hadoop_hash_fields(const struct mr_hadoop_fields *fields,
                                        const struct mr_batch *batch, uint32_t *hashes,
                                        struct mr_error *err);
