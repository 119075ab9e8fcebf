#include "format/packer.h"

#include <unistd.h>

#include "base/memory.h"
#include "os/io.h"
#include "os/threads.h"

/* Writes that start and end on such a boundary let the kernel use large folios. */
#define WRITE_BYTES (256 * MR_KIB)
#define MEMBER_BYTES (512 * MR_KIB) /* of compressed text */

enum job_state { JOB_FREE, JOB_WAITING, JOB_RUNNING, JOB_DONE, JOB_FAILED };

struct job {
    enum job_state state;
    struct mr_buffer plain, stored, wrapped;
    struct mr_block block;
};

struct mr_packer {
    struct mr_writer *writer;
    struct mr_outfile *file;
    enum mr_codec codec;
    size_t block_bytes; /* 0 if there are no blocks */
    bool wraps; /* each block, and what stands around them, is a member of a compressed file */
    bool to_screen;
    struct mr_totals totals;
    uint64_t file_bytes; /* totals.bytes counts a format's blocks before any wrapping */
    uint32_t part;
    struct mr_buffer unwritten; /* the end of what file_bytes counts */
    struct mr_coder *coder;     /* for sealing without threads */

    struct job *jobs; /* a ring; the one for totals.blocks is being filled */
    size_t job_count;
    uint64_t jobs_written;
    pthread_t *threads;
    size_t thread_count, most_threads;

    pthread_mutex_t lock; /* guards the rest, and the jobs' states */
    pthread_cond_t changed;
    uint64_t jobs_started;
    bool stopping;
    struct mr_error failure;
};

static int write_unwritten(struct mr_packer *packer, struct mr_slice more, struct mr_error *err)
{
    struct iovec parts[] = {mr_iovec(packer->unwritten.data, packer->unwritten.size),
                            mr_iovec(more.data, more.size)};
    if (packer->unwritten.size + more.size == 0)
        return 0;
    packer->unwritten.size = 0;
    mr_outfile_will_reach(packer->file, packer->file_bytes);
    int fd = mr_outfile_fd(packer->file);
    if (packer->to_screen && mr_meter_screen_for_output(packer->writer->config->meter) &&
        mr_write_all(fd, "\033[K", 3, mr_outfile_name(packer->file), err) < 0)
        return -1;
    return mr_writev_all(fd, parts, MR_COUNT_OF(parts), mr_outfile_name(packer->file), err);
}

static int write_bytes(struct mr_packer *packer, struct mr_slice bytes, struct mr_error *err)
{
    packer->file_bytes += bytes.size;
    size_t kept = packer->file_bytes % WRITE_BYTES;
    if (kept < bytes.size) {
        if (write_unwritten(packer, (struct mr_slice){bytes.data, bytes.size - kept}, err) < 0)
            return -1;
        bytes = mr_slice_from(bytes, bytes.size - kept);
    }
    return mr_buffer_append(&packer->unwritten, bytes.data, bytes.size, err);
}

static int need_coder(const struct mr_packer *packer, struct mr_coder **coder, struct mr_error *err)
{
    if (packer->codec == MR_CODEC_NONE || *coder)
        return 0;
    *coder = mr_coder_new(packer->codec, MR_LEVEL_DEFAULT, err);
    return *coder ? 0 : -1;
}

static int seal(const struct mr_packer *packer, struct job *job, struct mr_coder **coder,
                struct mr_error *err)
{
    const struct mr_writer *writer = packer->writer;
    job->stored.size = job->wrapped.size = 0;
    if (need_coder(packer, coder, err) < 0)
        return -1;
    if (writer->block_bytes == 0)
        return mr_coder_compress(*coder, job->block.bytes, &job->stored, err);
    if (writer->ops->seal(writer, &job->block, packer->wraps ? NULL : *coder, &job->stored, err) <
        0)
        return -1;
    return packer->wraps
               ? mr_coder_compress(*coder, mr_buffer_slice(&job->stored), &job->wrapped, err)
               : 0;
}

/* For what stands before or after the blocks. */
static int write_frame(struct mr_packer *packer, struct mr_slice bytes, struct mr_error *err)
{
    struct mr_buffer member = {0};
    packer->totals.bytes += bytes.size;
    int result = 0;
    if (packer->wraps && (result = need_coder(packer, &packer->coder, err)) == 0) {
        result = mr_coder_compress(packer->coder, bytes, &member, err);
        bytes = mr_buffer_slice(&member);
    }
    if (result == 0 && (result = write_bytes(packer, bytes, err)) == 0)
        result = write_unwritten(packer, MR_EMPTY_SLICE, err);
    mr_buffer_free(&member);
    return result;
}

