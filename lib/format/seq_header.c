#include "format/seq_header.h"

#include "base/hash.h"
#include "base/memory.h"

#define MAGIC "SEQ\6"
#define MAX_HEADER_BYTES (16 * MR_MIB)

/* Reading past the end is latched, and gives zeros. */
struct cursor {
    struct mr_slice rest;
    bool cut;
};

static struct mr_slice take(struct cursor *c, uint64_t size)
{
    c->cut |= size > c->rest.size;
    if (c->cut)
        return MR_EMPTY_SLICE;
    struct mr_slice taken = {c->rest.data, size};
    c->rest = mr_slice_from(c->rest, size);
    return taken;
}

static struct mr_slice take_string(struct cursor *c)
{
    int64_t size = 0;
    const uint8_t *text = mr_vint_get(c->rest.data, c->rest.data + c->rest.size, &size);
    take(c, text ? (uint64_t)(text - c->rest.data) : UINT64_MAX);
    return take(c, (uint64_t)size);
}

static bool is_class_name(struct mr_slice name)
{
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] <= ' ')
            return false;
    return name.size > 0;
}

/* Whether a class name comes next, as far as the bytes go. */
static bool take_class(struct cursor *c, struct mr_slice *name)
{
    struct cursor before = *c;
    *name = take_string(c);
    if (!c->cut)
        return is_class_name(*name);
    return before.cut || before.rest.size <= 2 || is_class_name(mr_slice_from(before.rest, 2));
}

struct layout {
    struct mr_slice key_class, value_class, codec_class;
    uint8_t compressed, blocks;
    size_t metadata_count;
    struct cursor metadata;
    struct mr_slice marker;
};

/* Whether the bytes are a header as far as they go. */
static bool lay_out(struct cursor *c, struct layout *l)
{
    if (memcmp(take(c, 4).data, MAGIC, 4) != 0 || !take_class(c, &l->key_class) ||
        !take_class(c, &l->value_class))
        return false;
    l->compressed = take(c, 1).data[0];
    l->blocks = take(c, 1).data[0];
    l->codec_class = l->compressed ? take_string(c) : MR_EMPTY_SLICE;
    l->metadata_count = mr_load_be32(take(c, 4).data);
    l->metadata = *c;
    for (size_t i = 0; i < 2 * l->metadata_count && !c->cut; i++)
        take_string(c);
    l->marker = take(c, MR_SEQ_MARKER_BYTES);
    return l->compressed <= 1 && l->blocks <= l->compressed;
}

bool mr_seq_recognise(struct mr_slice head)
{
    return lay_out(&(struct cursor){head, false}, &(struct layout){0});
}

static char *copy_of(struct mr_slice text, struct mr_error *err)
{
    return mr_format(err, "%.*s", (int)text.size, (const char *)text.data);
}

static int read_field(struct mr_seq_field *field, struct mr_slice name, enum mr_writables view,
                      struct mr_error *err)
{
    if (!(field->class_name = copy_of(name, err)))
        return -1;
    field->type = mr_writable_of_class(field->class_name);
    if (field->type == MR_WRITABLE_BYTES &&
        (view == MR_WRITABLES_BARE || view == MR_WRITABLES_RAWBYTES))
        field->type = MR_WRITABLE_BARE_BYTES;
    else if (view == MR_WRITABLES_RAW || view == MR_WRITABLES_RAWBYTES)
        field->type = MR_WRITABLE_RAW;
    return 0;
}

static int read_codec(struct mr_seq_header *header, struct mr_slice name, struct mr_error *err)
{
    char *class_name = copy_of(name, err);
    if (!class_name)
        return -1;
    const struct mr_hadoop_codec *codec = mr_hadoop_codec_named(class_name);
    free(class_name);
    if (!codec)
        return mr_fail(err, MR_ERR_DATA, "the codec %s is not supported",
                       mr_quote(name.data, name.size).text);
    header->codec = codec->codec;
    return 0;
}

/* Fills in the rest from `stored`, which is a whole header. */
static int interpret(struct mr_seq_header *header, enum mr_writables view, struct mr_error *err)
{
    struct layout l = {0};
    if (!lay_out(&(struct cursor){mr_buffer_slice(&header->stored), false}, &l))
        return mr_fail(err, MR_ERR_DATA, "not a SequenceFile");
    header->compression = l.blocks ? MR_SEQ_BLOCK : l.compressed ? MR_SEQ_RECORD : MR_SEQ_NONE;
    mr_store_be32(header->sync, UINT32_MAX);
    memcpy(header->sync + 4, l.marker.data, MR_SEQ_MARKER_BYTES);
    if (read_field(&header->key, l.key_class, view, err) < 0 ||
        read_field(&header->value, l.value_class, view, err) < 0 ||
        (l.compressed && read_codec(header, l.codec_class, err) < 0) ||
        !(header->metadata = mr_alloc(l.metadata_count + 1, sizeof *header->metadata, err)))
        return -1;
    for (; header->metadata_count < l.metadata_count; header->metadata_count++) {
        header->metadata[header->metadata_count].name = take_string(&l.metadata);
        header->metadata[header->metadata_count].value = take_string(&l.metadata);
    }
    return 0;
}

