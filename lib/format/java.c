#include "format/java.h"

#include <ctype.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"

uint8_t *mr_java_put_long(uint8_t *to, int64_t value)
{
    *to = '-';
    return mr_put_decimal(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

bool mr_java_parse_long(struct mr_slice text, int64_t *value)
{
    bool negative = text.size > 0 && text.data[0] == '-';
    size_t at = negative || (text.size > 0 && text.data[0] == '+');
    if (at == text.size)
        return false;
    for (*value = 0; at < text.size; at++) {
        int digit = text.data[at] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, negative ? -digit : digit, value))
            return false;
    }
    return true;
}

/* The fewest digits that read back as `value`, which is finite and not negative. Returns the power
 * of ten of the first. */
static int shortest_digits(double value, bool single, char *digits)
{
    char text[40];
    bool tiny = value < (single ? FLT_MIN : DBL_MIN);
    int count = single ? FLT_DIG : DBL_DIG;
    for (count = tiny ? 2 : count;; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, value);
        if (count == DBL_DECIMAL_DIG || (single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    const char *exponent = strchr(text, 'e');
    digits[0] = text[0];
    memcpy(digits + 1, exponent - (count - 1), (size_t)count - 1);
    while (count > 1 && digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    return (int)strtol(exponent + 1, NULL, 10);
}

/* The same for a whole number below 2^63. Up to Java 18, on which Hadoop runs, that keeps every
 * digit down to the last power of ten within a quarter of the gap to the next real. */
static int whole_digits(double value, bool single, char *digits)
{
    int lost_bits =
        63 - __builtin_clzll((uint64_t)value) - (single ? FLT_MANT_DIG : DBL_MANT_DIG) - 1;
    uint64_t unit = 1;
    while (lost_bits > 0 && 10 * unit <= (uint64_t)1 << lost_bits)
        unit *= 10;
    uint64_t rounded = ((uint64_t)value + unit / 2) / unit * unit;
    int count = (int)(mr_put_decimal((uint8_t *)digits, rounded) - (uint8_t *)digits),
        power = count - 1;
    while (digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    return power;
}

uint8_t *mr_java_put_real(uint8_t *to, double value, bool single)
{
    if (isnan(value))
        return mr_java_put_text(to, "NaN");
    if (signbit(value))
        *to++ = '-';
    if (isinf(value))
        return mr_java_put_text(to, "Infinity");

    char digits[24];
    value = fabs(value);
    bool whole = value >= 1 && value < 0x1p63 && value == (double)(uint64_t)value;
    int power = (whole ? whole_digits : shortest_digits)(value, single, digits);
    bool plain = power >= -3 && power < 7;
    int before_point = plain ? power + 1 : 1;
    const char *digit = digits;
    if (before_point <= 0)
        *to++ = '0';
    for (int i = 0; i < before_point; i++)
        *to++ = *digit ? (uint8_t)*digit++ : '0';
    *to++ = '.';
    for (int i = before_point; i < 0; i++)
        *to++ = '0';
    to = mr_java_put_text(to, *digit ? digit : "0");
    return plain ? to : mr_java_put_long(mr_java_put_text(to, "E"), power);
}

bool mr_java_parse_real(struct mr_slice text, bool single, double *value)
{
    char copy[1200]; /* any double, written out in full */
    while (text.size > 0 && text.data[text.size - 1] <= ' ')
        text.size--;
    if (text.size == 0 || text.size >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, text.data, text.size) = '\0';
    locale_t posix = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!posix)
        return false;
    char *end;
    *value = single ? strtof_l(copy, &end, posix) : strtod_l(copy, &end, posix);
    freelocale(posix);
    size_t left = text.size - (size_t)(end - copy);
    return end > copy && (left == 0 || (left == 1 && *end && strchr("fFdD", *end)));
}

uint8_t *mr_java_put_hex(uint8_t *to, struct mr_slice bytes)
{
    static const uint8_t digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        *to++ = digits[bytes.data[i] >> 4];
        *to++ = digits[bytes.data[i] & 15];
        *to++ = ' ';
    }
    return to - (bytes.size > 0);
}

uint8_t *mr_java_parse_hex(uint8_t *to, struct mr_slice text)
{
    for (size_t at = 0; at < text.size; at += 2) {
        at += at > 0 && text.data[at] == ' ';
        if (at + 2 > text.size || !isxdigit(text.data[at]) || !isxdigit(text.data[at + 1]))
            return NULL;
        unsigned high = text.data[at], low = text.data[at + 1];
        *to++ = (uint8_t)(((high & 15) + 9 * (high >> 6)) << 4 | ((low & 15) + 9 * (low >> 6)));
    }
    return to;
}
