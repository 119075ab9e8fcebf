/* A MapFile is read as its data is. For lookups, the index first gives each key a range of the
 * data; the ranges are then read one after another, and records with other keys are dropped. */
#include "format/seq.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "format/seq_header.h"

struct lookup {
    struct mr_buffer bytes; /* the key as it is stored, then room for its text */
    struct mr_slice key;    /* as records hold it */
    uint64_t start, end;
};

struct mapfile {
    void *seq_state;
    struct lookup *lookups;
    size_t count, begun;
};

struct entry {
    size_t key_at, key_size;
    uint64_t offset;
};

struct index {
    struct mr_buffer keys, entries;
};

/* The MapFile may be named by its directory or by its data. */
static char *member_path(const char *path, const char *member, struct mr_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return mr_format(err, "%s/%s", path, member);
    if (strcmp(basename(path), "data") == 0)
        return mr_format(err, "%.*s%s", (int)(basename(path) - path), path, member);
    mr_error_set(err, MR_ERR_DATA, "%s: not a MapFile, which is a directory of data and index",
                 path);
    return NULL;
}

static struct mr_stream *open_data(const char *path, const struct mr_stream_config *config,
                                   struct mr_error *err)
{
    char *data = member_path(path, "data", err);
    struct mr_stream *stream = data ? mr_stream_open(data, config, err) : NULL;
    free(data);
    return stream;
}

static int add_entry(struct index *index, enum mr_writable type, const struct mr_record *record,
                     struct mr_error *err)
{
    uint8_t room[32];
    struct mr_slice key = record->key;
    if (record->value.size != 8 ||
        !mr_writable_show(type == MR_WRITABLE_BYTES ? MR_WRITABLE_BARE_BYTES : type, &key, room))
        return mr_fail(err, MR_ERR_DAMAGE, "not a key and an offset");
    struct entry entry = {index->keys.size, record->key.size, mr_load_be64(record->value.data)};
    if (mr_buffer_append(&index->keys, record->key.data, record->key.size, err) < 0)
        return -1;
    return mr_buffer_append(&index->entries, &entry, sizeof entry, err);
}

static int read_index(const struct mr_file *file, enum mr_writable type, struct index *index,
                      struct mr_error *err)
{
    const struct mr_input_config config = {.format = MR_FORMAT_SEQ,
                                           .hadoop.writables = MR_WRITABLES_RAW};
    char *path = member_path(file->piece->path, "index", err);
    struct mr_source *source = path ? mr_input_open((const char *[]){path}, 1, &config, err) : NULL;
    struct mr_batch batch;
    ssize_t count = source ? 1 : -1;
    while (count > 0 && (count = mr_source_next(source, &batch, err)) > 0)
        for (ssize_t i = 0; i < count; i++)
            if (add_entry(index, type, &batch.records[i], err) < 0)
                count = mr_batch_blame(&batch, (size_t)i, err);
    mr_source_close(source);
    free(path);
    return (int)count;
}