/* Returns the size of the header at the start of `head`, 0 if more might complete it, or -1. */
static ssize_t measure(struct mr_slice head, bool is_all, struct mr_error *err)
{
    struct cursor c = {head, false};
    if (head.size >= 4 && memcmp(head.data, MAGIC, 3) == 0 && head.data[3] < 6)
        return mr_fail(err, MR_ERR_DATA, "SequenceFile version %d is not supported, only 6",
                       head.data[3]);
    if (!lay_out(&c, &(struct layout){0}))
        return mr_fail(err, MR_ERR_DATA, "not a SequenceFile");
    if (!c.cut)
        return (ssize_t)(head.size - c.rest.size);
    if (is_all || head.size >= MAX_HEADER_BYTES)
        return mr_fail(err, MR_ERR_DAMAGE, "the SequenceFile's header is cut short or damaged");
    return 0;
}

struct mr_seq_header *mr_seq_header_read(struct mr_stream *stream, enum mr_writables view,
                                         struct mr_error *err)
{
    struct mr_slice head;
    ssize_t size = 0;
    for (size_t wanted = MR_SEQ_RECOGNISE_BYTES; size == 0; wanted *= 2) {
        if (mr_stream_peek(stream, wanted, &head, err) < 0)
            return NULL;
        size = measure(head, head.size < wanted, err);
    }
    struct mr_seq_header *header = size < 0 ? NULL : mr_alloc(1, sizeof *header, err);
    if (header && mr_buffer_append(&header->stored, head.data, (size_t)size, err) == 0 &&
        interpret(header, view, err) == 0) {
        mr_stream_skip(stream, (size_t)size);
        return header;
    }
    mr_error_prepend(err, "%s: ", mr_stream_info(stream).name);
    mr_seq_header_free(header);
    return NULL;
}

void mr_seq_header_free(struct mr_seq_header *header)
{
    if (!header)
        return;
    free(header->key.class_name);
    free(header->value.class_name);
    free(header->metadata);
    mr_buffer_free(&header->stored);
    free(header);
}

enum mr_writable mr_seq_parse_class(const char *text, const char **class_name)
{
    bool raw = strncmp(text, "raw:", 4) == 0, bare = strcmp(text, "bare-bytes") == 0;
    const char *name = mr_writable_full_name(bare ? "bytes" : raw ? text + 4 : text);
    if (class_name)
        *class_name = name;
    return bare ? MR_WRITABLE_BARE_BYTES : raw ? MR_WRITABLE_RAW : mr_writable_of_class(name);
}

static int put_string(struct mr_buffer *to, struct mr_slice text, struct mr_error *err)
{
    if (mr_buffer_reserve(to, mr_writable_room(MR_WRITABLE_TEXT, text.size), err) < 0)
        return -1;
    to->size =
        (size_t)(mr_writable_store(MR_WRITABLE_TEXT, text, to->data + to->size, err) - to->data);
    return 0;
}

static int put_class(struct mr_buffer *to, const char *given, const struct mr_seq_field *model,
                     enum mr_writable *type, struct mr_error *err)
{
    const char *name = model ? model->class_name : NULL;
    *type = model && !given ? model->type : mr_seq_parse_class(given ? given : "text", &name);
    struct mr_slice text = mr_slice_of_text(name);
    if (!is_class_name(text) || (given && *type == MR_WRITABLE_RAW && !strpbrk(given, ".:")))
        return mr_fail(err, MR_ERR_USAGE,
                       "unknown class %s; use text, bytes, bare-bytes, byte, short, int, long, "
                       "vint, vlong, float, double, boolean, null or raw:CLASS",
                       mr_quote(text.data, text.size).text);
    return put_string(to, text, err);
}

/* Keeps the pairs sorted by name, as Hadoop does. A name that is there gets the new value. */
static void insert_pair(struct mr_seq_pair *pairs, size_t *count, struct mr_seq_pair pair)
{
    size_t at = *count;
    while (at > 0 && mr_slice_compare(pairs[at - 1].name, pair.name) >= 0)
        at--;
    if (at == *count || !mr_slice_equal(pairs[at].name, pair.name))
        memmove(pairs + at + 1, pairs + at, ((*count)++ - at) * sizeof *pairs);
    pairs[at] = pair;
}

