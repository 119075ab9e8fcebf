#include "format/seq_parser.h"

#include "base/units.h"

#define SYNC_ESCAPE UINT32_MAX

enum {
    BLOCK_PARTS = 4, /* key sizes, keys, value sizes, values */
    BATCH_PLAIN_BYTES = 1 << 18,
};

static int damaged(const char *cause, struct mr_error *err)
{
    return mr_fail(err, MR_ERR_DAMAGE, "damaged SequenceFile: %s", cause);
}

/* Finds the parts of the block that follows a sync entry. Returns its end, or NULL if it is cut
 * short or, with `*fault` set, damaged. */
static const uint8_t *lay_out_block(const uint8_t *at, const uint8_t *end, int64_t *count,
                                    struct mr_slice *parts, const char **fault)
{
    at = mr_vint_get(at, end, count);
    for (int i = 0; at && i < BLOCK_PARTS; i++) {
        int64_t size = 0;
        at = mr_vint_get(at, end, &size);
        if (*count < 0 || *count > INT32_MAX || size < 0 || size > INT32_MAX) {
            *fault = "a block has an impossible length";
            return NULL;
        }
        if (!at || size > end - at)
            return NULL;
        parts[i] = (struct mr_slice){at, (size_t)size};
        at += size;
    }
    return at;
}

/* Steps over a sync entry and the block, if any, that belongs to it. Returns as lay_out_block. */
static const uint8_t *skip_sync(const struct mr_seq_header *header, const uint8_t *at,
                                const uint8_t *end, int64_t *count, const char **fault)
{
    struct mr_slice parts[BLOCK_PARTS];
    *count = 0;
    if (end - at < MR_SEQ_SYNC_BYTES)
        return NULL;
    if (memcmp(at, header->sync, MR_SEQ_SYNC_BYTES) != 0) {
        *fault = "a sync marker is wrong";
        return NULL;
    }
    at += MR_SEQ_SYNC_BYTES;
    return header->compression == MR_SEQ_BLOCK ? lay_out_block(at, end, count, parts, fault) : at;
}

ssize_t mr_seq_cut(const struct mr_seq_header *header, struct mr_slice bytes, uint64_t *rows,
                   uint64_t row_limit, struct mr_error *err)
{
    const uint8_t *at = bytes.data, *end = at + bytes.size;
    bool blocks = header->compression == MR_SEQ_BLOCK;
    const char *fault = NULL;
    uint64_t row = *rows;
    while (end - at >= 8 && row < row_limit) {
        size_t size = mr_load_be32(at);
        if (MR_UNLIKELY(blocks || size == SYNC_ESCAPE)) {
            int64_t count;
            const uint8_t *next = skip_sync(header, at, end, &count, &fault);
            if (!next)
                break;
            at = next;
            row += (uint64_t)count;
            continue;
        }
        if (MR_UNLIKELY(size > MR_MAX_RECORD_BYTES || mr_load_be32(at + 4) > size))
            fault = "a record has an impossible length";
        if (MR_UNLIKELY(fault || size > (size_t)(end - at) - 8))
            break;
        at += 8 + size;
        row++;
    }
    *rows = row;
    return fault && at == bytes.data ? damaged(fault, err) : at - bytes.data;
}

int mr_seq_parser_start(struct mr_seq_parser *parser, const struct mr_seq_header *header,
                        struct mr_slice entries, struct mr_error *err)
{
    parser->header = header;
    parser->rest = entries;
    parser->entry = entries.data;
    parser->block_records = 0;
    if (parser->coder && parser->codec == header->codec)
        return 0;
    mr_coder_free(parser->coder);
    parser->codec = header->codec;
    parser->coder = mr_coder_new(header->codec, MR_LEVEL_DEFAULT, err);
    return parser->coder ? 0 : -1;
}

void mr_seq_parser_free(struct mr_seq_parser *parser)
{
    mr_coder_free(parser->coder);
    mr_buffer_free(&parser->plain);
    mr_buffer_free(&parser->text);
}

