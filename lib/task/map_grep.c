/* map_grep.c - grep:REGEX and grep.GROUP:REGEX, on PCRE2.
 *
 * A pattern applies to one line at a time. One that can neither match a newline nor look past one
 * finds the same matches in a stretch of many lines, which spares a call for each.
 */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "base/memory.h"
#include "base/units.h"
#include "task/map_kind.h"

#define JIT_STACK_START_BYTES (32 * MR_KIB)
#define JIT_STACK_LIMIT_BYTES (64 * MR_MIB)

struct grep {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    const PCRE2_SIZE *offsets;
    size_t group;
    bool jitted; /* systems that forbid writable code leave PCRE2 to interpret */
    bool by_stretch;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Errs on the side of false: anything not known to be harmless counts against the pattern. */
static bool stays_within_lines(const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        if (iscntrl((unsigned char)*at) || starts_with(at, "[^") || starts_with(at, "[:") ||
            starts_with(at, "(*") || starts_with(at, "\\b-"))
            return false;
        if (starts_with(at, "(?") && !starts_with(at, "(?:") && !starts_with(at, "(?i)"))
            return false;
        if (*at == '\\' && at[1] && !ispunct((unsigned char)*++at) && !strchr("dwbBSh ", *at))
            return false;
    }
    return true;
}

static int fail_pcre2(int code, enum mr_error_kind kind, struct mr_error *err)
{
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(code, message, sizeof message);
    return mr_fail(err, kind, "grep: %s", (const char *)message);
}

static int compile(struct grep *grep, const char *pattern, struct mr_error *err)
{
    uint32_t options = grep->by_stretch ? PCRE2_MULTILINE : 0;
    if (starts_with(pattern, "(*") && strstr(pattern, "(*UTF"))
        options |= PCRE2_MATCH_INVALID_UTF;
    int code;
    PCRE2_SIZE offset;
    grep->code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
    if (!grep->code) {
        fail_pcre2(code, MR_ERR_USAGE, err);
        mr_error_append(err, ", at offset %zu of %s", offset,
                        mr_quote(pattern, strlen(pattern)).text);
        return -1;
    }

    size_t jit_bytes = 0;
    grep->jitted = pcre2_jit_compile(grep->code, PCRE2_JIT_COMPLETE) == 0 &&
                   pcre2_pattern_info(grep->code, PCRE2_INFO_JITSIZE, &jit_bytes) == 0 && jit_bytes;
    grep->match = pcre2_match_data_create_from_pattern(grep->code, NULL);
    grep->context = pcre2_match_context_create(NULL);
    if (!grep->match || !grep->context)
        return mr_fail(err, MR_ERR_SYSTEM, "grep: out of memory");
    grep->offsets = pcre2_get_ovector_pointer(grep->match);
    return 0;
}

/* Reads the GROUP of "grep.GROUP:". */
static int choose_group(struct grep *grep, const char *spec, struct mr_error *err)
{
    const char *suffix = spec + strlen(mr_grep_mapper.name);
    if (*suffix != '.')
        return 0;
    char *name = mr_format(err, "%.*s", (int)strcspn(suffix + 1, ":"), suffix + 1);
    if (!name)
        return -1;
    uint64_t group;
    if (mr_parse_count(name, &group, err) < 0) {
        int number = pcre2_substring_number_from_name(grep->code, (PCRE2_SPTR)name);
        group = number < 0 ? UINT64_MAX : (uint64_t)number;
    }
    int status = 0;
    if (group >= pcre2_get_ovector_count(grep->match))
        status = mr_fail(err, MR_ERR_USAGE, "grep: the pattern has no group %s",
                         mr_quote(name, strlen(name)).text);
    grep->group = group;
    free(name);
    return status;
}

static void grep_close(void *state)
{
    struct grep *grep = state;
    pcre2_jit_stack_free(grep->stack);
    pcre2_match_context_free(grep->context);
    pcre2_match_data_free(grep->match);
    pcre2_code_free(grep->code);
    free(grep);
}

static void *grep_open(const char *pattern, const struct mr_mapper_config *config,
                       struct mr_error *err)
{
    struct grep *grep = mr_alloc(1, sizeof *grep, err);
    if (!grep)
        return NULL;
    grep->by_stretch = config->shape && config->shape->format == MR_FORMAT_LINES &&
                       !config->zero_terminated && stays_within_lines(pattern);
    if (compile(grep, pattern, err) == 0 && choose_group(grep, config->spec, err) == 0)
        return grep;
    grep_close(grep);
    return NULL;
}

/* Few patterns need more stack than PCRE2 starts with, so a larger one waits until then. */
static bool enlarge_stack(struct grep *grep)
{
    if (grep->stack)
        return false;
    grep->stack = pcre2_jit_stack_create(JIT_STACK_START_BYTES, JIT_STACK_LIMIT_BYTES, NULL);
    pcre2_jit_stack_assign(grep->context, NULL, grep->stack);
    return grep->stack;
}

static int emit_matches(struct grep *grep, struct mr_slice text, struct mr_emitter *out,
                        struct mr_error *err)
{
    const PCRE2_SIZE *chosen = grep->offsets + 2 * grep->group;
    for (size_t at = 0; at < text.size;) {
        int groups = (grep->jitted ? pcre2_jit_match : pcre2_match)(
            grep->code, text.data, text.size, at, PCRE2_NOTEMPTY, grep->match, grep->context);
        if (groups == PCRE2_ERROR_NOMATCH)
            return 0;
        if (groups == PCRE2_ERROR_JIT_STACKLIMIT && enlarge_stack(grep))
            continue;
        if (groups < 0) {
            fail_pcre2(groups, MR_ERR_DATA, err);
            mr_error_append(err, " in %s; simplify the pattern",
                            mr_quote(text.data + at, text.size - at).text);
            return -1;
        }
        at = mr_max(grep->offsets[1], at + 1);
        if (grep->group >= (size_t)groups || chosen[0] == PCRE2_UNSET || chosen[0] > chosen[1])
            continue;
        struct mr_slice key = {text.data + chosen[0], chosen[1] - chosen[0]};
        if (mr_emit(out, key, MR_ONE_SLICE, err) < 0)
            return -1;
    }
    return 0;
}

static int grep_map(void *state, const struct mr_batch *batch, struct mr_emitter *out,
                    struct mr_error *err)
{
    struct grep *grep = state;
    for (size_t i = 0; i < batch->count;) {
        struct mr_slice text =
            grep->by_stretch ? mr_batch_stretch(batch, &i) : batch->records[i++].key;
        if (emit_matches(grep, text, out, err) < 0)
            return -1;
    }
    return 0;
}

const struct mr_map_kind mr_grep_mapper = {
    "grep", "grep[.GROUP]:REGEX", MR_MAP_LINE, grep_open, grep_map, grep_close,
};
