/* Members do not state their sizes, so the next one is guessed to start wherever a header seems to.
 * A guess is proved when the member before it ends exactly there. What follows a wrong guess is
 * thrown away, so batches start small and double while the guesses hold. */
#include "stream/members.h"

#include "base/memory.h"
#include "os/threads.h"
#include "stream/codec_ops.h"

/* Shorter members are not worth handing to a thread. */
#define MIN_MEMBER_BYTES (16 * MR_KIB)
/* About two milliseconds' work, which hides the cost of starting the thread. */
#define BYTES_A_THREAD (2 * MR_MIB)
enum { MIN_MEMBERS_A_THREAD = 4, MAX_MEMBERS_A_THREAD = 32, MAGIC_BYTES = 3 };

struct member {
    struct mr_slice stored;
    ssize_t plain_size; /* -1 if it was no whole member, or too long for its room */
};

struct mr_members {
    enum mr_codec codec;
    unsigned threads;
    size_t memory_bytes;
    struct mr_coder **coders; /* one a thread */

    uint64_t most_stored, most_plain, latest_plain; /* of the members so far */
    size_t width;                                   /* of the next batch */

    struct member *batch;
    size_t count, taken, room;
    _Atomic size_t next;
    struct mr_buffer plain;
};

struct mr_members *mr_members_new(enum mr_codec codec, unsigned threads, size_t memory_bytes,
                                  struct mr_error *err)
{
    struct mr_members *members = mr_alloc(1, sizeof *members, err);
    if (!members)
        return NULL;
    size_t coder_bytes = mr_decoder_memory_bytes(codec);
    threads = (unsigned)mr_clamp(memory_bytes / 4 * 3 / coder_bytes, 1, threads);
    *members = (struct mr_members){
        codec, threads, memory_bytes - mr_min(threads * coder_bytes, memory_bytes), .width = 2};
    bool ready = (members->batch = mr_alloc((size_t)threads * MAX_MEMBERS_A_THREAD,
                                            sizeof *members->batch, err)) &&
                 (members->coders = mr_alloc(threads, sizeof(struct mr_coder *), err));
    for (unsigned i = 0; ready && i < threads; i++)
        ready = (members->coders[i] = mr_coder_new(codec, MR_LEVEL_DEFAULT, err)) != NULL;
    if (ready)
        return members;
    mr_members_free(members);
    return NULL;
}

void mr_members_free(struct mr_members *members)
{
    if (!members)
        return;
    for (unsigned i = 0; members->coders && i < members->threads; i++)
        mr_coder_free(members->coders[i]);
    free(members->coders);
    free(members->batch);
    mr_buffer_free(&members->plain);
    free(members);
}

void mr_members_note(struct mr_members *members, uint64_t stored_bytes, uint64_t plain_bytes)
{
    members->latest_plain = plain_bytes;
    if (stored_bytes + plain_bytes > members->memory_bytes / 2) { /* two would not fit */
        members->latest_plain = 0;
        return;
    }
    members->most_stored = mr_max(members->most_stored, stored_bytes);
    members->most_plain = mr_max(members->most_plain, plain_bytes);
}

/* Where another member seems to start, after the one at the start of `bytes`; or else their size.
 */
static size_t guess_end(const struct mr_codec_ops *ops, struct mr_slice bytes)
{
    for (size_t at = 1; at + MAGIC_BYTES <= bytes.size; at++) {
        const uint8_t *found = memchr(bytes.data + at, bytes.data[0], bytes.size - at);
        if (!found)
            break;
        at = (size_t)(found - bytes.data);
        if (memcmp(found, bytes.data, MAGIC_BYTES) == 0 && ops->recognise(mr_slice_from(bytes, at)))
            return at;
    }
    return bytes.size;
}

static int decompress_members(void *context, unsigned worker, struct mr_error *err)
{
    struct mr_members *members = context;
    for (size_t i; (i = members->next++) < members->count;) {
        uint8_t *to = members->plain.data + i * members->room;
        ssize_t made = mr_coder_decompress_within(members->coders[worker], members->batch[i].stored,
                                                  to, members->room, err);
        members->batch[i].plain_size = made >= 0 && (size_t)made <= members->room ? made : -1;
    }
    return 0;
}

static int decode_batch(struct mr_members *members, struct mr_stream *stored, struct mr_error *err)
{
    size_t room = members->room = members->most_plain + members->most_plain / 4;
    size_t a_thread = mr_clamp(BYTES_A_THREAD / room, MIN_MEMBERS_A_THREAD, MAX_MEMBERS_A_THREAD);
    size_t width = mr_min(mr_min(members->width, a_thread * members->threads),
                          members->memory_bytes / (room + members->most_stored));
    if (width < 2)
        return 0;

    struct mr_slice ahead;
    size_t wanted = width * members->most_stored + MR_CODEC_HEADER_BYTES;
    if (mr_stream_peek(stored, wanted, &ahead, err) < 0)
        return -1;
    bool reaches_end = ahead.size < wanted;
    while (members->count < width && ahead.size > 0) {
        size_t size = guess_end(members->coders[0]->ops, ahead);
        if (size == ahead.size && !reaches_end)
            break;
        members->batch[members->count++].stored = (struct mr_slice){ahead.data, size};
        ahead = mr_slice_from(ahead, size);
    }
    members->width = 2 * width;
    members->next = 0;
    if (members->plain.capacity < members->count * room)
        mr_buffer_free(&members->plain); /* growing it would add a half */
    if (mr_buffer_reserve(&members->plain, members->count * room, err) < 0)
        return -1;
    return mr_run_workers((unsigned)mr_clamp(members->count, 1, members->threads),
                          decompress_members, NULL, members, err);
}

int mr_members_next(struct mr_members *members, struct mr_stream *stored, struct mr_slice *plain,
                    struct mr_error *err)
{
    if (members->taken == members->count) {
        members->taken = members->count = 0;
        if (members->threads > 1 && members->latest_plain >= MIN_MEMBER_BYTES &&
            decode_batch(members, stored, err) < 0)
            return -1;
    }
    const struct member *member = &members->batch[members->taken];
    if (members->count == 0 || member->plain_size < 0) {
        members->taken = members->count = 0;
        members->width = 2;
        return 0;
    }
    *plain = (struct mr_slice){members->plain.data + members->taken++ * members->room,
                               (size_t)member->plain_size};
    mr_stream_skip(stored, member->stored.size);
    return 1;
}
