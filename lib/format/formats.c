#include "format/formats.h"

#include <strings.h>

#include "base/units.h"
#include "format/binary.h"
#include "format/hadoop_text.h"
#include "format/rec.h"
#include "format/seq.h"
#include "format/text.h"

const struct mr_format_row mr_formats[MR_FORMAT_COUNT] = {
    [MR_FORMAT_LINES] = {"lines", &mr_lines_reader, &mr_lines_writer, false},
    [MR_FORMAT_KV] = {"kv", &mr_lines_reader, &mr_kv_writer, false},
    [MR_FORMAT_CSV] = {"csv", &mr_rows_reader, &mr_rows_writer, false},
    [MR_FORMAT_TSV] = {"tsv", &mr_rows_reader, &mr_rows_writer, false},
    [MR_FORMAT_FIXED] = {"fixed", &mr_fixed_reader, &mr_fixed_writer, false},
    [MR_FORMAT_REC] = {"rec", &mr_rec_reader, &mr_rec_writer, true},
    [MR_FORMAT_RAW] = {"raw", &mr_raw_reader, &mr_raw_writer, false},
    [MR_FORMAT_SEQ] = {"seq", &mr_seq_reader, &mr_seq_writer, true},
    [MR_FORMAT_MAPFILE] = {"mapfile", &mr_mapfile_reader, &mr_mapfile_writer, true},
    [MR_FORMAT_HADOOP_TEXT] = {"hadoop-text", &mr_hadoop_text_reader, &mr_hadoop_text_writer,
                               false},
};

int mr_format_parse(const char *text, enum mr_format *format, size_t *fixed_bytes,
                    struct mr_error *err)
{
    *fixed_bytes = 0;
    if (strncasecmp(text, "fixed:", strlen("fixed:")) == 0) {
        uint64_t size;
        if (mr_parse_count(text + strlen("fixed:"), &size, err) < 0)
            return -1;
        if (size == 0 || size > MR_MAX_RECORD_BYTES)
            return mr_fail(err, MR_ERR_USAGE, "a record must have from 1 to %zu bytes",
                           MR_MAX_RECORD_BYTES);
        *format = MR_FORMAT_FIXED;
        *fixed_bytes = size;
        return 0;
    }
    for (*format = MR_FORMAT_LINES; *format < (enum mr_format)MR_FORMAT_COUNT; (*format)++)
        if (*format != MR_FORMAT_FIXED && mr_format_name(*format) &&
            strcasecmp(text, mr_format_name(*format)) == 0)
            return 0;
    mr_error_set(err, MR_ERR_USAGE, "unknown format %s; there are",
                 mr_quote(text, strlen(text)).text);
    for (size_t i = 0; i < MR_FORMAT_COUNT; i++)
        if (mr_formats[i].name)
            mr_error_append(err, " %s%s", mr_formats[i].name, i == MR_FORMAT_FIXED ? ":N" : "");
    return -1;
}
