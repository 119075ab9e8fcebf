/* Every codec through one harness: blocks, streams of members, and each way to damage them. */
#include <fcntl.h>
#include <unistd.h>

#include "check.h"
#include "os/io.h"
#include "os/temp.h"
#include "os/threads.h"
#include "stream/stream.h"

static struct mr_error err;
static struct mr_random dice;
static int file;
static char path[32];

static struct mr_buffer random_text(size_t size)
{
    struct mr_buffer text = {0};
    CHECK_OK(mr_buffer_reserve(&text, size, &err));
    while (text.size < size)
        text.data[text.size++] = (uint8_t) "aaab c\n"[mr_random_below(&dice, 8)];
    return text;
}

static void store(const uint8_t *data, size_t size)
{
    CHECK(ftruncate(file, 0) == 0);
    CHECK_OK(mr_pwrite_all(file, data, size, 0, path, &err));
}

/* Reads in pieces of random sizes, by both means. */
static int read_all(enum mr_codec codec, size_t most, struct mr_buffer *out)
{
    struct mr_stream *stream =
        mr_stream_open(path, &(struct mr_stream_config){.codec = codec}, &err);
    CHECK_THAT(stream, "%s", err.message);
    ssize_t got = 1;
    for (out->size = 0; got > 0; out->size += (size_t)(got > 0 ? got : 0)) {
        size_t size = 1 + mr_random_below(&dice, most);
        struct mr_slice ahead;
        CHECK(mr_stream_offset(stream) == out->size);
        CHECK_OK(mr_buffer_reserve(out, size, &err));
        got = size % 3 == 0 ? mr_stream_peek(stream, size, &ahead, &err) : 0;
        if (got == 0)
            got = mr_stream_read(stream, out->data + out->size, size, &err);
    }
    mr_stream_close(stream);
    return (int)got;
}

static bool is_bare(enum mr_codec codec)
{
    return codec == MR_CODEC_NONE || codec == MR_CODEC_LZ4 || codec == MR_CODEC_SNAPPY;
}

static void test_block(struct mr_coder *coder, enum mr_codec codec, size_t size)
{
    struct mr_buffer text = random_text(size), stored = {0}, back = {0};
    CHECK_OK(mr_coder_compress(coder, mr_buffer_slice(&text), &stored, &err));
    struct mr_slice block = mr_buffer_slice(&stored);
    const size_t lies[] = {size + 1, size / 2, MR_GIB};
    for (size_t i = 0; i < MR_COUNT_OF(lies); i++) {
        back.size = 0;
        CHECK(lies[i] == size || mr_coder_expand(coder, block, lies[i], &back, &err) < 0);
        CHECK(lies[i] == size || (err.kind == MR_ERR_DAMAGE && back.capacity < 4 * MR_MIB));
    }
    for (int known = is_bare(codec); known <= 1; known++) {
        back.size = 0;
        CHECK_OK(mr_coder_expand(coder, block, known ? size : MR_SIZE_UNKNOWN, &back, &err));
        CHECK(mr_slice_equal(mr_buffer_slice(&back), mr_buffer_slice(&text)));
    }
    mr_buffer_free(&text);
    mr_buffer_free(&stored);
    mr_buffer_free(&back);
}

static void test_members(struct mr_coder *coder, enum mr_codec codec, size_t size, size_t most)
{
    struct mr_buffer text = random_text(size), stored = {0}, back = {0};
    for (size_t done = 0, piece; done < size; done += piece) {
        piece =
            mr_min(size - done, mr_random_below(&dice, 4) ? mr_random_below(&dice, size / 4) : 0);
        CHECK_OK(
            mr_coder_compress(coder, (struct mr_slice){text.data + done, piece}, &stored, &err));
    }
    store(stored.data, stored.size);
    CHECK_OK(read_all(codec, most, &back));
    CHECK(mr_slice_equal(mr_buffer_slice(&back), mr_buffer_slice(&text)));
    mr_buffer_free(&text);
    mr_buffer_free(&stored);
    mr_buffer_free(&back);
}

static void test_damage(struct mr_coder *coder, enum mr_codec codec)
{
    struct mr_buffer text = random_text(100), stored = {0}, back = {0};
    CHECK_OK(mr_coder_compress(coder, mr_buffer_slice(&text), &stored, &err));
    for (size_t at = 1; at < stored.size; at++) {
        store(stored.data, at);
        CHECK_THAT(read_all(codec, 50, &back) < 0 && err.kind == MR_ERR_DAMAGE, "cut at %zu", at);
        stored.data[at] ^= 0x10;
        store(stored.data, stored.size);
        stored.data[at] ^= 0x10;
        bool has_checksum = codec < MR_CODEC_HADOOP_LZ4;
        CHECK(read_all(codec, 50, &back) < 0 || !has_checksum ||
              mr_slice_equal(mr_buffer_slice(&back), mr_buffer_slice(&text)));
    }
    for (size_t extra = 1; extra < 12; extra++) {
        CHECK_OK(mr_buffer_append(&stored, "x", 1, &err));
        store(stored.data, stored.size);
        CHECK_THAT(read_all(codec, 50, &back) < 0, "%zu more bytes", extra);
    }
    mr_buffer_free(&text);
    mr_buffer_free(&stored);
    mr_buffer_free(&back);
}

static void test_resizing(off_t new_size, const char *word)
{
    static uint8_t bytes[200000];
    store(bytes, 100000);
    struct mr_stream *stream = mr_stream_open(path, &(struct mr_stream_config){.detect = 1}, &err);
    CHECK(stream && ftruncate(file, new_size) == 0);
    CHECK(mr_stream_read(stream, bytes, sizeof bytes, &err) < 0 && strstr(err.message, word));
    mr_stream_close(stream);
}

static int read_or_cancel(void *stream, unsigned worker, struct mr_error *error)
{
    char byte;
    if (worker == 1)
        mr_stream_cancel(stream);
    else
        CHECK(mr_stream_read(stream, &byte, 1, error) < 0 && error->kind == MR_ERR_CANCELLED);
    return 0;
}

static void test_cancel(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    struct mr_stream *stream = mr_stream_open("-", &(struct mr_stream_config){0}, &err);
    CHECK(stream);
    CHECK_OK(mr_run_workers(2, read_or_cancel, NULL, stream, &err));
    mr_stream_close(stream);
}

int main(void)
{
    dice = check_random();
    CHECK_OK(file = mr_temp_open(mr_temp_dir(&(struct mr_temp_dirs){0}, 0), &err));
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    for (enum mr_codec codec = 0; codec <= MR_CODEC_HADOOP_SNAPPY; codec++) {
        printf("%s\n", mr_codec_name(codec));
        struct mr_coder *coder = mr_coder_new(codec, MR_LEVEL_DEFAULT, &err);
        CHECK_THAT(coder, "%s", err.message);
        const size_t sizes[] = {0, 1, 1000, 250000};
        for (size_t i = 0; i < MR_COUNT_OF(sizes); i++)
            test_block(coder, codec, sizes[i]);
        if (!is_bare(codec)) {
            for (int round = 0; round < 20; round++)
                test_members(coder, codec, 200, 3);
            test_members(coder, codec, 500000, 70000);
            test_damage(coder, codec);
        }
        mr_coder_free(coder);
    }
    test_resizing(50000, "shrank");
    test_resizing(100001, "grew");
    test_cancel();
    return 0;
}
