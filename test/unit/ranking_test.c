/* Selection against sorting. */
#include "check.h"
#include "task/ranking.h"

enum { MOST_NUMBERS = 700 };

static int compare_numbers(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int main(void)
{
    struct mr_random random = check_random();
    for (int round = 0; round < 1000; round++) {
        int64_t numbers[MOST_NUMBERS], sorted[MOST_NUMBERS + 1], pair[2];
        size_t count = 1 + mr_random_below(&random, round % 2 ? 40 : MOST_NUMBERS);
        uint64_t least_shift = mr_random_below(&random, 64);
        for (size_t i = 0; i < count; i++) {
            uint64_t shift = least_shift + mr_random_below(&random, 64 - least_shift);
            sorted[i] = numbers[i] = (int64_t)mr_random_next(&random) >> shift;
        }
        qsort(sorted, count, sizeof *sorted, compare_numbers);
        sorted[count] = INT64_MAX;
        size_t rank = mr_random_below(&random, count);
        mr_rank_pair(numbers, count, rank, pair);
        CHECK(pair[0] == sorted[rank] && pair[1] == sorted[rank + 1]);
    }
    return 0;
}
