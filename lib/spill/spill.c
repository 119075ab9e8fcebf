/* A frame is a header and its bytes, compressed if that makes them shorter. The checksum covers
 * the frame's offset too, so a frame in the wrong place is noticed.
 */
#include "spill/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/simd.h"
#include "base/units.h"
#include "os/io.h"

/* Writes that start and end on such a boundary let the kernel use large folios. */
#define WRITE_BYTES (256 * MR_KIB)

struct frame_header {
    uint64_t checksum;
    uint32_t plain_size, stored_size;
    uint32_t codec;
    uint32_t header_check; /* so that a damaged size is never trusted */
};

struct mr_spill_file {
    const struct mr_spill_config *config;
    const char *directory;
    char *name;
    int fd;
    enum mr_codec codec;
    uint64_t size;
    uint64_t next_space_check;
};

struct mr_spiller {
    struct mr_coder *coder;
    enum mr_codec codec;
    struct mr_buffer stored;
    struct mr_buffer pending; /* the end of a file, not yet written */
};

struct mr_spill_file *mr_spill_open(const struct mr_spill_config *config, size_t index,
                                    struct mr_error *err)
{
    struct mr_spill_file *file = mr_alloc(1, sizeof *file, err);
    if (!file)
        return NULL;
    *file = (struct mr_spill_file){.config = config, .codec = config->codec, .fd = -1};
    file->directory = mr_temp_dir(config->temp, index);
    if (!(file->name = mr_format(err, "temporary file in %s", file->directory)) ||
        (file->fd = mr_temp_open(file->directory, err)) < 0) {
        mr_spill_close(file);
        return NULL;
    }
    /* Each run is read from front to back, and the kernel's read-ahead follows them all. This
     * doubles its requests. Naming the ranges ourselves gets small pages, and measured slower. */
    (void)posix_fadvise(file->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    return file;
}

void mr_spill_close(struct mr_spill_file *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    free(file->name);
    free(file);
}

uint64_t mr_spill_size(const struct mr_spill_file *file)
{
    return file->size;
}

struct mr_spiller *mr_spiller_new(struct mr_error *err)
{
    return mr_alloc(1, sizeof(struct mr_spiller), err);
}

void mr_spiller_free(struct mr_spiller *spiller)
{
    if (!spiller)
        return;
    mr_coder_free(spiller->coder);
    mr_buffer_free(&spiller->stored);
    mr_buffer_free(&spiller->pending);
    free(spiller);
}

static int choose_coder(struct mr_spiller *spiller, enum mr_codec codec, struct mr_error *err)
{
    if (spiller->coder && spiller->codec == codec)
        return 0;
    mr_coder_free(spiller->coder);
    spiller->codec = codec;
    spiller->coder = mr_coder_new(codec, MR_LEVEL_FASTEST, err);
    return spiller->coder ? 0 : -1;
}

/* Where the amount to come is unknown, assume several times what has come so far. */
static void compress_if_space_is_short(struct mr_spill_file *file)
{
    const struct mr_spill_config *config = file->config;
    if (config->codec_chosen || file->codec != MR_CODEC_NONE || file->size < file->next_space_check)
        return;
    uint64_t needed = mr_max(8 * file->size, 256 * MR_MIB);
    if (config->expected_bytes > 0)
        needed = config->expected_bytes + config->expected_bytes / 4;
    if (mr_temp_free_bytes(config->temp) < needed) {
        file->codec = MR_CODEC_ZSTD;
        mr_meter_count(config->meter, "compressed_spill_files", 1);
    }
    file->next_space_check =
        config->expected_bytes > 0 ? UINT64_MAX : file->size + file->size / 8 + 16 * MR_MIB;
}

static int write_parts(struct mr_spill_file *file, struct iovec *parts, size_t count,
                       struct mr_error *err)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    if (mr_writev_all(file->fd, parts, count, file->name, err) < 0) {
        if (err->code == ENOSPC || err->code == EDQUOT || err->code == EFBIG)
            mr_error_append(err,
                            " after %s was spilled to it; name a larger directory with -T, or "
                            "compress temporary data (mr-sort --compress-spill)",
                            mr_size_label(file->size).text);
        return -1;
    }
    mr_meter_count(file->config->meter, "spilled_bytes", size);
    return 0;
}

static uint32_t header_check(const struct frame_header *header, uint64_t offset)
{
    return (uint32_t)mr_hash(header, offsetof(struct frame_header, header_check), offset);
}

/* Describes a frame that starts at the file's end, and replaces it by what is to be stored. */
static int seal(struct mr_spill_file *file, struct mr_spiller *spiller, struct mr_slice *frame,
                struct frame_header *header, struct mr_error *err)
{
    *header = (struct frame_header){.plain_size = (uint32_t)frame->size};
    compress_if_space_is_short(file);
    if (file->codec != MR_CODEC_NONE) {
        spiller->stored.size = 0;
        if (choose_coder(spiller, file->codec, err) < 0 ||
            mr_coder_compress(spiller->coder, *frame, &spiller->stored, err) < 0)
            return -1;
        if (spiller->stored.size < frame->size) {
            header->codec = file->codec;
            *frame = mr_buffer_slice(&spiller->stored);
        }
    }
    header->stored_size = (uint32_t)frame->size;
    header->checksum = mr_hash(frame->data, frame->size, 0);
    header->header_check = header_check(header, file->size);
    file->size += sizeof *header + frame->size;
    return 0;
}

