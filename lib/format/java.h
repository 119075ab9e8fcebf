/* java.h - numbers and bytes as Java prints and parses them. Writers return the text's end. */
#pragma once

#include "base/slice.h"

static inline uint8_t *mr_java_put_text(uint8_t *to, const char *text)
{
    return mempcpy(to, text, strlen(text));
}

/* A number's text is at most 32 bytes. `single` makes a real a float rather than a double. */
uint8_t *mr_java_put_long(uint8_t *to, int64_t value);
uint8_t *mr_java_put_real(uint8_t *to, double value, bool single);
bool mr_java_parse_long(struct mr_slice text, int64_t *value);
bool mr_java_parse_real(struct mr_slice text, bool single, double *value);

/* As a BytesWritable prints itself. Needs three bytes for each. */
uint8_t *mr_java_put_hex(uint8_t *to, struct mr_slice bytes);
/* Returns the end of the bytes, or NULL if the text is not of that form. */
uint8_t *mr_java_parse_hex(uint8_t *to, struct mr_slice text);

static inline uint8_t *mr_java_put_double(uint8_t *to, double value)
{
    return mr_java_put_real(to, value, false);
}
