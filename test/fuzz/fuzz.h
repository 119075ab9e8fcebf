/* fuzz.h - what the libFuzzer targets share. Besides not crashing, a parser must give the same
 * records however its input is cut up. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "format/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts, so that libFuzzer saves the input. */
#define REQUIRE(condition)                                                          \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                \
        }                                                                           \
    } while (0)

/* Stands for all the records of an input that was refused. */
#define REFUSED UINT64_MAX

static inline uint64_t digest_batch(uint64_t digest, const struct mr_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct mr_record *record = &batch->records[i];
        digest = mr_hash(record->key.data, record->key.size, digest + 1);
        digest = mr_hash(record->value.data, record->value.size, digest);
    }
    return digest;
}

static inline uint64_t digest_file(const char *path, struct mr_input_config config)
{
    struct mr_error err = {0};
    struct mr_source *source = mr_input_open(&path, 1, &config, &err);
    struct mr_batch batch;
    uint64_t digest = 0;
    ssize_t count = -1;
    while (source && (count = mr_source_next(source, &batch, &err)) > 0)
        digest = digest_batch(digest, &batch);
    mr_source_close(source);
    REQUIRE(count == 0 || err.message[0] != '\0');
    return count == 0 ? digest : REFUSED;
}

/* Reads the bytes as a file, in long turns and in short ones. */
static inline void read_both_ways(const uint8_t *data, size_t size, struct mr_input_config config)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    uint64_t whole = digest_file(path, config);
    config.turn_bytes = 64;
    REQUIRE(digest_file(path, config) == whole);
    close(fd);
}