static void *seal_jobs(void *context)
{
    struct mr_packer *packer = context;
    struct mr_coder *coder = NULL;
    struct mr_error err;
    pthread_mutex_lock(&packer->lock);
    while (!packer->stopping) {
        struct job *job = &packer->jobs[packer->jobs_started % packer->job_count];
        if (job->state != JOB_WAITING) {
            pthread_cond_wait(&packer->changed, &packer->lock);
            continue;
        }
        job->state = JOB_RUNNING;
        packer->jobs_started++;
        pthread_mutex_unlock(&packer->lock);
        int result = seal(packer, job, &coder, &err);
        pthread_mutex_lock(&packer->lock);
        job->state = result < 0 ? JOB_FAILED : JOB_DONE;
        if (result < 0)
            packer->failure = err;
        pthread_cond_broadcast(&packer->changed);
    }
    pthread_mutex_unlock(&packer->lock);
    mr_coder_free(coder);
    return NULL;
}

static int write_oldest_job(struct mr_packer *packer, struct mr_error *err)
{
    struct job *job = &packer->jobs[packer->jobs_written++ % packer->job_count];
    pthread_mutex_lock(&packer->lock);
    while (job->state == JOB_WAITING || job->state == JOB_RUNNING)
        pthread_cond_wait(&packer->changed, &packer->lock);
    bool failed = job->state == JOB_FAILED;
    if (failed)
        *err = packer->failure;
    job->state = JOB_FREE;
    pthread_mutex_unlock(&packer->lock);
    struct mr_writer *writer = packer->writer;
    if (failed ||
        (writer->ops->place && writer->ops->place(writer, &job->block, job->stored.data,
                                                  packer->totals.bytes, err) < 0) ||
        write_bytes(packer, mr_buffer_slice(packer->wraps ? &job->wrapped : &job->stored), err) < 0)
        return -1;
    packer->totals.bytes += job->stored.size;
    job->plain.size = job->block.records = 0;
    if (job->plain.capacity > 4 * packer->block_bytes) { /* a long record grew them */
        mr_buffer_free(&job->plain);
        mr_buffer_free(&job->stored);
        mr_buffer_free(&job->wrapped);
    }
    return 0;
}

static struct job *open_job(struct mr_packer *packer)
{
    return &packer->jobs[packer->totals.blocks % packer->job_count];
}

/* `rest` is the end of the block, which need not be copied if it is all of it and is sealed here.
 */
static int end_block(struct mr_packer *packer, struct mr_slice rest, struct mr_error *err)
{
    struct job *job = open_job(packer);
    job->block.bytes = rest;
    if (job->plain.size > 0 || packer->most_threads > 0) {
        if (mr_buffer_append(&job->plain, rest.data, rest.size, err) < 0)
            return -1;
        job->block.bytes = mr_buffer_slice(&job->plain);
    }
    job->block.number = packer->totals.blocks++;
    job->block.part = packer->part;
    if (packer->most_threads == 0)
        return seal(packer, job, &packer->coder, err) < 0 ? -1 : write_oldest_job(packer, err);

    pthread_mutex_lock(&packer->lock);
    job->state = JOB_WAITING;
    pthread_cond_broadcast(&packer->changed);
    pthread_mutex_unlock(&packer->lock);
    if (packer->thread_count < packer->most_threads) {
        if (mr_thread_start(&packer->threads[packer->thread_count], seal_jobs, packer, err) < 0)
            return -1;
        packer->thread_count++;
    }
    bool ring_full = packer->totals.blocks - packer->jobs_written == packer->job_count;
    return ring_full ? write_oldest_job(packer, err) : 0;
}

/* The first record boundary at or after `offset`, walking from `from` or from a later mark. */
static struct mr_mark boundary_after(const struct mr_packer *packer,
                                     const struct mr_chunk_of_output *chunk, struct mr_mark from,
                                     size_t offset)
{
    const struct mr_writer *writer = packer->writer;
    if (writer->block_bytes == 0)
        return (struct mr_mark){(uint32_t)offset, 0};
    for (size_t i = 0; i < chunk->mark_count && chunk->marks[i].offset <= offset; i++)
        from = chunk->marks[i].offset > from.offset ? chunk->marks[i] : from;
    const uint8_t *at = chunk->bytes.data + from.offset;
    for (; at < chunk->bytes.data + offset; from.records++)
        at = writer->ops->skip(writer, at);
    return (struct mr_mark){(uint32_t)(at - chunk->bytes.data), from.records};
}

