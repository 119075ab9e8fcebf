/* The data is written as any SequenceFile is, and the index, which is another, as its blocks are
 * placed. Both go to a hidden directory that gets its name at the end. */
#include "format/seq.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "format/seq_header.h"
#include "os/cleanup.h"

enum { INDEX_INTERVAL = 128 };

struct mapfile {
    struct mr_writer data;
    enum mr_writable order; /* MR_WRITABLE_RAW if it is unknown */
    struct mr_buffer last_key;
    uint64_t records;

    char *holder; /* private, and beside the target */
    char *directory, *index_path, *key_class;
    struct mr_sink *index;
};

static struct mapfile *map_of(const struct mr_writer *writer)
{
    return writer->state;
}

static int make_holder(struct mapfile *map, const char *target, struct mr_error *err)
{
    size_t size = strlen(target);
    while (size > 1 && target[size - 1] == '/')
        size--;
    while (size > 0 && target[size - 1] != '/')
        size--;
    char *pattern = mr_format(err, "%.*s.mr-mapfile.XXXXXX", (int)size, target);
    if (!pattern || mr_cleanup_lock(err) < 0) {
        free(pattern);
        return -1;
    }
    map->holder = mkdtemp(pattern);
    int result = map->holder ? mr_cleanup_add_path(map->holder, err)
                             : mr_fail_errno(err, "%s: cannot create", target);
    mr_cleanup_unlock();
    if (!map->holder)
        free(pattern);
    return result;
}

static struct mr_outfile *mapfile_create(struct mr_writer *writer, struct mr_error *err)
{
    const char *target = writer->config->path;
    struct stat status;
    if (!target) {
        mr_error_set(err, MR_ERR_USAGE, "a MapFile is a directory; name it with -o");
        return NULL;
    }
    if (lstat(target, &status) == 0) {
        mr_error_set(err, MR_ERR_USAGE, "%s: already exists, and a MapFile needs a new directory",
                     target);
        return NULL;
    }
    struct mapfile *map = writer->state = mr_alloc(1, sizeof *map, err);
    if (!map || make_holder(map, target, err) < 0 ||
        !(map->directory = mr_format(err, "%s/map", map->holder)))
        return NULL;
    if (mkdir(map->directory, 0777) < 0) {
        mr_error_set_errno(err, "%s: cannot create", target);
        return NULL;
    }
    char *path = mr_format(err, "%s/data", map->directory);
    struct mr_outfile *file = path ? mr_outfile_open(path, writer->config->temp, err) : NULL;
    free(path);
    return file;
}

static int mapfile_open(struct mr_writer *writer, struct mr_buffer *to, struct mr_error *err)
{
    struct mapfile *map = map_of(writer);
    map->data = (struct mr_writer){writer->config, &mr_seq_writer, .codec = writer->codec};
    if (mr_seq_writer.open(&map->data, to, err) < 0)
        return -1;
    writer->codec = map->data.codec;
    writer->block_bytes = map->data.block_bytes;
    const struct mr_seq_header *header = map->data.state;
    map->order = mr_writable_of_class(header->key.class_name);
    if (!(map->index_path = mr_format(err, "%s/index", map->directory)) ||
        !(map->key_class = mr_format(err, "raw:%s", header->key.class_name)))
        return -1;
    map->index = mr_output_open(
        &(struct mr_output_config){
            .path = map->index_path,
            .shape.format = MR_FORMAT_SEQ,
            .codec = MR_CODEC_ZLIB,
            .hadoop = {.key_class = map->key_class, .value_class = "raw:long"},
            .memory_bytes = MR_MIB,
            .temp = writer->config->temp,
        },
        err);
    return map->index ? 0 : -1;
}

static int mapfile_encode(const struct mr_writer *writer, const struct mr_batch *batch,
                          size_t bytes, struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    return mr_seq_writer.encode(&map_of(writer)->data, batch, bytes, to, culprit, err);
}

static const uint8_t *mapfile_skip(const struct mr_writer *writer, const uint8_t *record)
{
    return mr_seq_writer.skip(&map_of(writer)->data, record);
}

