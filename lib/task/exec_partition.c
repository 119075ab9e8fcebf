/* Records wait in a backlog until the command has answered for them, which may be only once it has
 * read them all. So they come out exactly as they went in, whatever the framing.
 */
#include <inttypes.h>

#include "base/memory.h"
#include "record/fields.h"
#include "task/backlog.h"
#include "task/exec.h"

struct partitioner {
    struct mr_sink sink;
    struct mr_sink answers;
    struct mr_sink *command;
    const char *command_text;
    struct mr_user_config config;
    const char **settings;
    char *parts_setting;
    struct mr_backlog *backlog;
    struct mr_part_writer writer;
    uint32_t part_count;
    uint64_t asked;
    uint64_t answered;
};

static int parse_part(const struct partitioner *p, struct mr_slice line, uint64_t number,
                      uint32_t *part, struct mr_error *err)
{
    struct mr_slice digits = mr_field_trim(mr_row_without_cr(line));
    uint64_t value = digits.size > 0 ? 0 : UINT64_MAX;
    for (size_t i = 0; i < digits.size && value < p->part_count; i++) {
        unsigned digit = digits.data[i] - (unsigned)'0';
        value = digit <= 9 ? 10 * value + digit : UINT64_MAX;
    }
    *part = (uint32_t)value;
    if (value < p->part_count)
        return 0;
    return mr_fail(err, MR_ERR_USER_CODE,
                   "exec:%s: line %" PRIu64 " of its output is %s, not a part from 0 to %u",
                   p->command_text, number, mr_quote(line.data, line.size).text, p->part_count - 1);
}

static int refuse_count(const struct partitioner *p, const char *comparison, struct mr_error *err)
{
    return mr_fail(err, MR_ERR_USER_CODE,
                   "exec:%s: it wrote %s lines than the %" PRIu64 " records that it was given; a "
                   "partitioner writes one part number for each",
                   p->command_text, comparison, p->asked);
}

static int take_answers(struct mr_sink *sink, const struct mr_batch *lines, struct mr_error *err)
{
    struct partitioner *p = MR_CONTAINER_OF(sink, struct partitioner, answers);
    struct mr_record records[MR_BATCH_RECORDS];
    uint32_t parts[MR_BATCH_RECORDS];
    for (size_t i = 0; i < lines->count; i++)
        if (parse_part(p, lines->records[i].key, ++p->answered, &parts[i], err) < 0)
            return -1;
    for (size_t done = 0; done < lines->count;) {
        ssize_t count = mr_backlog_read(p->backlog, records, lines->count - done, err);
        if (count <= 0)
            return count < 0 ? -1 : refuse_count(p, "more", err);
        struct mr_batch batch = {.records = records, .count = (size_t)count};
        if (p->writer.write(p->writer.context, &batch, parts + done, err) < 0)
            return -1;
        done += batch.count;
    }
    mr_backlog_release(p->backlog);
    return 0;
}

static int ask(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct partitioner *p = (struct partitioner *)sink;
    p->asked += batch->count;
    if (mr_backlog_add(p->backlog, batch->records, batch->count, err) < 0)
        return -1;
    return mr_sink_write(p->command, batch, err);
}

static int finish(struct mr_sink *sink, struct mr_error *err)
{
    struct partitioner *p = (struct partitioner *)sink;
    if (mr_sink_finish(p->command, err) < 0)
        return -1;
    return p->answered < p->asked ? refuse_count(p, "fewer", err) : 0;
}

static void close_partitioner(struct mr_sink *sink)
{
    struct partitioner *p = (struct partitioner *)sink;
    mr_sink_close(p->command);
    mr_backlog_free(p->backlog);
    free(p->settings);
    free(p->parts_setting);
    free(p);
}

static int start(struct partitioner *p, struct mr_error *err)
{
    struct mr_user_config *config = &p->config;
    p->settings = mr_alloc(config->setting_count + 1, sizeof *p->settings, err);
    p->parts_setting = mr_format(err, "MRKIT_PARTS=%u", p->part_count);
    p->backlog = mr_backlog_new(config->memory_bytes, &config->spill, err);
    if (!p->settings || !p->parts_setting || !p->backlog)
        return -1;
    for (size_t i = 0; i < config->setting_count; i++)
        p->settings[i] = config->settings[i];
    p->settings[config->setting_count++] = p->parts_setting;
    config->settings = p->settings;
    config->output_framing = MR_FRAMING_KEY;
    p->command = mr_exec_open(p->command_text, config, &p->answers, err);
    return p->command ? 0 : -1;
}

struct mr_sink *mr_exec_partitioner_open(const char *command, const struct mr_user_config *config,
                                         uint32_t part_count, struct mr_part_writer writer,
                                         struct mr_error *err)
{
    static const struct mr_sink_ops ops = {
        .write = ask, .finish = finish, .close = close_partitioner};
    static const struct mr_sink_ops answer_ops = {.write = take_answers};
    struct partitioner *p = mr_alloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    *p = (struct partitioner){.sink = {&ops},
                              .answers = {&answer_ops},
                              .command_text = command,
                              .config = *config,
                              .writer = writer,
                              .part_count = part_count};
    if (start(p, err) == 0)
        return &p->sink;
    close_partitioner(&p->sink);
    return NULL;
}
