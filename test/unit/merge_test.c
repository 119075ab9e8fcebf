/* The merge against the obvious one: take the least of the inputs' next records, again and again.
 */
#include "check.h"

#include "base/units.h"
#include "merge/merge.h"
#include "os/threads.h"

enum { MAX_INPUTS = 40, MAX_RECORDS = 3000, MAX_TURNS = 1 << 16 };

struct input {
    struct mr_source base;
    struct mr_record records[MAX_RECORDS];
    size_t count, next, turn_end;
    uint8_t *bytes;
};

static struct input inputs[MAX_INPUTS];
static struct mr_order order;
static struct mr_random random_state;
static struct mr_buffer turns[MAX_TURNS];

static size_t below(size_t bound)
{
    return mr_random_below(&random_state, bound);
}

static int claim(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    (void)err;
    struct input *input = MR_CONTAINER_OF(source, struct input, base);
    *turn = 0;
    input->turn_end = mr_min(input->count, input->next + 1 + input->next % 700);
    return input->next < input->count;
}

static ssize_t read_batch(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    (void)err;
    struct input *input = MR_CONTAINER_OF(source, struct input, base);
    size_t count = mr_min(input->turn_end - input->next, MR_BATCH_RECORDS);
    *batch = (struct mr_batch){input->records + input->next, count, .origin = source};
    input->next += count;
    return (ssize_t)count;
}

static struct mr_source *open_input(void *context, size_t index, size_t turn_bytes,
                                    struct mr_error *err)
{
    (void)context, (void)turn_bytes, (void)err;
    static const struct mr_source_ops ops = {.claim = claim, .read = read_batch};
    inputs[index].base = (struct mr_source){.ops = &ops};
    inputs[index].next = 0;
    return &inputs[index].base;
}

static void close_input(void *context, struct mr_source *input)
{
    (void)context, (void)input;
}

static int compare(const void *a, const void *b)
{
    const struct mr_record *first = order.descending ? b : a, *second = order.descending ? a : b;
    return mr_slice_compare(first->key, second->key);
}

struct style {
    size_t prefix, spread, alphabet, giants;
};

static void make_input(struct input *input, struct style style, size_t count, size_t swaps)
{
    static const uint8_t letters[] = {0, 0xff, 'a', 1, 'b', 0x80};
    const size_t giant = 40000;
    uint8_t *to = input->bytes =
        calloc(1, count * (style.prefix + style.spread + 8) + style.giants * giant + MR_SLACK);
    CHECK(to);
    input->count = count;
    for (size_t i = 0; i < count; i++) {
        size_t prefix = below(20) ? style.prefix : below(style.prefix + 1);
        size_t size = prefix + below(style.spread + 1) + (i < style.giants ? below(giant) : 0);
        for (size_t at = prefix; at < size; at++)
            to[at] = letters[below(style.alphabet)];
        uint8_t *end = mr_put_decimal(to + size, below(1000000));
        input->records[i] = (struct mr_record){{to, size}, {to + size, (size_t)(end - to) - size}};
        to = end;
    }
    qsort(input->records, count, sizeof *input->records, compare);
    for (; swaps > 0 && count > 0; swaps--) {
        size_t a = below(count), b = below(2) ? below(count) : mr_min(a + below(9), count - 1);
        struct mr_record held = input->records[a];
        input->records[a] = input->records[b];
        input->records[b] = held;
    }
}

static void append(struct mr_buffer *text, struct mr_record record)
{
    struct mr_error err;
    CHECK_OK(mr_buffer_append(text, record.key.data, record.key.size, &err));
    CHECK_OK(mr_buffer_append(text, "\t", 1, &err));
    CHECK_OK(mr_buffer_append(text, record.value.data, record.value.size, &err));
    CHECK_OK(mr_buffer_append(text, "\n", 1, &err));
}

static const struct mr_record *peek_least(size_t count, struct input **least)
{
    const struct mr_record *best = NULL;
    for (struct input *input = inputs; input < inputs + count; input++) {
        if (input->next < input->count &&
            (!best || compare(&input->records[input->next], best) < 0)) {
            best = &input->records[input->next];
            *least = input;
        }
    }
    return best;
}

