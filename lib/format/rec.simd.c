#include "format/rec.h"

uint8_t *MR_SIMD_NAME(mr_rec_put)(const struct mr_batch *batch, uint8_t *to)
{
    const struct mr_record *record = batch->records, *end = record + batch->count;
    for (; record < end; record++)
        to = mr_record_put(to, *record);
    return to;
}
