#include "task/sampling.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <md5.h>
#include <pcre2.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "format/select.h"

struct sampler {
    struct mr_selector selector;
    struct mr_sampling rules;
    pcre2_code *regex;
    pcre2_match_data *match;
};

/* Hadoop reads the first eight bytes of the digest as a signed number. */
static bool md5_divides(struct mr_slice key, uint64_t divisor)
{
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5_CTX context;
    MD5Init(&context);
    MD5Update(&context, key.data, key.size);
    MD5Final(digest, &context);
    uint64_t bits = mr_load_be64(digest);
    return (bits >> 63 ? -bits : bits) % divisor == 0;
}

static int regex_failure(int code, enum mr_error_kind kind, struct mr_error *err)
{
    PCRE2_UCHAR text[256];
    pcre2_get_error_message(code, text, sizeof text);
    return mr_fail(err, kind, "--key-regex: %s", (const char *)text);
}

static int wants(struct mr_selector *selector, const struct mr_record *record, uint64_t number,
                 struct mr_error *err)
{
    const struct sampler *sampler = MR_CONTAINER_OF(selector, struct sampler, selector);
    if ((sampler->rules.every && (number - 1) % sampler->rules.every != 0) ||
        (sampler->rules.md5_divisor && !md5_divides(record->key, sampler->rules.md5_divisor)))
        return 0;
    if (!sampler->regex)
        return 1;
    int code =
        pcre2_match(sampler->regex, record->key.data, record->key.size, 0, 0, sampler->match, NULL);
    return code < PCRE2_ERROR_NOMATCH ? regex_failure(code, MR_ERR_DATA, err) : code >= 0;
}

static void free_sampler(struct mr_selector *selector)
{
    struct sampler *sampler = MR_CONTAINER_OF(selector, struct sampler, selector);
    pcre2_match_data_free(sampler->match);
    pcre2_code_free(sampler->regex);
    free(sampler);
}

/* Keys are matched as UTF-8, as Java does, and bytes that are not match nothing. */
static int compile(struct sampler *sampler, struct mr_error *err)
{
    int code;
    PCRE2_SIZE offset;
    sampler->regex =
        pcre2_compile((PCRE2_SPTR)sampler->rules.regex, PCRE2_ZERO_TERMINATED,
                      PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF,
                      &code, &offset, NULL);
    if (!sampler->regex)
        return regex_failure(code, MR_ERR_USAGE, err);
    pcre2_jit_compile(sampler->regex, PCRE2_JIT_COMPLETE);
    sampler->match = pcre2_match_data_create(1, NULL);
    return sampler->match ? 0 : regex_failure(PCRE2_ERROR_NOMEMORY, MR_ERR_SYSTEM, err);
}

struct mr_source *mr_sampling_open(struct mr_source *source, const struct mr_sampling *sampling,
                                   struct mr_error *err)
{
    if (!sampling->every && !sampling->md5_divisor && !sampling->regex)
        return source;
    struct sampler *sampler = mr_alloc(1, sizeof *sampler, err);
    if (!sampler)
        return mr_select_open(source, NULL, err);
    *sampler = (struct sampler){{wants, free_sampler}, *sampling, NULL, NULL};
    if (sampling->regex && compile(sampler, err) < 0) {
        free_sampler(&sampler->selector);
        return mr_select_open(source, NULL, err);
    }
    return mr_select_open(source, &sampler->selector, err);
}