static int mapfile_seal(const struct mr_writer *writer, const struct mr_block *block,
                        struct mr_coder *coder, struct mr_buffer *to, struct mr_error *err)
{
    return mr_seq_writer.seal(&map_of(writer)->data, block, coder, to, err);
}

static int add_entry(struct mapfile *map, struct mr_slice key, uint64_t offset,
                     struct mr_error *err)
{
    uint8_t value[8 + MR_SLACK] = {0};
    mr_store_be64(value, offset);
    struct mr_record entry = {key, {value, 8}};
    return mr_sink_write(map->index, &(struct mr_batch){&entry, 1, .origin = NULL}, err);
}

static int refuse_disorder(const struct mr_writer *writer, struct mr_slice key,
                           struct mr_error *err)
{
    const struct mapfile *map = map_of(writer);
    uint8_t room[32];
    mr_writable_show(map->order == MR_WRITABLE_BYTES ? MR_WRITABLE_BARE_BYTES : map->order, &key,
                     room);
    return mr_fail(
        err, MR_ERR_DATA,
        "%s: the key %s is out of order; a MapFile's keys must be sorted as their class sorts",
        writer->config->path, mr_quote(key.data, key.size).text);
}

static int mapfile_place(struct mr_writer *writer, const struct mr_block *block, uint8_t *sealed,
                         uint64_t offset, struct mr_error *err)
{
    struct mapfile *map = map_of(writer);
    const struct mr_seq_header *header = map->data.state;
    if (mr_seq_writer.place(&map->data, block, sealed, offset, err) < 0)
        return -1;
    bool packed = header->compression == MR_SEQ_BLOCK;
    size_t at = block->number == 0 ? header->stored.size : packed ? 0 : MR_SEQ_SYNC_BYTES;
    struct mr_slice previous = mr_buffer_slice(&map->last_key), rest = block->bytes;
    for (bool first = true; rest.size > 0; first = false, map->records++) {
        struct mr_slice key = mr_seq_take_record(&rest).key;
        if (map->order != MR_WRITABLE_RAW && map->records > 0 &&
            mr_writable_compare(map->order, previous, key) > 0)
            return refuse_disorder(writer, key, err);
        if ((packed ? first : map->records % INDEX_INTERVAL == 0) &&
            add_entry(map, key, offset + at, err) < 0)
            return -1;
        at += packed ? 0 : 8 + (size_t)mr_load_be32(sealed + at);
        previous = key;
    }
    return mr_buffer_assign(&map->last_key, previous, err);
}

static int mapfile_finish(struct mr_writer *writer, struct mr_totals totals, struct mr_buffer *to,
                          struct mr_error *err)
{
    struct mapfile *map = map_of(writer);
    return mr_sink_finish(map->index, err) < 0 ? -1
                                               : mr_seq_writer.finish(&map->data, totals, to, err);
}

static int mapfile_commit(struct mr_writer *writer, struct mr_error *err)
{
    if (rename(map_of(writer)->directory, writer->config->path) < 0)
        return mr_fail_errno(err, "%s: cannot create", writer->config->path);
    return 0;
}

static void mapfile_close(struct mr_writer *writer)
{
    struct mapfile *map = map_of(writer);
    if (!map)
        return;
    mr_sink_close(map->index);
    mr_seq_writer.close(&map->data);
    if (map->holder) {
        mr_cleanup_relock();
        mr_remove_tree(map->holder);
        mr_cleanup_forget_path(map->holder);
        mr_cleanup_unlock();
    }
    mr_buffer_free(&map->last_key);
    free(map->holder);
    free(map->directory);
    free(map->index_path);
    free(map->key_class);
    free(map);
}

const struct mr_writer_ops mr_mapfile_writer = {
    .encode = mapfile_encode,
    .create = mapfile_create,
    .open = mapfile_open,
    .skip = mapfile_skip,
    .seal = mapfile_seal,
    .place = mapfile_place,
    .finish = mapfile_finish,
    .commit = mapfile_commit,
    .close = mapfile_close,
};
