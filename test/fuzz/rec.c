/* Record streams. */
#include "format/rec.h"
#include "base/random.h"
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static bool frame_at(const uint8_t *data, size_t size, size_t at, struct mr_frame *frame)
{
    return at + MR_FRAME_HEAD_BYTES <= size && mr_frame_parse(data + at, frame) &&
           frame->stored_size <= size - at - MR_FRAME_HEAD_BYTES;
}

/* Blind changes never get past the checksums, so most are made inside a frame, which is resealed.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    struct mr_random random = {seed};
    struct mr_frame frame;
    for (size_t at = MR_REC_MAGIC_BYTES; frame_at(data, size, at, &frame);
         at += MR_FRAME_HEAD_BYTES + frame.stored_size) {
        if (mr_random_below(&random, 3) != 0)
            continue;
        uint32_t stored_size = frame.stored_size;
        if (stored_size > 0 && mr_random_below(&random, 3) != 0)
            LLVMFuzzerMutate(data + at + MR_FRAME_HEAD_BYTES, stored_size, stored_size);
        else
            LLVMFuzzerMutate((uint8_t *)&frame, sizeof frame, sizeof frame);
        if (frame.stored_size > size - at - MR_FRAME_HEAD_BYTES)
            frame.stored_size = stored_size;
        mr_frame_seal(data + at, frame);
        return size;
    }
    return LLVMFuzzerMutate(data, size, max_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_both_ways(data, size, (struct mr_input_config){0});
    read_both_ways(data, size, (struct mr_input_config){.has_part = true, .part = 1});
    return 0;
}
