/* Spill files: frames come back, a small disk turns compression on, and space is given back. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "spill/spill.h"

enum { FRAMES = 16, FRAME_BYTES = 200000 };

static const struct mr_temp_dirs temp;
static struct mr_error err;
static uint8_t text[FRAME_BYTES + MR_SLACK];

/* The descriptor that the next file opened will get. */
static int next_descriptor(void)
{
    int fd = dup(STDERR_FILENO);
    CHECK(fd >= 0 && close(fd) == 0);
    return fd;
}

static uint64_t disk_bytes(int fd)
{
    struct stat status;
    CHECK(fstat(fd, &status) == 0);
    return (uint64_t)status.st_blocks * 512;
}

static void fill(struct mr_spill_file *file, struct mr_spiller *spiller)
{
    for (int i = 0; i < FRAMES; i++) {
        memset(text, i, FRAME_BYTES);
        struct mr_slice halves[] = {{text, FRAME_BYTES / 2}, {text, FRAME_BYTES / 2}};
        CHECK_OK(i % 3
                     ? mr_spill_gather(file, spiller, halves, 2, &err)
                     : mr_spill_append(file, spiller, (struct mr_slice){text, FRAME_BYTES}, &err));
    }
    CHECK_OK(mr_spill_flush(file, spiller, &err));
}

/* Returns the offset after the last. */
static uint64_t read_frames(struct mr_spill_file *file, struct mr_spiller *spiller, uint64_t offset,
                            int first, int end)
{
    struct mr_buffer frame = {0};
    for (int i = first; i < end; i++) {
        frame.size = 0;
        CHECK_OK(mr_spill_read(file, spiller, &offset, &frame, &err));
        memset(text, i, FRAME_BYTES);
        CHECK(mr_slice_equal(mr_buffer_slice(&frame), (struct mr_slice){text, FRAME_BYTES}));
    }
    mr_buffer_free(&frame);
    return offset;
}

static bool compresses(struct mr_spill_config config, struct mr_spiller *spiller)
{
    struct mr_spill_file *file = mr_spill_open(&config, 0, &err);
    CHECK(file);
    fill(file, spiller);
    uint64_t size = read_frames(file, spiller, 0, 0, FRAMES);
    CHECK(size == mr_spill_size(file));
    mr_spill_close(file);
    return size < FRAME_BYTES;
}

static void check_release(struct mr_spiller *spiller)
{
    struct mr_spill_config config = {&temp, .codec_chosen = true};
    int fd = next_descriptor();
    struct mr_spill_file *file = mr_spill_open(&config, 0, &err);
    CHECK(file);
    fill(file, spiller);
    uint64_t before = disk_bytes(fd), middle = read_frames(file, spiller, 0, 0, FRAMES / 2);
    mr_spill_release(file, 0, middle);
    CHECK(disk_bytes(fd) < before * 3 / 4);
    read_frames(file, spiller, middle, FRAMES / 2, FRAMES);

    struct mr_buffer frame = {0};
    CHECK(mr_spill_read(file, spiller, &(uint64_t){0}, &frame, &err) < 0);
    CHECK(err.kind == MR_ERR_DAMAGE);
    mr_spill_close(file);
}

int main(void)
{
    const uint64_t more_than_any_disk = (uint64_t)1 << 60;
    struct mr_spiller *spiller = mr_spiller_new(&err);
    CHECK(spiller);
    CHECK(!compresses((struct mr_spill_config){&temp, .expected_bytes = 1}, spiller));
    CHECK(
        compresses((struct mr_spill_config){&temp, .expected_bytes = more_than_any_disk}, spiller));
    CHECK(!compresses(
        (struct mr_spill_config){&temp, .codec_chosen = true, .expected_bytes = more_than_any_disk},
        spiller));
    CHECK(compresses((struct mr_spill_config){&temp, MR_CODEC_LZ4, .codec_chosen = true}, spiller));
    check_release(spiller);
    mr_spiller_free(spiller);
    return 0;
}