/* How many entries come before the key or, with a `limit` of 1, do not come after it. */
static size_t rank(const struct index *index, enum mr_writable type, struct mr_slice key, int limit)
{
    const struct entry *entries = (const void *)index->entries.data;
    size_t low = 0, high = index->entries.size / sizeof *entries;
    while (low < high) {
        const struct entry *middle = &entries[(low + high) / 2];
        struct mr_slice other = {index->keys.data + middle->key_at, middle->key_size};
        if (mr_writable_compare(type, other, key) < limit)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

static int plan_lookup(const struct mr_file *file, const struct index *index, const char *text,
                       struct lookup *lookup, struct mr_error *err)
{
    const struct mr_seq_field *field = &file->shape.seq->key;
    enum mr_writable type = field->type ? field->type : mr_writable_of_class(field->class_name);
    size_t most = strlen(text) + MR_VINT_MAX_BYTES;
    if (mr_buffer_reserve(&lookup->bytes, most + mr_writable_room(type, most), err) < 0)
        return -1;
    uint8_t *end = mr_writable_store(type, mr_slice_of_text(text), lookup->bytes.data, err);
    if (!end) {
        mr_error_prepend(err, "%s: --lookup: ", file->name);
        return -1;
    }
    struct mr_slice stored = lookup->key =
        (struct mr_slice){lookup->bytes.data, (size_t)(end - lookup->bytes.data)};
    mr_writable_show(field->type, &lookup->key, end);

    /* An entry's key may lie anywhere in its block, so the range takes in one more. */
    const struct entry *entries = (const void *)index->entries.data;
    size_t before = rank(index, type, stored, 0), after = rank(index, type, stored, 1) + 1;
    lookup->start = before > 0 ? entries[before - 1].offset : file->offset;
    lookup->end =
        after < index->entries.size / sizeof *entries ? entries[after].offset : UINT64_MAX;
    if (lookup->start < file->offset || lookup->start > lookup->end ||
        lookup->start > mr_stream_info(file->stream).file_bytes)
        return mr_fail(err, MR_ERR_DAMAGE, "%s: its index does not belong to it", file->name);
    return 0;
}

static int mapfile_open(struct mr_file *file, const struct mr_file *first, struct mr_error *err)
{
    const struct mr_hadoop_input *options = &file->config->hadoop;
    struct mapfile *map = mr_alloc(1, sizeof *map, err);
    if (!map)
        return -1;
    int result = mr_seq_reader.open(file, first, err);
    map->seq_state = file->state;
    file->state = map;
    if (result < 0 || options->lookup_count == 0)
        return result;
    if (!(map->lookups = mr_alloc(options->lookup_count, sizeof *map->lookups, err)))
        return -1;
    map->count = options->lookup_count;
    file->rows_known = false;

    /* The order of an unknown class is unknown too, so all of the data is searched. */
    struct index index = {0};
    enum mr_writable type = mr_writable_of_class(file->shape.seq->key.class_name);
    if (type != MR_WRITABLE_RAW)
        result = read_index(file, type, &index, err);
    for (size_t i = 0; i < map->count && result == 0; i++)
        result = plan_lookup(file, &index, options->lookups[i], &map->lookups[i], err);
    mr_buffer_free(&index.keys);
    mr_buffer_free(&index.entries);
    return result;
}

static int mapfile_claim(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    struct mapfile *map = file->state;
    int claimed = map->count == 0 || map->begun > 0 ? mr_seq_reader.claim(file, turn, err) : 0;
    while (claimed == 0 && map->begun < map->count) {
        const struct lookup *lookup = &map->lookups[map->begun++];
        file->offset = lookup->start;
        file->end = lookup->end;
        if (mr_stream_seek(file->stream, file->offset, err) < 0)
            return -1;
        claimed = mr_seq_reader.claim(file, turn, err);
    }
    turn->start = map->begun;
    return claimed;
}

static ssize_t mapfile_read(struct mr_turn *turn, struct mr_error *err)
{
    const struct mapfile *map = turn->file->state;
    for (;;) {
        ssize_t count = mr_seq_reader.read(turn, err), kept = 0;
        if (count <= 0 || map->count == 0)
            return count;
        for (ssize_t i = 0; i < count; i++)
            if (mr_slice_equal(turn->records[i].key, map->lookups[turn->start - 1].key))
                turn->records[kept++] = turn->records[i];
        if (kept > 0)
            return kept;
    }
}

static uint64_t mapfile_row(const struct mr_turn *turn, size_t index)
{
    return mr_seq_reader.row(turn, index);
}

static void mapfile_close(struct mr_file *file)
{
    struct mapfile *map = file->state;
    if (!map)
        return;
    file->state = map->seq_state;
    mr_seq_reader.close(file);
    for (size_t i = 0; i < map->count; i++)
        mr_buffer_free(&map->lookups[i].bytes);
    free(map->lookups);
    free(map);
}

const struct mr_reader_ops mr_mapfile_reader = {
    .open_stream = open_data,
    .open = mapfile_open,
    .claim = mapfile_claim,
    .read = mapfile_read,
    .row = mapfile_row,
    .close = mapfile_close,
};
