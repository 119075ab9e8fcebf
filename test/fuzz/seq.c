/* SequenceFiles. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_both_ways(data, size, (struct mr_input_config){.format = MR_FORMAT_SEQ});
    return 0;
}
