/* ranking.c - each pass divides the numbers' range into buckets and keeps the one with the rank. */
#include "task/ranking.h"

#include "base/compiler.h"

enum { BUCKET_BITS = 8, FEW_NUMBERS = 16 };

static int64_t least_of(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greatest_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* An insertion sort with no branch on the numbers. */
static void sort_few(int64_t *numbers, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        int64_t carried = numbers[i];
        for (size_t j = 0; j < i; j++) {
            int64_t here = numbers[j];
            numbers[j] = least_of(here, carried);
            carried = greatest_of(here, carried);
        }
        numbers[i] = carried;
    }
}

void mr_rank_pair(int64_t *numbers, size_t count, size_t rank, int64_t pair[2])
{
    int64_t above = INT64_MAX; /* the least that has been dropped for being too great */
    while (count > FEW_NUMBERS) {
        int64_t least = INT64_MAX, greatest = INT64_MIN;
        for (size_t i = 0; i < count; i++) {
            least = least_of(least, numbers[i]);
            greatest = greatest_of(greatest, numbers[i]);
        }
        if (least == greatest)
            break;
        uint64_t base = (uint64_t)least;
        int bits = 64 - __builtin_clzll((uint64_t)greatest - base);
        int shift = bits > BUCKET_BITS ? bits - BUCKET_BITS : 0;
        size_t sizes[1 << BUCKET_BITS] = {0}, bucket = 0, kept = 0;
        for (size_t i = 0; i < count; i++)
            sizes[((uint64_t)numbers[i] - base) >> shift]++;
        while (rank >= sizes[bucket])
            rank -= sizes[bucket++];
        for (size_t i = 0; i < count; i++) {
            int64_t number = numbers[kept] = numbers[i];
            size_t its_bucket = ((uint64_t)number - base) >> shift;
            kept += its_bucket == bucket;
            if (MR_UNLIKELY((its_bucket > bucket) & (number < above)))
                above = number;
        }
        count = kept;
    }
    if (count <= FEW_NUMBERS)
        sort_few(numbers, count);
    pair[0] = numbers[rank];
    pair[1] = rank + 1 < count ? numbers[rank + 1] : above;
}