int mr_spill_append(struct mr_spill_file *file, struct mr_spiller *spiller, struct mr_slice frame,
                    struct mr_error *err)
{
    struct frame_header header;
    if (seal(file, spiller, &frame, &header, err) < 0)
        return -1;
    struct iovec parts[] = {mr_iovec(spiller->pending.data, spiller->pending.size),
                            mr_iovec(&header, sizeof header), mr_iovec(frame.data, frame.size)};
    spiller->pending.size = 0;
    return write_parts(file, parts, MR_COUNT_OF(parts), err);
}

/* Writes all but the last `kept` pending bytes. */
static int write_pending(struct mr_spill_file *file, struct mr_buffer *pending, size_t kept,
                         struct mr_error *err)
{
    if (pending->size <= kept)
        return 0;
    struct iovec part = mr_iovec(pending->data, pending->size - kept);
    if (write_parts(file, &part, 1, err) < 0)
        return -1;
    memmove(pending->data, pending->data + pending->size - kept, kept);
    pending->size = kept;
    return 0;
}

int mr_spill_gather(struct mr_spill_file *file, struct mr_spiller *spiller,
                    const struct mr_slice *parts, size_t count, struct mr_error *err)
{
    if (count == 1 && parts->size >= WRITE_BYTES / 2)
        return mr_spill_append(file, spiller, *parts, err);
    struct frame_header header;
    struct mr_buffer *pending = &spiller->pending;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    if (mr_buffer_reserve(pending, sizeof header + size, err) < 0)
        return -1;
    uint8_t *body = pending->data + pending->size + sizeof header;
    mr_copy_parts(body, parts, count);

    struct mr_slice frame = {body, size};
    if (seal(file, spiller, &frame, &header, err) < 0)
        return -1;
    memcpy(body - sizeof header, &header, sizeof header);
    if (frame.data != body)
        memcpy(body, frame.data, frame.size);
    pending->size += sizeof header + frame.size;
    return write_pending(file, pending, file->size % WRITE_BYTES, err);
}

int mr_spill_flush(struct mr_spill_file *file, struct mr_spiller *spiller, struct mr_error *err)
{
    return write_pending(file, &spiller->pending, 0, err);
}

int mr_spill_damaged(const struct mr_spill_file *file, struct mr_error *err)
{
    return mr_fail(err, MR_ERR_DAMAGE,
                   "%s: damaged: it does not hold what was written; check the disk, or use -T",
                   file->name);
}

static int read_exactly(struct mr_spill_file *file, void *to, size_t size, uint64_t offset,
                        struct mr_error *err)
{
    ssize_t got = mr_pread_full(file->fd, to, size, offset, file->name, err);
    if (got < 0)
        return -1;
    return (size_t)got == size ? 0 : mr_spill_damaged(file, err);
}

static int read_header(struct mr_spill_file *file, uint64_t offset, struct frame_header *header,
                       struct mr_error *err)
{
    if (read_exactly(file, header, sizeof *header, offset, err) < 0)
        return -1;
    return header->header_check == header_check(header, offset) ? 0 : mr_spill_damaged(file, err);
}

int mr_spill_skip(struct mr_spill_file *file, uint64_t *offset, struct mr_error *err)
{
    struct frame_header header;
    if (read_header(file, *offset, &header, err) < 0)
        return -1;
    *offset += sizeof header + header.stored_size;
    return 0;
}

int mr_spill_read(struct mr_spill_file *file, struct mr_spiller *spiller, uint64_t *offset,
                  struct mr_buffer *to, struct mr_error *err)
{
    struct frame_header header;
    if (read_header(file, *offset, &header, err) < 0)
        return -1;

    spiller->stored.size = 0;
    struct mr_buffer *landing = header.codec == MR_CODEC_NONE ? to : &spiller->stored;
    if (mr_buffer_reserve(to, header.plain_size, err) < 0 ||
        mr_buffer_reserve(landing, header.stored_size, err) < 0)
        return -1;
    uint8_t *stored = landing->data + landing->size;
    if (read_exactly(file, stored, header.stored_size, *offset + sizeof header, err) < 0)
        return -1;
    if (header.checksum != mr_hash(stored, header.stored_size, 0))
        return mr_spill_damaged(file, err);
    if (header.codec != MR_CODEC_NONE &&
        (choose_coder(spiller, (enum mr_codec)header.codec, err) < 0 ||
         mr_coder_decompress(spiller->coder, (struct mr_slice){stored, header.stored_size},
                             to->data + to->size, header.plain_size, err) < 0))
        return -1;
    to->size += header.plain_size;
    *offset += sizeof header + header.stored_size;
    return 0;
}

int mr_spill_append_index(struct mr_spill_file *file, const uint64_t *offsets, size_t count,
                          struct mr_error *err)
{
    struct iovec part = mr_iovec(offsets, count * sizeof *offsets);
    file->size += part.iov_len;
    return write_parts(file, &part, 1, err);
}

int mr_spill_read_index(struct mr_spill_file *file, uint64_t index, size_t entry, uint64_t range[2],
                        struct mr_error *err)
{
    if (read_exactly(file, range, 2 * sizeof *range, index + entry * sizeof *range, err) < 0)
        return -1;
    return range[0] <= range[1] && range[1] <= index ? 0 : mr_spill_damaged(file, err);
}

void mr_spill_release(struct mr_spill_file *file, uint64_t start, uint64_t end)
{
    mr_temp_release(file->fd, start, end - start);
}
