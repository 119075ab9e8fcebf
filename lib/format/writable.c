#include "format/writable.h"

#include <strings.h>

#include "format/java.h"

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
        end = mr_java_put_text(room, NULL_TEXT);
    } else if (!load_integer(type, *bytes, &number)) {
        return false;
    } else if (type == MR_WRITABLE_BOOLEAN) {
        end = mr_java_put_text(room, number ? "true" : "false");
    } else if (types[type].max == 0) {
        end = mr_java_put_real(room, real_of_bits(type, number), type == MR_WRITABLE_FLOAT);
    } else {
        end = mr_java_put_long(room, number);
    }
    *bytes = (struct mr_slice){room, (size_t)(end - room)};
    return true;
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
    if (!mr_java_parse_real(text, type == MR_WRITABLE_FLOAT, &real))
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
        end = type == MR_WRITABLE_BYTES ? mr_java_parse_hex(to + 4, text)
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