static struct mr_buffer merge_obviously(size_t count, const struct mr_merge_config *config)
{
    struct mr_buffer text = {0};
    struct input *least;
    for (size_t i = 0; i < count; i++)
        inputs[i].next = 0;
    const struct mr_record *next = peek_least(count, &least);
    for (uint64_t written = 0; next && !(config->has_limit && written == config->limit);
         written++) {
        struct mr_record record = *next;
        uint64_t repeats = 0;
        do {
            least->next++;
            repeats++;
            next = peek_least(count, &least);
        } while (next && config->repeats != MR_REPEATS_KEEP && compare(next, &record) == 0);
        uint8_t digits[20];
        if (config->repeats == MR_REPEATS_COUNT)
            record.value =
                (struct mr_slice){digits, (size_t)(mr_put_decimal(digits, repeats) - digits)};
        append(&text, record);
    }
    return text;
}

static int collect(void *context, unsigned worker, struct mr_error *err)
{
    struct mr_source *original = context;
    struct mr_source *source = worker == 0 ? original : original->ops->clone(original, err);
    CHECK(source);
    int result;
    struct mr_batch batch;
    for (uint64_t turn; (result = source->ops->claim(source, &turn, err)) > 0;) {
        CHECK(turn < MAX_TURNS);
        while (source->ops->read(source, &batch, err) > 0)
            for (size_t i = 0; i < batch.count; i++)
                append(&turns[turn], batch.records[i]);
    }
    if (worker > 0)
        mr_source_close(source);
    return result;
}

static int merge_and_compare(size_t count, const struct mr_merge_config *config,
                             struct mr_error *err)
{
    struct mr_buffer expected = merge_obviously(count, config);
    struct mr_merge_inputs list = {count, open_input, .close = close_input};
    struct mr_merge_shares shares = mr_merge_shares(config, &list);
    shares.chunk_bytes = shares.turn_bytes = (size_t)256 << below(8);
    struct mr_source *merge = mr_merge_open(&list, config, &shares, err);
    int result = merge ? mr_run_workers(shares.threads, collect, NULL, merge, err) : -1;
    mr_source_close(merge);

    size_t at = 0;
    for (struct mr_buffer *turn = turns; turn < turns + MAX_TURNS; turn++) {
        if (!turn->data)
            continue;
        CHECK(result < 0 ||
              (turn->size <= expected.size - at &&
               memcmp(turn->data, mr_buffer_slice(&expected).data + at, turn->size) == 0));
        at += turn->size;
        mr_buffer_free(turn);
    }
    CHECK(result < 0 || at == expected.size);
    mr_buffer_free(&expected);
    return result;
}

static bool is_sorted(const struct input *input)
{
    for (size_t i = 1; i < input->count; i++)
        if (compare(&input->records[i - 1], &input->records[i]) > 0)
            return false;
    return true;
}

static void run_round(void)
{
    order = (struct mr_order){.by_key = true, .descending = below(2)};
    struct mr_merge_config config = {
        .order = &order,
        .repeats = (enum mr_repeats)below(3),
        .unchecked = below(2),
        .batch_size = below(2) ? 2 + below(5) : 0,
        .memory_bytes = 64 * MR_MIB,
        .threads = 1 + (unsigned)below(4),
        .spill = {&(struct mr_temp_dirs){0}, .codec_chosen = true},
    };
    bool shuffled = config.unchecked || below(8) == 0;
    config.has_limit = (config.unchecked || !shuffled) && below(8) == 0;
    config.limit = below(2000);
    static const size_t prefixes[] = {0, 0, 5, 12, 70, 400};
    struct style style = {prefixes[below(MR_COUNT_OF(prefixes))], below(16), 1 + below(6),
                          below(8) == 0};
    size_t count = 1 + below(below(4) ? 6 : MAX_INPUTS);
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        make_input(&inputs[i], style, below(6) ? below(MAX_RECORDS / count) : below(2),
                   shuffled ? below(below(4) ? 4 : 500) : 0);
        sorted &= is_sorted(&inputs[i]);
    }

    struct mr_error err;
    if (sorted || config.unchecked)
        CHECK_OK(merge_and_compare(count, &config, &err));
    else
        CHECK(merge_and_compare(count, &config, &err) < 0 && err.kind == MR_ERR_DATA);
    for (size_t i = 0; i < count; i++)
        free(inputs[i].bytes);
}

int main(void)
{
    random_state = check_random();
    const char *rounds = getenv("MRKIT_ROUNDS");
    for (long left = rounds ? strtol(rounds, NULL, 10) : 300; left > 0; left--)
        run_round();
    return 0;
}
