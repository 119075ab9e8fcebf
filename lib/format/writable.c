#include "format/writable.h"

#include <ctype.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/units.h"

#define PACKAGE "org.apache.hadoop.io."
#define NULL_TEXT "(null)"

static const struct {
    const char *class_name;
    const char *short_name;
    unsigned width; /* in bytes, if that is fixed */
    int64_t max;    /* of an integer */
} types[] = {
    [MR_WRITABLE_TEXT] = {PACKAGE "Text", "text", 0, 0},
    [MR_WRITABLE_BYTES] = {PACKAGE "BytesWritable", "bytes", 0, 0},
    [MR_WRITABLE_BARE_BYTES] = {PACKAGE "BytesWritable", "bytes", 0, 0},
    [MR_WRITABLE_BYTE] = {PACKAGE "ByteWritable", "byte", 1, INT8_MAX},
    [MR_WRITABLE_SHORT] = {PACKAGE "ShortWritable", "short", 2, INT16_MAX},
    [MR_WRITABLE_INT] = {PACKAGE "IntWritable", "int", 4, INT32_MAX},
    [MR_WRITABLE_LONG] = {PACKAGE "LongWritable", "long", 8, INT64_MAX},
    [MR_WRITABLE_VINT] = {PACKAGE "VIntWritable", "vint", 0, INT32_MAX},
    [MR_WRITABLE_VLONG] = {PACKAGE "VLongWritable", "vlong", 0, INT64_MAX},
    [MR_WRITABLE_FLOAT] = {PACKAGE "FloatWritable", "float", 4, 0},
    [MR_WRITABLE_DOUBLE] = {PACKAGE "DoubleWritable", "double", 8, 0},
    [MR_WRITABLE_BOOLEAN] = {PACKAGE "BooleanWritable", "boolean", 1, 0},
    [MR_WRITABLE_NULL] = {PACKAGE "NullWritable", "null", 0, 0},
};

static const char *simple_name(size_t type)
{
    return types[type].class_name + strlen(PACKAGE);
}

enum mr_writable mr_writable_of_class(const char *class_name)
{
    for (size_t i = MR_WRITABLE_TEXT; i < MR_COUNT_OF(types); i++)
        if (strcmp(class_name, types[i].class_name) == 0)
            return (enum mr_writable)i;
    return MR_WRITABLE_RAW;
}

const char *mr_writable_full_name(const char *name)
{
    for (size_t i = MR_WRITABLE_TEXT; i < MR_COUNT_OF(types); i++)
        if (strcasecmp(name, types[i].short_name) == 0 || strcasecmp(name, simple_name(i)) == 0)
            return types[i].class_name;
    return name;
}

uint8_t *mr_java_put_long(uint8_t *to, int64_t value)
{
    *to = '-';
    return mr_put_decimal(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

bool mr_java_parse_long(struct mr_slice text, int64_t *value)
{
    bool negative = text.size > 0 && text.data[0] == '-';
    size_t at = negative || (text.size > 0 && text.data[0] == '+');
    if (at == text.size)
        return false;
    for (*value = 0; at < text.size; at++) {
        int digit = text.data[at] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, negative ? -digit : digit, value))
            return false;
    }
    return true;
}

static uint8_t *put_text(uint8_t *to, const char *text)
{
    return mempcpy(to, text, strlen(text));
}

/* The fewest digits that read back as `value`, which is finite and not negative. Returns the power
 * of ten of the first. */
