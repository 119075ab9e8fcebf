/* The short parser and writer against the general ones, and codes and sums against plain integers.
 */
#include "check.h"
#include "task/decimal.h"

static struct mr_error err;

static void check_short_parser(struct mr_random *random)
{
    static const char alphabet[] = "00112233445566778899....--+ e/:\xb0\xff";
    uint8_t text[10 + MR_SLACK] = {0};
    size_t accepted = 0;
    for (int round = 0; round < 200000; round++) {
        for (size_t i = 0; i < 12; i++)
            text[i] = (uint8_t)alphabet[mr_random_below(random, sizeof alphabet)];
        struct mr_slice slice = {text, mr_random_below(random, 11)};
        int64_t coefficient;
        unsigned scale;
        struct mr_decimal number;
        if (!mr_decimal_parse_short(slice, &coefficient, &scale))
            continue;
        accepted++;
        CHECK_OK(mr_decimal_parse_any(slice, &number, &err));
        CHECK_THAT(number.coefficient == coefficient && number.scale == scale, "%s",
                   mr_quote(text, slice.size).text);
        uint8_t quick[MR_DECIMAL_TEXT_BYTES], general[MR_DECIMAL_TEXT_BYTES];
        CHECK(mr_slice_equal(
            (struct mr_slice){quick, (size_t)(mr_decimal_put(quick, number) - quick)},
            (struct mr_slice){general, (size_t)(mr_decimal_put_any(general, number) - general)}));
    }
    CHECK(accepted > 10000);
}

static struct mr_decimal random_number(struct mr_random *random)
{
    struct mr_decimal number = {0, (unsigned)mr_random_below(random, MR_DECIMAL_DIGITS + 1)};
    for (uint64_t digits = mr_random_below(random, MR_DECIMAL_DIGITS + 1); digits > 0; digits--)
        number.coefficient = number.coefficient * 10 + mr_random_below(random, 10);
    number.coefficient *= mr_random_below(random, 2) ? 1 : -1;
    return number;
}

static bool same(struct mr_decimal a, struct mr_decimal b)
{
    return a.coefficient == b.coefficient && a.scale == b.scale;
}

static void check_round_trips(struct mr_decimal number)
{
    uint8_t text[MR_DECIMAL_TEXT_BYTES + MR_SLACK] = {0};
    struct mr_slice slice = {text, (size_t)(mr_decimal_put(text, number) - text)};
    struct mr_decimal parsed;
    CHECK_OK(mr_decimal_parse(slice, &parsed, &err));
    CHECK(same(parsed, number));
    mr_decimal_encode(&number, text);
    CHECK(same(mr_decimal_decode(text, number.scale), number));
}

static void check_pair(struct mr_decimal a, struct mr_decimal b)
{
    uint8_t codes[2][MR_DECIMAL_CODE_BYTES];
    mr_decimal_encode(&a, codes[0]);
    mr_decimal_encode(&b, codes[1]);
    int order = memcmp(codes[0], codes[1], MR_DECIMAL_CODE_BYTES);
    CHECK(mr_decimal_beats(&a, &b, 1) == (order ? order > 0 : a.scale > b.scale));
    CHECK(mr_decimal_beats(&a, &b, -1) == (order ? order < 0 : a.scale > b.scale));

    struct mr_wide_sum wide = {0};
    struct mr_decimal total;
    mr_wide_sum_add(&wide, &a);
    mr_wide_sum_add(&wide, &b);
    int status = mr_wide_sum_take(&wide, &total, &err);
    if (mr_decimal_add(&a, &b))
        CHECK(status == 0 && same(total, a));
}

int main(void)
{
    struct mr_random random = check_random();
    check_short_parser(&random);
    for (int round = 0; round < 20000; round++) {
        struct mr_decimal number = random_number(&random);
        check_round_trips(number);
        check_pair(number, random_number(&random));
    }
    return 0;
}
