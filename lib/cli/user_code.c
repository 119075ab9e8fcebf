#include "cli/user_code.h"

#include <stdlib.h>

static int parse_both_framings(const struct mr_option *option, void *member, const char *value,
                               struct mr_error *err)
{
    struct mr_user_config *config = member;
    if (mr_option_choice(option, &config->input_framing, value, err) < 0)
        return -1;
    config->output_framing = config->input_framing;
    return 0;
}

static int parse_separator(const struct mr_option *option, void *member, const char *value,
                           struct mr_error *err)
{
    if (value[0] == '\0' || strchr(value, '\n'))
        return mr_fail(err, MR_ERR_USAGE, "a separator cannot be empty or hold a newline");
    return mr_option_text(option, member, strcmp(value, "\\t") == 0 ? "\t" : value, err);
}

static int parse_both_separators(const struct mr_option *option, void *member, const char *value,
                                 struct mr_error *err)
{
    struct mr_user_config *config = member;
    if (parse_separator(option, &config->input_separator, value, err) < 0)
        return -1;
    config->output_separator = config->input_separator;
    return 0;
}

static int parse_statuses(const struct mr_option *option, void *member, const char *value,
                          struct mr_error *err)
{
    bool *accepted = member;
    (void)option;
    if (strcmp(value, "any") == 0) {
        memset(accepted, true, UINT8_MAX + 1);
        return 0;
    }
    for (const char *item = value;;) {
        char *end;
        unsigned long status = strtoul(item, &end, 10);
        if (end == item || status > UINT8_MAX || (*end != ',' && *end != '\0'))
            return mr_fail(err, MR_ERR_USAGE, "%s is not a list of statuses from 0 to 255, or any",
                           mr_quote(value, strlen(value)).text);
        accepted[status] = true;
        if (*end == '\0')
            return 0;
        item = end + 1;
    }
}

#define FRAMINGS "text|key|value|raw"

const struct mr_option mr_user_options[] = {
    MR_OPT('D', "define", mr_option_pair, struct mr_user_args, settings, "NAME=VALUE",
           "pass a setting to the command or plugin"),
    MR_OPT(0, "accept-status", parse_statuses, struct mr_user_args, config.accepted_statuses,
           "LIST", "take these exit statuses (such as 1,3 or any) as success"),
    MR_OPT(0, "framing", parse_both_framings, struct mr_user_args, config, FRAMINGS,
           "how records pass to and from the command", .tag = MR_FRAMING_TEXT),
    MR_OPT(0, "input-framing", mr_option_choice, struct mr_user_args, config.input_framing,
           FRAMINGS, "the same, only for what the command reads", .tag = MR_FRAMING_TEXT),
    MR_OPT(0, "output-framing", mr_option_choice, struct mr_user_args, config.output_framing,
           FRAMINGS, "the same, only for what it writes", .tag = MR_FRAMING_TEXT),
    MR_OPT(0, "exec-separator", parse_both_separators, struct mr_user_args, config, "TEXT",
           "what stands between key and value in the command's lines (tab)"),
    MR_OPT(0, "input-separator", parse_separator, struct mr_user_args, config.input_separator,
           "TEXT", "the same, only for what the command reads"),
    MR_OPT(0, "output-separator", parse_separator, struct mr_user_args, config.output_separator,
           "TEXT", "the same, only for what it writes"),
    MR_OPT_COUNT(0, "key-fields", struct mr_user_args, config.key_fields, "N",
                 "the first N fields of a line that it writes are the key (1)", .tag = 1),
    MR_OPT_TEXT(0, "reporter-prefix", struct mr_user_args, config.reporter_prefix, "TEXT",
                "what starts its counter and status lines (reporter:)"),
    MR_OPT_FLAG(0, "hadoop-quirks", struct mr_user_args, config.hadoop,
                "treat the command exactly as Hadoop Streaming does"),
    MR_OPT_END,
};

struct mr_user_config mr_user_resolve(const struct mr_user_args *args)
{
    struct mr_user_config config = args->config;
    config.settings = args->settings.items;
    config.setting_count = args->settings.count;
    return config;
}
