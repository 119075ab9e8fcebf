/* mr-status - report on a running or finished job. */
#include "cli/tool.h"
#include "job/compose.h"
#include "job/summary.h"
#include "os/io.h"
#include "os/outfile.h"

struct args {
    bool json, html, counters;
    const char *task, *output;
};

static const struct mr_option options[] = {
    MR_OPT_FLAG(0, "json", struct args, json, "report as JSON"),
    MR_OPT_FLAG(0, "html", struct args, html, "report as a web page, with a timeline"),
    MR_OPT_FLAG(0, "counters", struct args, counters, "report only the counters"),
    MR_OPT_TEXT(0, "task", struct args, task, "TASK", "report one task's attempts and logs"),
    MR_OPT_TEXT('o', "output", struct args, output, "FILE", "write to FILE"),
    MR_OPT_END,
};

static const struct mr_command command = {
    .name = "mr-status",
    .usage = "DIR",
    .summary = "Report on a job, given its job directory or its output directory.",
    .options = options,
};

static int print(FILE *to, const struct mr_summary *summary, const struct args *args,
                 struct mr_error *err)
{
    if (args->html)
        return mr_summary_print_html(to, summary, err);
    if (args->task)
        return mr_summary_print_task(to, summary, args->task, err);
    if (args->json)
        mr_summary_print_json(to, summary);
    else if (args->counters)
        mr_summary_print_counters(to, summary);
    else
        mr_summary_print_text(to, summary);
    return 0;
}

static int deliver(const char *path, struct mr_slice text, struct mr_error *err)
{
    struct mr_temp_dirs temp = {0};
    struct mr_outfile *file = mr_outfile_open(path, &temp, err);
    if (file &&
        mr_write_all(mr_outfile_fd(file), text.data, text.size, mr_outfile_name(file), err) == 0)
        return mr_outfile_commit(file, false, err);
    mr_outfile_abort(file);
    return -1;
}

static int report(const struct mr_summary *summary, const struct args *args, struct mr_error *err)
{
    struct mr_buffer text = {0};
    FILE *page = mr_compose_open(&text, err);
    if (!page)
        return -1;
    int result = print(page, summary, args, err);
    if (mr_compose_close(page, err) < 0)
        result = -1;
    if (result == 0)
        result = deliver(args->output, mr_buffer_slice(&text), err);
    mr_buffer_free(&text);
    return result;
}

static int run(const struct mr_tool *tool, const struct args *args, struct mr_error *err)
{
    if (tool->operands.count != 1)
        return mr_fail(err, MR_ERR_USAGE, "name one job directory or output directory");
    if (args->json + args->html + args->counters + (args->task != NULL) > 1)
        return mr_fail(err, MR_ERR_USAGE, "choose one of --json, --html, --counters and --task");
    struct mr_summary summary;
    int result = mr_summary_load(tool->operands.items[0], &summary, err);
    if (result == 0)
        result = report(&summary, args, err);
    mr_summary_free(&summary);
    return result;
}

int main(int argc, char **argv)
{
    struct args args = {0};
    struct mr_error err;
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    if (run(tool, &args, &err) < 0)
        mr_die(tool, &err);
    return mr_tool_finish(tool);
}
