/* KeyFieldBasedPartitioner makes a Java string of the key before it hashes. So invalid UTF-8
 * counts as U+FFFD, and without ranges the hash is the string's, over UTF-16 units. */
#include "partition/hadoop.h"

#include "base/buffer.h"
#include "base/memory.h"

enum { INVALID = -1, REPLACEMENT = 0xfffd };

static uint32_t hash_bytes(uint32_t hash, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = 31 * hash + (bytes[i] ^ 0x80U) - 0x80; /* Java's bytes are signed */
    return hash;
}

uint32_t mr_hadoop_hash_text(struct mr_slice key)
{
    return hash_bytes(1, key.data, key.size);
}

static bool parse_position(const char **text, size_t *field, size_t *byte)
{
    for (size_t *number = field;; number = byte, ++*text) {
        if (**text < '0' || **text > '9')
            return false;
        char *end;
        *number = mr_min(strtoull(*text, &end, 10), INT32_MAX);
        *text = end;
        if (number == byte || *end != '.')
            break;
    }
    *text += strspn(*text, "nr"); /* these matter only for sorting */
    return true;
}

static bool parse_range(const char **text, struct mr_hadoop_range *range)
{
    *range = (struct mr_hadoop_range){.start_byte = 1};
    if (!parse_position(text, &range->start_field, &range->start_byte) || !range->start_field ||
        !range->start_byte)
        return false;
    if (**text != ',')
        return true;
    ++*text;
    return parse_position(text, &range->end_field, &range->end_byte);
}

int mr_hadoop_fields_parse(struct mr_hadoop_fields *fields, const char *spec, struct mr_error *err)
{
    *fields = (struct mr_hadoop_fields){.separator = '\t'};
    fields->ranges = mr_alloc(strlen(spec) / 2 + 1, sizeof *fields->ranges, err);
    if (!fields->ranges)
        return -1;
    bool has_flags = false;
    for (const char *text = spec; *(text += strspn(text, " \t"));) {
        bool valid = true;
        if (strncmp(text, "-t", 2) == 0 && text[2]) {
            fields->separator = (uint8_t)text[2];
            text += 3;
        } else if (strncmp(text, "-k", 2) == 0) {
            text += 2 + strspn(text + 2, " \t");
            valid = parse_range(&text, &fields->ranges[fields->count++]);
        } else {
            valid = has_flags = *text == '-' && strspn(text + 1, "nr") > 0;
            text += 1 + strspn(text + 1, "nr");
        }
        if (!valid)
            return mr_fail(err, MR_ERR_USAGE,
                           "bad Hadoop key fields %s; write them as -kF[.C][,F[.C]], from 1",
                           mr_quote(spec, strlen(spec)).text);
    }
    if (has_flags && fields->count == 0)
        fields->ranges[fields->count++] = (struct mr_hadoop_range){1, 1, 0, 0};
    return 0;
}

/* Takes one character off the front. Like Java's decoder, it takes the longest start of a valid
 * sequence as one fault, and a whole encoded surrogate too. */
static int32_t take_character(struct mr_slice *text)
{
    uint8_t lead = text->data[0];
    size_t size = lead < 0xc2 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xf4 ? 0x8f : 0xbf;
    int32_t character = lead & 0x7f >> size;
    size_t taken = 1;
    for (; taken < mr_min(size, text->size); taken++, low = 0x80, high = 0xbf) {
        if (text->data[taken] < low || text->data[taken] > high)
            break;
        character = character << 6 | (text->data[taken] & 0x3f);
    }
    *text = mr_slice_from(*text, taken);
    if (size == 1)
        return lead < 0x80 ? lead : INVALID;
    return taken < size || (character >= 0xd800 && character <= 0xdfff) ? INVALID : character;
}

static uint32_t hash_utf16(struct mr_slice key)
{
    uint32_t hash = 0;
    while (key.size > 0) {
        int32_t character = take_character(&key);
        uint32_t unit = character == INVALID ? REPLACEMENT : (uint32_t)character;
        if (unit > 0xffff) {
            hash = 31 * hash + 0xd800 + ((unit - 0x10000) >> 10);
            unit = 0xdc00 + (unit & 0x3ff);
        }
        hash = 31 * hash + unit;
    }
    return hash;
}

static int mend_utf8(struct mr_slice *key, struct mr_buffer *mended, struct mr_error *err)
{
    uint8_t bits = 0;
    for (size_t i = 0; i < key->size; i++)
        bits |= key->data[i];
    if (bits < 0x80)
        return 0;
    mended->size = 0;
    for (struct mr_slice rest = *key; rest.size > 0;) {
        const uint8_t *start = rest.data;
        if ((take_character(&rest) == INVALID
                 ? mr_buffer_append(mended, "\xef\xbf\xbd", 3, err)
                 : mr_buffer_append(mended, start, (size_t)(rest.data - start), err)) < 0)
            return -1;
    }
    *key = mr_buffer_slice(mended);
    return 0;
}

/* Past the key's size if it has fewer fields. */
static size_t field_start(struct mr_slice key, uint8_t separator, size_t field)
{
    size_t at = 0;
    for (; field > 1 && at <= key.size; field--) {
        const uint8_t *found = memchr(key.data + at, separator, key.size - at);
        at = (found ? (size_t)(found - key.data) : key.size) + 1;
    }
    return at;
}

static uint32_t hash_ranges(const struct mr_hadoop_fields *fields, struct mr_slice key)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < fields->count; i++) {
        const struct mr_hadoop_range *range = &fields->ranges[i];
        size_t start = field_start(key, fields->separator, range->start_field);
        start += range->start_byte - 1;
        size_t end = key.size;
        if (range->end_field > 0 && range->end_byte > 0)
            end = field_start(key, fields->separator, range->end_field) + range->end_byte;
        else if (range->end_field > 0)
            end = field_start(key, fields->separator, range->end_field + 1) - 1;
        end = mr_min(end, key.size);
        if (start < end)
            hash = hash_bytes(hash, key.data + start, end - start);
    }
    return hash;
}

int mr_hadoop_hash_fields(const struct mr_hadoop_fields *fields, const struct mr_batch *batch,
                          uint32_t *hashes, struct mr_error *err)
{
    struct mr_buffer mended = {0};
    int result = 0;
    for (size_t i = 0; i < batch->count && result == 0; i++) {
        struct mr_slice key = batch->records[i].key;
        if (fields->count == 0)
            hashes[i] = hash_utf16(key);
        else if ((result = mend_utf8(&key, &mended, err)) == 0)
            hashes[i] = hash_ranges(fields, key);
    }
    mr_buffer_free(&mended);
    return result;
}