/* The lengths were checked when the entries were cut. */
static size_t take_records(struct mr_seq_parser *parser, struct mr_record *records, size_t most)
{
    const uint8_t *at = parser->rest.data, *end = at + parser->rest.size;
    size_t count = 0;
    parser->entry = at;
    while (count < most && at < end) {
        size_t size = mr_load_be32(at), key_size = mr_load_be32(at + 4);
        if (MR_UNLIKELY(size == SYNC_ESCAPE)) {
            at += MR_SEQ_SYNC_BYTES;
            continue;
        }
        records[count++] =
            (struct mr_record){{at + 8, key_size}, {at + 8 + key_size, size - key_size}};
        at += 8 + size;
    }
    parser->rest = (struct mr_slice){at, (size_t)(end - at)};
    return count;
}

static ssize_t take_compressed_records(struct mr_seq_parser *parser, struct mr_record *records,
                                       struct mr_error *err)
{
    struct mr_buffer *plain = &parser->plain;
    size_t count = 0;
    for (plain->size = 0; count < MR_BATCH_RECORDS && plain->size < BATCH_PLAIN_BYTES; count++) {
        size_t start = plain->size;
        if (take_records(parser, &records[count], 1) == 0)
            break;
        if (mr_coder_expand(parser->coder, records[count].value, MR_SIZE_UNKNOWN, plain, err) < 0)
            return -1;
        records[count].value.size = plain->size - start;
    }
    const uint8_t *at = plain->data; /* which moves no more */
    for (size_t i = 0; i < count; at += records[i++].value.size)
        records[i].value.data = at;
    return (ssize_t)count;
}

/* A size that is cut short or negative adds nothing; take_item refuses it. */
static size_t add_up_sizes(const uint8_t *at, const uint8_t *end)
{
    size_t total = 0;
    for (int64_t size = 0; at < end && (at = mr_vint_get(at, end, &size));)
        total += size > 0 ? mr_min((size_t)size, INT32_MAX) : 0;
    return total;
}

/* A block does not state how large its parts are, but its count bounds the sizes, and they bound
 * the items. So a part that holds too much is refused before it fills the memory. */
static int expand_parts(struct mr_seq_parser *parser, const struct mr_slice *stored, size_t count,
                        struct mr_error *err)
{
    struct mr_buffer *plain = &parser->plain;
    size_t bounds[BLOCK_PARTS + 1] = {0};
    plain->size = 0;
    for (int i = 0; i < BLOCK_PARTS; i++) {
        size_t limit = i % 2 == 0
                           ? count * MR_VINT_MAX_BYTES
                           : add_up_sizes(plain->data + bounds[i - 1], plain->data + bounds[i]);
        if (mr_coder_expand_within(parser->coder, stored[i], mr_max(limit, 1), plain, err) < 0)
            return -1;
        bounds[i + 1] = plain->size;
    }
    struct mr_slice *parts[] = {&parser->key_sizes, &parser->keys, &parser->value_sizes,
                                &parser->values};
    for (int i = 0; i < BLOCK_PARTS; i++)
        *parts[i] = (struct mr_slice){plain->data + bounds[i], bounds[i + 1] - bounds[i]};
    return 0;
}

static int open_block(struct mr_seq_parser *parser, struct mr_error *err)
{
    const uint8_t *end = parser->rest.data + parser->rest.size;
    struct mr_slice stored[BLOCK_PARTS] = {0};
    int64_t count = 0;
    const char *fault = "a block is cut short";
    parser->entry = parser->rest.data;
    const uint8_t *next =
        lay_out_block(parser->entry + MR_SEQ_SYNC_BYTES, end, &count, stored, &fault);
    if (!next)
        return damaged(fault, err);
    parser->rest = (struct mr_slice){next, (size_t)(end - next)};
    if (expand_parts(parser, stored, (size_t)count, err) < 0)
        return -1;
    parser->block_records = (uint64_t)count;
    return count == 0 && parser->plain.size > 0 ? damaged("a block's count is wrong", err) : 0;
}