int mr_packer_put(struct mr_packer *packer, const struct mr_chunk_of_output *chunk,
                  struct mr_error *err)
{
    struct mr_slice bytes = mr_buffer_slice(&chunk->bytes);
    packer->totals.records += chunk->records;
    if (packer->block_bytes == 0)
        return write_bytes(packer, bytes, err);
    for (struct mr_mark done = {0, 0};;) {
        struct job *job = open_job(packer);
        size_t full_at = done.offset + packer->block_bytes - job->plain.size;
        if (full_at > bytes.size) {
            job->block.records += chunk->records - done.records;
            return mr_buffer_append(&job->plain, bytes.data + done.offset, bytes.size - done.offset,
                                    err);
        }
        struct mr_mark end = boundary_after(packer, chunk, done, full_at);
        job->block.records += end.records - done.records;
        struct mr_slice rest = {bytes.data + done.offset, end.offset - done.offset};
        if (end_block(packer, rest, err) < 0)
            return -1;
        done = end;
    }
}

int mr_packer_put_frame(struct mr_packer *packer, struct mr_slice bytes, struct mr_error *err)
{
    if (packer->writer->block_bytes > 0)
        return write_frame(packer, bytes, err);
    struct mr_chunk_of_output chunk = {.bytes = {mr_iovec(bytes.data, 0).iov_base, bytes.size, 0}};
    return mr_packer_put(packer, &chunk, err);
}

int mr_packer_end_part(struct mr_packer *packer, struct mr_error *err)
{
    struct mr_writer *writer = packer->writer;
    /* Even an empty compressed file needs one member. */
    bool lacks_member = packer->block_bytes > writer->block_bytes && packer->totals.blocks == 0;
    if ((open_job(packer)->plain.size > 0 || lacks_member) &&
        end_block(packer, MR_EMPTY_SLICE, err) < 0)
        return -1;
    while (packer->jobs_written < packer->totals.blocks)
        if (write_oldest_job(packer, err) < 0)
            return -1;
    packer->part++;
    return writer->ops->end_part ? writer->ops->end_part(writer, packer->totals, err) : 0;
}

int mr_packer_finish(struct mr_packer *packer, struct mr_error *err)
{
    struct mr_writer *writer = packer->writer;
    if (mr_packer_end_part(packer, err) < 0)
        return -1;
    struct mr_buffer tail = {0};
    int result = writer->ops->finish ? writer->ops->finish(writer, packer->totals, &tail, err) : 0;
    if (result == 0)
        result = write_frame(packer, mr_buffer_slice(&tail), err);
    mr_buffer_free(&tail);
    mr_meter_count(writer->config->meter, "output_records", packer->totals.records);
    mr_meter_count(writer->config->meter, "output_bytes", packer->file_bytes);
    return result;
}

struct mr_packer *mr_packer_new(struct mr_writer *writer, enum mr_codec whole_codec,
                                struct mr_outfile *file, size_t memory_bytes, struct mr_error *err)
{
    struct mr_packer *packer = mr_alloc(1, sizeof *packer, err);
    if (!packer)
        return NULL;
    *packer = (struct mr_packer){writer,
                                 file,
                                 writer->codec,
                                 writer->block_bytes,
                                 .to_screen = isatty(mr_outfile_fd(file)),
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER};
    if (whole_codec != MR_CODEC_NONE) {
        packer->codec = whole_codec;
        packer->wraps = writer->block_bytes > 0;
        packer->block_bytes = packer->wraps ? writer->block_bytes : MEMBER_BYTES;
    }
    if (packer->codec != MR_CODEC_NONE) {
        size_t a_thread =
            4 * packer->block_bytes +
            mr_coder_memory_bytes(packer->codec, MR_LEVEL_DEFAULT, packer->block_bytes);
        size_t threads = mr_min(writer->config->threads, memory_bytes / a_thread);
        packer->most_threads = threads > 1 ? threads : 0;
    }
    packer->job_count = 2 * packer->most_threads + 1;
    if (!(packer->jobs = mr_alloc(packer->job_count, sizeof *packer->jobs, err)) ||
        !(packer->threads = mr_alloc(packer->most_threads, sizeof *packer->threads, err))) {
        mr_packer_free(packer);
        return NULL;
    }
    return packer;
}

void mr_packer_free(struct mr_packer *packer)
{
    if (!packer)
        return;
    pthread_mutex_lock(&packer->lock);
    packer->stopping = true;
    pthread_cond_broadcast(&packer->changed);
    pthread_mutex_unlock(&packer->lock);
    for (size_t i = 0; i < packer->thread_count; i++)
        pthread_join(packer->threads[i], NULL);
    for (size_t i = 0; packer->jobs && i < packer->job_count; i++) {
        mr_buffer_free(&packer->jobs[i].plain);
        mr_buffer_free(&packer->jobs[i].stored);
        mr_buffer_free(&packer->jobs[i].wrapped);
    }
    mr_coder_free(packer->coder);
    mr_buffer_free(&packer->unwritten);
    free(packer->jobs);
    free(packer->threads);
    free(packer);
}
