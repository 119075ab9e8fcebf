/* Key specs and encodings. The input is two values of -k and two keys, a line each. */
#include "base/buffer.h"
#include "fuzz.h"
#include "key/keyspec.h"

enum { LINES = 4 };

/* Fills the slack with `filler`, on which no code may depend. */
static bool encode(const struct mr_order *order, struct mr_slice key, uint8_t filler,
                   struct mr_buffer *code)
{
    struct mr_error err;
    uint8_t *copy = malloc(key.size + MR_SLACK);
    struct mr_encoder *encoder = mr_encoder_new(order, &err);
    REQUIRE(copy && encoder);
    memset(mempcpy(copy, key.data, key.size), filler, MR_SLACK);
    struct mr_record record = {{copy, key.size}, MR_EMPTY_SLICE};
    struct mr_slice made;
    bool taken =
        mr_encode(encoder, &(struct mr_batch){&record, 1, .origin = NULL}, &made, &err) == 0;
    REQUIRE(mr_buffer_assign(code, taken ? made : MR_EMPTY_SLICE, &err) == 0);
    mr_encoder_free(encoder);
    free(copy);
    return taken;
}

static void check_codes(const struct mr_order *order, const struct mr_slice keys[2])
{
    struct mr_buffer codes[2] = {0}, again = {0};
    bool taken = true;
    for (size_t i = 0; i < 2; i++) {
        taken &= encode(order, keys[i], '7', &codes[i]);
        encode(order, keys[i], ' ', &again);
        REQUIRE(mr_slice_compare(mr_buffer_slice(&codes[i]), mr_buffer_slice(&again)) == 0);
    }
    bool is_prefix = codes[0].size != codes[1].size &&
                     !memcmp(codes[0].data, codes[1].data, mr_min(codes[0].size, codes[1].size));
    REQUIRE(!taken || !is_prefix);
    mr_buffer_free(&codes[0]);
    mr_buffer_free(&codes[1]);
    mr_buffer_free(&again);
}

static void check_order(const struct mr_keyspec *spec, enum mr_format format,
                        const struct mr_slice keys[2])
{
    struct mr_error err;
    struct mr_shape shape = {.format = format};
    struct mr_order *order = mr_order_new(spec, &shape, MR_FOR_SORTING, &err);
    if (!order)
        return;
    struct mr_order *parsed = mr_order_parse(mr_order_describe(order), spec, MR_FOR_SORTING, &err);
    REQUIRE(parsed && strcmp(mr_order_describe(parsed), mr_order_describe(order)) == 0);
    if (order->coded)
        check_codes(order, keys);
    mr_order_free(parsed);
    mr_order_free(order);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mr_slice lines[LINES], rest = {data, size};
    for (size_t i = 0; i < LINES; i++) {
        const uint8_t *end = memchr(rest.data, '\n', rest.size);
        if (!end)
            return 0;
        lines[i] = (struct mr_slice){rest.data, (size_t)(end - rest.data)};
        rest = (struct mr_slice){end + 1, rest.size - lines[i].size - 1};
    }
    char *first = strndup((const char *)lines[0].data, lines[0].size);
    char *second = strndup((const char *)lines[1].data, lines[1].size);
    REQUIRE(first && second);

    struct mr_keyspec spec = {.keys = (const char *[]){first, second},
                              .key_count = *second ? 2 : 1};
    check_order(&spec, MR_FORMAT_LINES, lines + 2);
    check_order(&spec, MR_FORMAT_REC, lines + 2);
    spec.has_separator = true;
    spec.separator = ',';
    check_order(&spec, MR_FORMAT_LINES, lines + 2);

    /* A stream's header can hold any text as its order. */
    struct mr_error err;
    mr_order_free(mr_order_parse(first, &(struct mr_keyspec){0}, MR_FOR_SORTING, &err));
    free(first);
    free(second);
    return 0;
}
