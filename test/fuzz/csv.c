/* Tables: their dialect, title, header and rows. The first byte chooses the options. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"id", "price"};
    if (size == 0)
        return 0;
    struct mr_input_config config = {
        .format = data[0] & 1 ? MR_FORMAT_TSV : MR_FORMAT_CSV,
        .header_rows = data[0] >> 1 & 3,
        .comment_prefix = data[0] & 8 ? "#" : NULL,
        .column_names = names,
        .column_name_count = data[0] & 16 ? 2 : 0,
        .separator = data[0] & 32 ? ';' : 0,
    };
    read_both_ways(data + 1, size - 1, config);
    return 0;
}
