#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char size_prefixes[] = "KMGTPEZYRQ";

int mr_parse_count(const char *text, uint64_t *count, struct mr_error *err)
{
    char *end;
    errno = 0;
    *count = strtoumax(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end != '\0')
        return mr_fail(err, MR_ERR_USAGE, "%s is not a whole number",
                       mr_quote(text, strlen(text)).text);
    if (errno == ERANGE)
        return mr_fail(err, MR_ERR_USAGE, "%s is too large", text);
    return 0;
}

/* Returns 0 for an unknown suffix. */
static long double suffix_unit(const char *suffix, uint64_t bare_unit)
{
    if (*suffix == '\0')
        return (long double)bare_unit;
    if (strcasecmp(suffix, "b") == 0)
        return 1;
    const char *prefix = strchr(size_prefixes, toupper((unsigned char)*suffix++));
    if (!prefix || (*suffix && strcasecmp(suffix, "b") != 0 && strcasecmp(suffix, "ib") != 0))
        return 0;
    long double unit = 1024;
    for (; prefix > size_prefixes; prefix--)
        unit *= 1024;
    return unit;
}

int mr_parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes, struct mr_error *err)
{
    /* Not strtold, whose decimal point follows the locale. */
    long double digits = 0, scale = 1;
    const char *at = text;
    for (; isdigit((unsigned char)*at); at++)
        digits = digits * 10 + (*at - '0');
    if (at > text && *at == '.')
        for (at++; isdigit((unsigned char)*at); at++) {
            digits = digits * 10 + (*at - '0');
            scale *= 10;
        }
    long double unit = suffix_unit(at, bare_unit);
    if (at == text || unit == 0)
        return mr_fail(err, MR_ERR_USAGE, "%s is not a size such as 64K, 200M or 1.5G",
                       mr_quote(text, strlen(text)).text);
    long double size = digits / scale * unit;
    *bytes = size < 0x1p64L ? (uint64_t)size : UINT64_MAX;
    return 0;
}

struct mr_label mr_size_label(uint64_t bytes)
{
    struct mr_label label;
    if (bytes < 1024) {
        snprintf(label.text, sizeof label.text, "%" PRIu64 " B", bytes);
        return label;
    }
    const char *prefix = size_prefixes;
    double size = (double)bytes / 1024;
    for (; bytes >= MR_MIB; bytes /= 1024, prefix++)
        size /= 1024;
    snprintf(label.text, sizeof label.text, "%.1f %ciB", size, *prefix);
    return label;
}

struct mr_label mr_time_label(double seconds)
{
    struct mr_label label;
    unsigned whole = seconds < 1e9 ? (unsigned)(seconds + 0.5) : 1000000000U;
    if (whole >= 3600)
        snprintf(label.text, sizeof label.text, "%u:%02u:%02u", whole / 3600, whole / 60 % 60,
                 whole % 60);
    else
        snprintf(label.text, sizeof label.text, "%u:%02u", whole / 60, whole % 60);
    return label;
}

uint8_t *mr_put_decimal(uint8_t *to, uint64_t value)
{
    uint8_t *end = to + 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        end++;
    for (uint8_t *at = end; at > to; value /= 10)
        *--at = (uint8_t)('0' + value % 10);
    return end;
}