static int shortest_digits(double value, bool single, char *digits)
{
    char text[40];
    bool tiny = value < (single ? FLT_MIN : DBL_MIN);
    int count = single ? FLT_DIG : DBL_DIG;
    for (count = tiny ? 2 : count;; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, value);
        if (count == DBL_DECIMAL_DIG || (single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    const char *exponent = strchr(text, 'e');
    digits[0] = text[0];
    memcpy(digits + 1, exponent - (count - 1), (size_t)count - 1);
    while (count > 1 && digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    return (int)strtol(exponent + 1, NULL, 10);
}

/* The same for a whole number below 2^63. Up to Java 18, on which Hadoop runs, that keeps every
 * digit down to the last power of ten within a quarter of the gap to the next real. */
static int whole_digits(double value, bool single, char *digits)
{
    int lost_bits =
        63 - __builtin_clzll((uint64_t)value) - (single ? FLT_MANT_DIG : DBL_MANT_DIG) - 1;
    uint64_t unit = 1;
    while (lost_bits > 0 && 10 * unit <= (uint64_t)1 << lost_bits)
        unit *= 10;
    uint64_t rounded = ((uint64_t)value + unit / 2) / unit * unit;
    int count = (int)(mr_put_decimal((uint8_t *)digits, rounded) - (uint8_t *)digits),
        power = count - 1;
    while (digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    return power;
}

static uint8_t *put_real(uint8_t *to, double value, bool single)
{
    if (isnan(value))
        return put_text(to, "NaN");
    if (signbit(value))
        *to++ = '-';
    if (isinf(value))
        return put_text(to, "Infinity");

    char digits[24];
    value = fabs(value);
    bool whole = value >= 1 && value < 0x1p63 && value == (double)(uint64_t)value;
    int power = (whole ? whole_digits : shortest_digits)(value, single, digits);
    bool plain = power >= -3 && power < 7;
    int before_point = plain ? power + 1 : 1;
    const char *digit = digits;
    if (before_point <= 0)
        *to++ = '0';
    for (int i = 0; i < before_point; i++)
        *to++ = *digit ? (uint8_t)*digit++ : '0';
    *to++ = '.';
    for (int i = before_point; i < 0; i++)
        *to++ = '0';
    to = put_text(to, *digit ? digit : "0");
    return plain ? to : mr_java_put_long(put_text(to, "E"), power);
}

uint8_t *mr_java_put_double(uint8_t *to, double value)
{
    return put_real(to, value, false);
}

static bool parse_real(struct mr_slice text, bool single, double *value)
{
    char copy[1200]; /* any double, written out in full */
    while (text.size > 0 && text.data[text.size - 1] <= ' ')
        text.size--;
    if (text.size == 0 || text.size >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, text.data, text.size) = '\0';
    locale_t posix = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!posix)
        return false;
    char *end;
    *value = single ? strtof_l(copy, &end, posix) : strtod_l(copy, &end, posix);
    freelocale(posix);
    size_t left = text.size - (size_t)(end - copy);
    return end > copy && (left == 0 || (left == 1 && *end && strchr("fFdD", *end)));
}

bool mr_java_parse_double(struct mr_slice text, double *value)
{
    return parse_real(text, false, value);
}

/* A stored number; a real one gives its bits. */
static bool load_integer(enum mr_writable type, struct mr_slice stored, int64_t *value)
{
    const uint8_t *end = stored.data + stored.size;
    if (types[type].width == 0)
        return mr_vint_get(stored.data, end, value) == end;
    if (stored.size != types[type].width)
        return false;
    *value = (int64_t)mr_load_be64(stored.data) >> (64 - 8 * stored.size);
    return true;
}

union real {
    int32_t narrow_bits;
    int64_t bits;
    float narrow;
    double wide;
};

static double real_of_bits(enum mr_writable type, int64_t bits)
{
    return type == MR_WRITABLE_FLOAT ? (union real){.narrow_bits = (int32_t)bits}.narrow
                                     : (union real){.bits = bits}.wide;
}

uint8_t *mr_java_put_hex(uint8_t *to, struct mr_slice bytes)
{
    static const uint8_t digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        *to++ = digits[bytes.data[i] >> 4];
        *to++ = digits[bytes.data[i] & 15];
        *to++ = ' ';
    }
    return to - (bytes.size > 0);
}

bool mr_writable_show(enum mr_writable type, struct mr_slice *bytes, uint8_t *room)
{
    int64_t number = 0;
    uint8_t *end;
    if (type == MR_WRITABLE_RAW)
        return true;
    if (type == MR_WRITABLE_TEXT)
        return mr_writable_show_text(bytes);
    if (type == MR_WRITABLE_BYTES || type == MR_WRITABLE_BARE_BYTES) {
        if (bytes->size < 4 || mr_load_be32(bytes->data) != bytes->size - 4)
            return false;
        *bytes = mr_slice_from(*bytes, 4);
        if (type == MR_WRITABLE_BARE_BYTES)
            return true;
        end = mr_java_put_hex(room, *bytes);
    } else if (type == MR_WRITABLE_NULL) {
        if (bytes->size > 0)
            return false;
        end = put_text(room, NULL_TEXT);
    } else if (!load_integer(type, *bytes, &number)) {
        return false;
    } else if (type == MR_WRITABLE_BOOLEAN) {
        end = put_text(room, number ? "true" : "false");
    } else if (types[type].max == 0) {
        end = put_real(room, real_of_bits(type, number), type == MR_WRITABLE_FLOAT);
    } else {
        end = mr_java_put_long(room, number);
    }
    *bytes = (struct mr_slice){room, (size_t)(end - room)};
    return true;
}

static uint8_t *parse_hex(uint8_t *to, struct mr_slice text)
{
    for (size_t at = 0; at < text.size; at += 2) {
        at += at > 0 && text.data[at] == ' ';
        if (at + 2 > text.size || !isxdigit(text.data[at]) || !isxdigit(text.data[at + 1]))
            return NULL;
        unsigned high = text.data[at], low = text.data[at + 1];
        *to++ = (uint8_t)(((high & 15) + 9 * (high >> 6)) << 4 | ((low & 15) + 9 * (low >> 6)));
    }
    return to;
}

static bool parse_number(enum mr_writable type, struct mr_slice text, int64_t *bits)
{
    double real;
    if (type == MR_WRITABLE_BOOLEAN) {
        *bits = mr_slice_equal(text, mr_slice_of_text("true"));
        return *bits || mr_slice_equal(text, mr_slice_of_text("false"));
    }
    if (types[type].max > 0)
        return mr_java_parse_long(text, bits) && *bits <= types[type].max &&
               *bits >= -types[type].max - 1;
    if (!parse_real(text, type == MR_WRITABLE_FLOAT, &real))
        return false;
    *bits = type == MR_WRITABLE_FLOAT ? (union real){.narrow = (float)real}.narrow_bits
                                      : (union real){.wide = real}.bits;
    return true;
}

static uint8_t *store(enum mr_writable type, struct mr_slice text, uint8_t *to)
{
    int64_t bits;
    uint8_t *end;
    switch (type) {
    case MR_WRITABLE_RAW:
        return mempcpy(to, text.data, text.size);
    case MR_WRITABLE_TEXT:
        return mempcpy(mr_vint_put(to, (int64_t)text.size), text.data, text.size);
    case MR_WRITABLE_BYTES:
    case MR_WRITABLE_BARE_BYTES:
        end = type == MR_WRITABLE_BYTES ? parse_hex(to + 4, text)
                                        : mempcpy(to + 4, text.data, text.size);
        if (end)
            mr_store_be32(to, (uint32_t)(end - to - 4));
        return end;
    case MR_WRITABLE_NULL:
        return text.size == 0 || mr_slice_equal(text, mr_slice_of_text(NULL_TEXT)) ? to : NULL;
    default:
        if (!parse_number(type, text, &bits))
            return NULL;
        if (types[type].width == 0)
            return mr_vint_put(to, bits);
        mr_store_be64(to, (uint64_t)bits << (64 - 8 * types[type].width));
        return to + types[type].width;
    }
}

uint8_t *mr_writable_store(enum mr_writable type, struct mr_slice text, uint8_t *to,
                           struct mr_error *err)
{
    uint8_t *end = store(type, text, to);
    if (!end)
        mr_error_set(err, MR_ERR_DATA, "%s cannot be stored as %s%s",
                     mr_quote(text.data, text.size).text, simple_name(type),
                     type == MR_WRITABLE_BYTES ? "; give hex digits, or name the class bare-bytes"
                                               : "");
    return end;
}

int mr_writable_compare(enum mr_writable type, struct mr_slice a, struct mr_slice b)
{
    if (type <= MR_WRITABLE_BARE_BYTES) {
        type = type == MR_WRITABLE_BYTES ? MR_WRITABLE_BARE_BYTES : type;
        uint8_t unused[1];
        mr_writable_show(type, &a, unused);
        mr_writable_show(type, &b, unused);
        return mr_slice_compare(a, b);
    }
    int64_t x = 0, y = 0;
    load_integer(type, a, &x);
    load_integer(type, b, &y);
    /* The bits of negative reals run backwards. As in Java, -0.0 precedes 0.0 and NaN is last. */
    bool backwards = (type == MR_WRITABLE_FLOAT || type == MR_WRITABLE_DOUBLE) && x < 0 && y < 0;
    return backwards ? (x < y) - (x > y) : (x > y) - (x < y);
}
