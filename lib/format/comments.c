#include "format/comments.h"

#include <inttypes.h>

#include "base/memory.h"

struct mr_comment_run {
    struct mr_comment_run *earlier;
    uint64_t turn;
    struct mr_buffer text;
};

static int collect(struct mr_comments *comments, uint64_t turn, struct mr_slice line,
                   uint8_t terminator, struct mr_error *err)
{
    struct mr_comment_run **link = &comments->latest;
    while (*link && (*link)->turn > turn)
        link = &(*link)->earlier;
    if (!*link || (*link)->turn != turn) {
        struct mr_comment_run *run = mr_alloc(1, sizeof *run, err);
        if (!run)
            return -1;
        *run = (struct mr_comment_run){*link, turn, {0}};
        *link = run;
    }
    if (mr_buffer_append(&(*link)->text, line.data, line.size, err) < 0)
        return -1;
    return mr_buffer_append(&(*link)->text, &terminator, 1, err);
}

ssize_t mr_comments_take(struct mr_comments *comments, struct mr_turn *turn, uint64_t turn_number,
                         size_t count, struct mr_error *err)
{
    const struct mr_input_config *config = turn->file->config;
    struct mr_slice prefix = mr_slice_of_text(config->comment_prefix);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct mr_record record = turn->records[i];
        if (record.key.size < prefix.size || *record.key.data != *prefix.data ||
            memcmp(record.key.data, prefix.data, prefix.size) != 0) {
            turn->starts[kept] = turn->starts[i];
            turn->records[kept++] = record;
        } else if (turn->file->dialect.quoted && memchr(record.key.data, '\n', record.key.size)) {
            return mr_fail(err, MR_ERR_DATA,
                           "%s:%" PRIu64 ": a comment opens a quote that takes in the rows below "
                           "it; close the quote, or move the comment above the first row",
                           turn->file->name, turn->file->ops->row(turn, i));
        } else if (config->late_comments == MR_COMMENTS_COLLECT) {
            if (record.value.size > 0) /* kv, cut at a tab */
                record.key.size = (size_t)(record.value.data - record.key.data) + record.value.size;
            pthread_mutex_lock(&comments->lock);
            int result = collect(comments, turn_number, record.key, turn->file->terminator, err);
            pthread_mutex_unlock(&comments->lock);
            if (result < 0)
                return -1;
        }
    }
    return (ssize_t)kept;
}

/* `line` includes its terminator. */
static bool has_line(struct mr_slice text, struct mr_slice line)
{
    for (const uint8_t *at = text.data, *end = at + text.size; at && at < end; at++) {
        if (!(at = memmem(at, (size_t)(end - at), line.data, line.size)))
            break;
        if (at == text.data || at[-1] == line.data[line.size - 1])
            return true;
    }
    return false;
}

int mr_comments_take_top(struct mr_comments *comments, const struct mr_file *file,
                         const struct mr_file *first, uint64_t turn_number, struct mr_error *err)
{
    struct mr_slice rest = mr_buffer_slice(&file->passed_preamble);
    struct mr_slice prefix = mr_slice_of_text(file->config->comment_prefix);
    int result = 0;
    pthread_mutex_lock(&comments->lock);
    for (const uint8_t *end;
         result == 0 && (end = memchr(rest.data, file->terminator, rest.size));) {
        struct mr_slice line = {rest.data, (size_t)(end + 1 - rest.data)};
        rest = mr_slice_from(rest, line.size);
        if (line.size <= prefix.size || memcmp(line.data, prefix.data, prefix.size) != 0 ||
            has_line(first->shape.preamble, line) ||
            has_line(mr_buffer_slice(&comments->tops), line))
            continue;
        if ((result = mr_buffer_append(&comments->tops, line.data, line.size, err)) == 0)
            result = collect(comments, turn_number, (struct mr_slice){line.data, line.size - 1},
                             file->terminator, err);
    }
    pthread_mutex_unlock(&comments->lock);
    return result;
}

int mr_comments_join(struct mr_comments *comments, struct mr_buffer *to, struct mr_error *err)
{
    size_t size = 0;
    for (const struct mr_comment_run *run = comments->latest; run; run = run->earlier)
        size += run->text.size;
    if (mr_buffer_reserve(to, size, err) < 0)
        return -1;
    to->size += size;
    uint8_t *at = to->data + to->size;
    for (const struct mr_comment_run *run = comments->latest; run; run = run->earlier)
        memcpy(at -= run->text.size, run->text.data, run->text.size);
    return 0;
}

void mr_comments_free(struct mr_comments *comments)
{
    mr_buffer_free(&comments->tops);
    while (comments->latest) {
        struct mr_comment_run *run = comments->latest;
        comments->latest = run->earlier;
        mr_buffer_free(&run->text);
        free(run);
    }
}
