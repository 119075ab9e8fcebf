/* The splitter tree against counting the splitters one by one. */
#include "check.h"
#include "partition/splitters.h"

enum { MAX_SPLITTERS = 300, KEY_BYTES = 120 };

/* Few different bytes and lengths, so that keys often tie, at every depth. */
static struct mr_slice make_key(uint8_t *key, size_t shared, struct mr_random *random)
{
    size_t size = shared + mr_random_below(random, 40);
    for (size_t i = 0; i < KEY_BYTES; i++)
        key[i] = i < shared || mr_random_below(random, 12) ? 0 : (uint8_t)(i % 2 ? 0xff : 1);
    return (struct mr_slice){key, size};
}

static int compare_slices(const void *a, const void *b)
{
    return mr_slice_compare(*(const struct mr_slice *)a, *(const struct mr_slice *)b);
}

static void check_tree(struct mr_random *random)
{
    static uint8_t bytes[MAX_SPLITTERS + MR_BATCH_RECORDS + 1][KEY_BYTES];
    struct mr_slice splitters[MAX_SPLITTERS], keys[MR_BATCH_RECORDS];
    size_t shared = mr_random_below(random, 80);
    size_t count = mr_random_below(random, mr_random_below(random, 2) ? 5 : MAX_SPLITTERS);
    for (size_t i = 0; i < count; i++)
        splitters[i] = make_key(bytes[i], shared, random);
    qsort(splitters, count, sizeof *splitters, compare_slices);

    size_t key_count = 1 + mr_random_below(random, MR_BATCH_RECORDS);
    for (size_t i = 0; i < key_count; i++)
        keys[i] = count > 0 && i % 4 == 0 ? splitters[mr_random_below(random, count)]
                                          : make_key(bytes[MAX_SPLITTERS + i],
                                                     i % 4 == 1 ? shared / 2 : shared, random);

    struct mr_error err;
    struct mr_splitters *tree = mr_splitters_new(splitters, count, &err);
    CHECK(tree);
    uint32_t buckets[MR_BATCH_RECORDS];
    MR_SIMD_CALL(mr_splitters_classify)(tree, keys, key_count, buckets);
    for (size_t i = 0; i < key_count; i++) {
        uint32_t expected = 0;
        while (expected < count && mr_slice_compare(splitters[expected], keys[i]) <= 0)
            expected++;
        CHECK_THAT(buckets[i] == expected, "bucket %u, not %u", buckets[i], expected);
    }
    mr_splitters_free(tree);
}

int main(void)
{
    struct mr_random random = check_random();
    for (unsigned round = 0; round < check_rounds(500); round++)
        check_tree(&random);
    return 0;
}
