/* units.h - counts, sizes and times as people type and read them. */
#pragma once

#include "base/error.h"

/* A whole decimal number. */
MR_MUST_CHECK int mr_parse_count(const char *text, uint64_t *count, struct mr_error *err);

/* A size such as 512, 100b, 64K, 1.5G, 4GB or 2GiB, in powers of 1024 and in either case.
 * A bare number is multiplied by `bare_unit`. A size past 64 bits becomes UINT64_MAX. */
MR_MUST_CHECK int mr_parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes,
                                struct mr_error *err);

struct mr_label {
    char text[32];
};
struct mr_label mr_size_label(uint64_t bytes); /* "1.5 GiB" */
struct mr_label mr_time_label(double seconds); /* "1:02:03" or "2:03" */

/* Writes up to 20 digits and returns their end. */
uint8_t *mr_put_decimal(uint8_t *to, uint64_t value);
