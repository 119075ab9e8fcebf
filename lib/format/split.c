/* A file that is no larger than a split is not even opened. A larger one is cut where its format's
 * reader finds the next boundary, which for lines takes one seek a split. */
#include "format/split.h"

#include <unistd.h>

#include "format/reader.h"

/* A compressed file is much more work than its size says, and one thread does most of it. */
enum { COMPRESSED_WEIGHT = 16 };

struct splitter {
    struct mr_split_config config;
    const struct mr_input_config *input;
    struct mr_buffer *lines;
    struct mr_buffer line;
    uint64_t line_bytes; /* the weight of the files on it */
};

static int end_line(struct splitter *splitter, struct mr_error *err)
{
    struct mr_buffer *line = &splitter->line;
    if (line->size > 0 && (mr_buffer_append(splitter->lines, line->data, line->size, err) < 0 ||
                           mr_buffer_append(splitter->lines, "\n", 1, err) < 0))
        return -1;
    line->size = splitter->line_bytes = 0;
    return 0;
}

static int add_whole(struct splitter *splitter, const struct mr_descriptor *file,
                     struct mr_error *err)
{
    uint64_t weight = file->file_bytes * (mr_codec_of_path(file->path) ? COMPRESSED_WEIGHT : 1);
    if ((!splitter->config.pack || splitter->line_bytes + weight > splitter->config.bytes) &&
        end_line(splitter, err) < 0)
        return -1;
    splitter->line_bytes += weight;
    return mr_descriptor_append(&splitter->line, file, err);
}

/* What all the pieces of a file have in common. */
static int describe_shape(const struct mr_file *file, struct mr_descriptor *piece,
                          struct mr_error *err)
{
    *piece = (struct mr_descriptor){
        .path = file->piece->path,
        .file_bytes = file->piece->file_bytes,
        .format = file->shape.format,
        .fixed_bytes = file->shape.fixed_bytes,
        .zero_terminated = file->config->zero_terminated,
        .has_table = file->shape.table != NULL,
        .dialect = file->dialect,
    };
    struct mr_slice header = piece->has_table ? file->shape.table->header : MR_EMPTY_SLICE;
    return header.size > 0 ? mr_buffer_assign(&piece->header, header, err) : 0;
}

/* Returns whether there was any piece. */
static int add_pieces(struct splitter *splitter, struct mr_file *file, struct mr_error *err)
{
    struct mr_descriptor piece;
    int more = describe_shape(file, &piece, err) < 0 ? -1 : 1;
    while (more > 0) {
        uint64_t offset = file->offset, rows = file->rows_known ? file->rows : 0;
        more = file->ops->advance(file, splitter->config.bytes, splitter->config.records, err);
        if (more <= 0)
            break;
        piece.offset = offset;
        piece.length = file->offset - offset;
        piece.rows = rows;
        if (end_line(splitter, err) < 0 || mr_descriptor_append(&splitter->line, &piece, err) < 0 ||
            end_line(splitter, err) < 0)
            more = -1;
        mr_meter_advance(splitter->input->meter, piece.length);
    }
    mr_buffer_free(&piece.header);
    return more < 0 ? -1 : piece.length > 0;
}

static int add_file(struct splitter *splitter, const struct mr_descriptor *whole,
                    struct mr_error *err)
{
    if (whole->file_bytes == UINT64_MAX)
        return mr_fail(err, MR_ERR_USAGE,
                       "%s: is not a regular file, so no descriptor can point into it; save it "
                       "first, or write the pieces with --dir",
                       whole->path);
    if (access(whole->path, R_OK) < 0)
        return mr_fail_errno(err, "%s", whole->path);
    if (whole->file_bytes <= splitter->config.bytes)
        return add_whole(splitter, whole, err);

    struct mr_file *file = mr_file_open(whole, NULL, splitter->input, NULL, err);
    if (!file)
        return -1;
    int cut = 0;
    if (file->fd >= 0 && file->ops->advance)
        cut = add_pieces(splitter, file, err);
    else if (splitter->config.records)
        cut = mr_fail(err, MR_ERR_USAGE,
                      "%s: cannot be split by lines as it is; decompress it, or "
                      "write the pieces with --dir",
                      whole->path);
    mr_file_close(file);
    if (cut != 0)
        return cut < 0 ? -1 : 0;
    return add_whole(splitter, whole, err);
}

int mr_split_describe(const struct mr_descriptors *files, const struct mr_split_config *config,
                      const struct mr_input_config *input, struct mr_buffer *lines,
                      struct mr_error *err)
{
    struct splitter splitter = {.config = *config, .input = input, .lines = lines};
    uint64_t total = 0;
    for (size_t i = 0; i < files->count; i++)
        total += files->items[i].length;
    if (config->count)
        splitter.config =
            (struct mr_split_config){mr_split_share_bytes(total, config->count), .pack = true};
    mr_meter_phase(input->meter, "splitting", total);

    int result = 0;
    for (size_t i = 0; result == 0 && i < files->count; i++)
        result = add_file(&splitter, &files->items[i], err);
    if (result == 0)
        result = end_line(&splitter, err);
    mr_buffer_free(&splitter.line);
    return result;
}