static MR_ALWAYS_INLINE bool take_item(struct mr_slice *sizes, struct mr_slice *items,
                                       struct mr_slice *item)
{
    int64_t size = 0;
    const uint8_t *next = mr_vint_get(sizes->data, sizes->data + sizes->size, &size);
    if (MR_UNLIKELY(!next || (uint64_t)size > items->size))
        return false;
    *sizes = mr_slice_from(*sizes, (size_t)(next - sizes->data));
    *item = (struct mr_slice){items->data, (size_t)size};
    *items = mr_slice_from(*items, item->size);
    return true;
}

static ssize_t take_from_block(struct mr_seq_parser *p, struct mr_record *records,
                               struct mr_error *err)
{
    while (p->block_records == 0 && p->rest.size > 0)
        if (open_block(p, err) < 0)
            return -1;
    size_t count = mr_min(p->block_records, MR_BATCH_RECORDS);
    for (size_t i = 0; i < count; i++)
        if (!take_item(&p->key_sizes, &p->keys, &records[i].key) ||
            !take_item(&p->value_sizes, &p->values, &records[i].value))
            return damaged("a block holds less than it says", err);
    p->block_records -= count;
    if (p->block_records == 0 && count > 0 &&
        p->key_sizes.size + p->keys.size + p->value_sizes.size + p->values.size > 0)
        return damaged("a block holds more than it says", err);
    return (ssize_t)count;
}

static MR_ALWAYS_INLINE bool show(enum mr_writable type, struct mr_slice *bytes, uint8_t **room)
{
    if (type == MR_WRITABLE_TEXT)
        return mr_writable_show_text(bytes);
    if (!mr_writable_show(type, bytes, *room))
        return false;
    if (!mr_writable_is_its_text(type))
        *room += bytes->size;
    return true;
}

static int show_all(struct mr_seq_parser *parser, struct mr_record *records, size_t count,
                    struct mr_error *err)
{
    const struct mr_seq_field key = parser->header->key, value = parser->header->value;
    size_t needed = 0;
    for (size_t i = 0; i < count && !mr_writable_is_its_text(key.type); i++)
        needed += mr_writable_room(key.type, records[i].key.size);
    for (size_t i = 0; i < count && !mr_writable_is_its_text(value.type); i++)
        needed += mr_writable_room(value.type, records[i].value.size);
    if (mr_buffer_reserve(&parser->text, needed, err) < 0)
        return -1;
    uint8_t *room = parser->text.data;
    for (size_t i = 0; i < count; i++) {
        bool key_fits = show(key.type, &records[i].key, &room);
        if (MR_UNLIKELY(!key_fits || !show(value.type, &records[i].value, &room)))
            return mr_fail(err, MR_ERR_DAMAGE, "damaged SequenceFile: a %s is no %s",
                           key_fits ? "value" : "key", (key_fits ? value : key).class_name);
        if (MR_UNLIKELY(records[i].key.size + records[i].value.size > MR_MAX_RECORD_BYTES))
            return mr_fail(err, MR_ERR_DATA, "a record is past the limit of %s",
                           mr_size_label(MR_MAX_RECORD_BYTES).text);
    }
    return 0;
}

ssize_t mr_seq_parser_next(struct mr_seq_parser *parser, struct mr_record *records,
                           struct mr_error *err)
{
    ssize_t count;
    if (parser->header->compression == MR_SEQ_BLOCK)
        count = take_from_block(parser, records, err);
    else if (parser->header->compression == MR_SEQ_RECORD)
        count = take_compressed_records(parser, records, err);
    else
        count = (ssize_t)take_records(parser, records, MR_BATCH_RECORDS);
    return count > 0 && show_all(parser, records, (size_t)count, err) < 0 ? -1 : count;
}
