#include "cli/sorted_output.h"

#include <locale.h>

#include "key/explain.h"
#include "task/annotator.h"

static struct mr_sink *open_explained(const struct mr_sorted_output *config, struct mr_tool *tool,
                                      struct mr_error *err)
{
    if (mr_format_has_values(config->shape->format)) {
        mr_error_set(err, MR_ERR_USAGE, "--debug is for lines and tables, not records");
        return NULL;
    }
    if (config->debug->locale)
        setlocale(LC_CTYPE, "");
    struct mr_buffer advice = {0};
    int result = mr_order_advise(config->order, config->debug, &advice, err);
    for (char *rest = (char *)advice.data; result == 0 && *rest;)
        mr_warn(tool, "%s", strsep(&rest, "\n"));
    mr_buffer_free(&advice);
    if (result < 0)
        return NULL;

    static const struct mr_shape lines = {.format = MR_FORMAT_LINES};
    mr_formats_plan_output(config->formats, tool, &lines, true, config->resources,
                           config->memory_bytes);
    config->formats->output.zero_terminated = false;
    config->formats->output.shape.preamble = config->shape->preamble;
    return mr_annotator_open(config->order, mr_output_open(&config->formats->output, err), err);
}

struct mr_sink *mr_sorted_output_open(const struct mr_sorted_output *config, struct mr_tool *tool,
                                      struct mr_error *err)
{
    if (config->debug)
        return open_explained(config, tool, err);
    enum mr_format asked = config->formats->output.shape.format, given = config->shape->format;
    bool in_front = config->counted && !mr_format_has_values(asked ? asked : given);
    if (in_front && (asked ? asked : given) == MR_FORMAT_FIXED) {
        mr_error_set(err, MR_ERR_USAGE, "fixed-width records have no room for --count; give --to");
        return NULL;
    }
    if (config->counted && config->shape->partial) {
        mr_error_set(err, MR_ERR_USAGE,
                     "--count cannot count records that are already combined; use mr-reduce");
        return NULL;
    }
    bool unchanged = !config->counted || (in_front && !mr_format_has_values(given));
    struct mr_sink *output = mr_formats_open_output(config->formats, tool, config->shape, unchanged,
                                                    config->resources, config->memory_bytes, err);
    return in_front ? mr_annotator_open(NULL, output, err) : output;
}
