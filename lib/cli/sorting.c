#include "cli/sorting.h"

#include <inttypes.h>
#include <stdio.h>

#include "format/pump.h"
#include "merge/verifier.h"

static bool abbreviates(const char *text, const char *word)
{
    return *text && strncmp(text, word, strlen(text)) == 0;
}

static int parse_check(const struct mr_option *option, void *member, const char *value,
                       struct mr_error *err)
{
    enum mr_check *check = member, asked = (enum mr_check)option->tag;
    if (value && (abbreviates(value, "quiet") || abbreviates(value, "silent")))
        asked = MR_CHECK_QUIET;
    else if (value && !abbreviates(value, "diagnose-first"))
        return mr_fail(err, MR_ERR_USAGE, "%s is not diagnose-first, quiet or silent",
                       mr_quote(value, strlen(value)).text);
    if (*check && *check != asked)
        return mr_fail(err, MR_ERR_USAGE, "options '-cC' are incompatible");
    *check = asked;
    return 0;
}

static int parse_spill_codec(const struct mr_option *option, void *member, const char *value,
                             struct mr_error *err)
{
    (void)option;
    struct mr_spill_config *spill = member;
    spill->codec_chosen = true;
    return mr_codec_parse(value, &spill->codec, err);
}

/* Nobody sees the spilled bytes, so the program only says whether speed or size matters more. */
static int parse_program(const struct mr_option *option, void *member, const char *value,
                         struct mr_error *err)
{
    (void)option;
    struct mr_sorting_args *args =
        MR_CONTAINER_OF(member, struct mr_sorting_args, compress_program);
    if (args->compress_program && strcmp(args->compress_program, value) != 0)
        return mr_fail(err, MR_ERR_USAGE, "two different programs are given");
    args->compress_program = value;
    bool fastest = abbreviates("lz4", basename(value)) || abbreviates("lzop", basename(value));
    args->spill.codec = fastest ? MR_CODEC_LZ4 : MR_CODEC_ZSTD;
    args->spill.codec_chosen = true;
    return 0;
}

#define ARGS struct mr_sorting_args

const struct mr_option mr_sorting_options[] = {
    MR_OPT_FLAG('s', "stable", ARGS, stable, "keep lines with equal keys in their input order",
                .flags = MR_OPTION_GNU),
    MR_OPT_FLAG('u', "unique", ARGS, unique, "keep the first record of each key",
                .flags = MR_OPTION_GNU),
    MR_OPT_FLAG(0, "count", ARGS, count, "the same, with how many there were, as uniq -c does"),
    MR_OPT_COUNT(0, "limit", ARGS, limit, "N", "write only the first N records"),
    MR_OPT('c', "check", parse_check, ARGS, check, "HOW",
           "only check the order, and report the first disorder",
           .flags = MR_OPTION_GNU | MR_OPTION_OPTIONAL_VALUE, .tag = MR_CHECK_LOUD),
    MR_OPT('C', NULL, parse_check, ARGS, check, NULL, "the same, silently: --check=quiet",
           .tag = MR_CHECK_QUIET),
    MR_OPT_FLAG('m', "merge", ARGS, merge, "merge files that are already sorted",
                .flags = MR_OPTION_GNU),
    MR_OPT_COUNT(0, "batch-size", ARGS, batch_size, "N", "merge at most N files at once",
                 .flags = MR_OPTION_GNU, .tag = 2),
    MR_OPT_FLAG(0, "debug", ARGS, debug, "underline each line's keys, and warn of likely mistakes",
                .flags = MR_OPTION_GNU),
    MR_OPT(0, "compress-spill", parse_spill_codec, ARGS, spill, "CODEC",
           "compress temporary data: lz4, zstd, zlib or none"),
    MR_OPT(0, "compress-program", parse_program, ARGS, compress_program, "PROGRAM",
           "the same, with a built-in codec that stands for PROGRAM", .flags = MR_OPTION_GNU),
    MR_OPT_END,
};

int mr_sorting_validate(const struct mr_sorting_args *args, const struct mr_format_args *formats,
                        const struct mr_texts *files, struct mr_error *err)
{
    const char *mode = args->check == MR_CHECK_LOUD ? "-c" : args->check ? "-C" : "--debug";
    const char *rival = NULL;
    if (formats->output.path)
        rival = "-o";
    else if (args->count)
        rival = "--count";
    else if (formats->output.shape.format)
        rival = "--to";
    else if (args->check && args->debug)
        rival = "--debug";
    else if (args->check && args->limit != UINT64_MAX)
        rival = "--limit";
    if ((args->check || args->debug) && rival)
        return mr_fail(err, MR_ERR_USAGE, "options '%s' and '%s' are incompatible", mode, rival);
    if (args->check && files->count > 1)
        return mr_fail(err, MR_ERR_USAGE, "extra operand '%s' not allowed with %s", files->items[1],
                       mode);
    return 0;
}

int mr_sorting_check(const struct mr_sorting_args *args, const struct mr_tool *tool,
                     struct mr_source *input, const struct mr_order *order, char terminator,
                     const struct mr_resource_args *resource_args, struct mr_error *err)
{
    struct mr_resources resources = mr_resources_resolve(resource_args, input->size_bytes);
    mr_input_set_turn_bytes(input, mr_min(resources.memory_bytes / resources.threads / 16, MR_MIB));
    struct mr_disorder found = {0};
    struct mr_sink *verifier = mr_verifier_open(order, args->unique, &found, err);
    int status =
        verifier ? mr_pump(input, verifier, resources.threads, resources.memory_bytes, err) : -1;
    mr_sink_close(verifier);
    if (found.row > 0 && args->check == MR_CHECK_LOUD) {
        fprintf(stderr, "%s: %s:%" PRIu64 ": disorder: ", tool->name, tool->operands.items[0],
                found.row);
        fwrite(mr_buffer_slice(&found.key).data, 1, found.key.size, stderr);
        fputc(terminator, stderr);
    }
    mr_buffer_free(&found.key);
    if (found.row > 0)
        return MR_EXIT_DISORDER;
    return status < 0 ? -1 : mr_order_check_fields(order, err);
}