static int put_metadata(struct mr_buffer *to, const struct mr_hadoop_output *options,
                        const struct mr_seq_header *model, struct mr_error *err)
{
    size_t count = model ? model->metadata_count : 0;
    struct mr_seq_pair *pairs = mr_alloc(count + options->metadata_count + 1, sizeof *pairs, err);
    if (!pairs)
        return -1;
    if (model)
        memcpy(pairs, model->metadata, count * sizeof *pairs);
    for (size_t i = 0; i < options->metadata_count; i++) {
        struct mr_slice all = mr_slice_of_text(options->metadata[i]);
        size_t size = strcspn(options->metadata[i], "=");
        insert_pair(
            pairs, &count,
            (struct mr_seq_pair){{all.data, size}, mr_slice_from(all, mr_min(size + 1, all.size))});
    }
    uint8_t stored_count[4];
    mr_store_be32(stored_count, (uint32_t)count);
    int result = mr_buffer_append(to, stored_count, sizeof stored_count, err);
    for (size_t i = 0; i < count && result == 0; i++)
        result = put_string(to, pairs[i].name, err) < 0 ? -1 : put_string(to, pairs[i].value, err);
    free(pairs);
    return result;
}

static int put_compression(struct mr_buffer *to, enum mr_seq_compression compression,
                           enum mr_codec codec, struct mr_error *err)
{
    if (compression == MR_SEQ_UNSET)
        compression = codec == MR_CODEC_NONE ? MR_SEQ_NONE : MR_SEQ_BLOCK;
    const uint8_t flags[] = {compression != MR_SEQ_NONE, compression == MR_SEQ_BLOCK};
    if (mr_buffer_append(to, flags, sizeof flags, err) < 0)
        return -1;
    if (compression == MR_SEQ_NONE)
        return 0;
    const struct mr_hadoop_codec *known =
        mr_hadoop_codec_for(codec == MR_CODEC_NONE ? MR_CODEC_ZLIB : codec);
    return put_string(to, mr_slice_of_text(known->class_name), err);
}

void mr_seq_header_set_marker(struct mr_seq_header *header, struct mr_slice records)
{
    size_t size = header->stored.size - MR_SEQ_MARKER_BYTES;
    uint8_t *marker = header->stored.data + size;
    uint64_t seed = mr_hash(header->stored.data, size, 0);
    mr_store_be64(marker, mr_hash(records.data, records.size, seed));
    mr_store_be64(marker + 8, mr_hash(records.data, records.size, ~seed));
    memcpy(header->sync + 4, marker, MR_SEQ_MARKER_BYTES);
}

struct mr_seq_header *mr_seq_header_new(const struct mr_hadoop_output *options, enum mr_codec codec,
                                        const struct mr_seq_header *model, struct mr_error *err)
{
    struct mr_seq_header *header = mr_alloc(1, sizeof *header, err);
    if (!header)
        return NULL;
    struct mr_buffer *to = &header->stored;
    enum mr_writable key_type, value_type;
    if (mr_buffer_append(to, MAGIC, 4, err) < 0 ||
        put_class(to, options->key_class, model ? &model->key : NULL, &key_type, err) < 0 ||
        put_class(to, options->value_class, model ? &model->value : NULL, &value_type, err) < 0 ||
        put_compression(to, options->compression, codec, err) < 0 ||
        put_metadata(to, options, model, err) < 0 ||
        mr_buffer_append(to, mr_no_bytes, MR_SEQ_MARKER_BYTES, err) < 0 ||
        interpret(header, MR_WRITABLES_TEXT, err) < 0) {
        mr_seq_header_free(header);
        return NULL;
    }
    header->key.type = key_type;
    header->value.type = value_type;
    return header;
}

int mr_seq_header_describe(const struct mr_seq_header *header, struct mr_buffer *text,
                           struct mr_error *err)
{
    static const char *const names[] = {
        [MR_SEQ_NONE] = "NONE", [MR_SEQ_RECORD] = "RECORD", [MR_SEQ_BLOCK] = "BLOCK"};
    const struct mr_hadoop_codec *codec = mr_hadoop_codec_for(header->codec);
    if (mr_buffer_printf(text, err, "key\t%s\nvalue\t%s\ncompression\t%s\n", header->key.class_name,
                         header->value.class_name, names[header->compression]) < 0 ||
        (codec && mr_buffer_printf(text, err, "codec\t%s\n", codec->class_name) < 0))
        return -1;
    for (size_t i = 0; i < header->metadata_count; i++) {
        const struct mr_seq_pair *pair = &header->metadata[i];
        if (mr_buffer_printf(text, err, "meta\t%.*s\t%.*s\n", (int)pair->name.size,
                             (const char *)pair->name.data, (int)pair->value.size,
                             (const char *)pair->value.data) < 0)
            return -1;
    }
    return 0;
}
