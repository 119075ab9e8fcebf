#include "job/skip.h"

#include <inttypes.h>
#include <unistd.h>

#include "job/launch.h"
#include "job/watch.h"
#include "os/directory.h"

struct search {
    const struct mr_job *job;
    const struct mr_task *task;
    struct mr_skipping *found;
    unsigned probes;
    uint64_t records;   /* in the split */
    uint64_t next_good; /* the record after the last bad one */
};

static int keep_output(const struct search *search, const struct mr_launch *launch,
                       struct mr_error *err)
{
    const char *directory = search->job->directory;
    struct mr_path saved = mr_skipping_path(directory, search->task->id);
    if (mr_directory_make(mr_path("%s/_logs/skipped", directory).text, err) < 0)
        return -1;
    if (rename(mr_path("%s/output", launch->directory.text).text, saved.text) < 0)
        return mr_fail_errno(err, "cannot make %s", saved.text);
    return 0;
}

/* Returns whether the attempt succeeded, or -1. Saving all the input only counts it. */
static int probe(struct search *search, const char *records, bool save_input, struct mr_error *err)
{
    char label[32];
    (void)snprintf(label, sizeof label, "probe%u", ++search->probes);
    struct mr_launch launch = {
        .job = search->job, .task = search->task, .config = {label, records, save_input, false}};
    int result = mr_launch_start(&launch, err);
    while (result == 0 && launch.state == MR_STATE_RUNNING && !mr_watch_stopping()) {
        mr_watch_pause();
        result = mr_launch_poll(&launch, err);
    }
    bool succeeded = launch.state == MR_STATE_SUCCEEDED;
    if (succeeded && save_input && records)
        result = keep_output(search, &launch, err);
    else if (succeeded && save_input)
        search->records =
            (uint64_t)mr_counters_find(&launch.report.counters, NULL, "input_records");
    mr_launch_close(&launch);
    (void)unlink(mr_log_path(search->job->directory, search->task->id, label).text);
    if (mr_watch_stopping())
        return mr_fail(err, MR_ERR_CANCELLED, "interrupted");
    return result < 0 ? -1 : succeeded;
}

static int survives(struct search *search, uint64_t first, uint64_t last, struct mr_error *err)
{
    return probe(search, mr_path("%" PRIu64 "-%" PRIu64, first, last).text, false, err);
}

static int note_bad(struct search *search, uint64_t record, struct mr_error *err)
{
    struct mr_skipping *found = search->found;
    if (record > search->next_good &&
        mr_buffer_printf(&found->good, err, "%" PRIu64 "-%" PRIu64 ",", search->next_good,
                         record - 1) < 0)
        return -1;
    search->next_good = record + 1;
    return mr_buffer_printf(&found->bad, err, "%s%" PRIu64, found->bad_count++ ? "," : "", record);
}

static int narrow(struct search *search, uint64_t first, uint64_t last, struct mr_error *err)
{
    if (search->found->bad_count > search->job->skip_records)
        return 0;
    int good = survives(search, first, last, err);
    if (good == 0 && first == last) /* no record is lost to one failure by chance */
        good = survives(search, first, last, err);
    if (good != 0)
        return good < 0 ? -1 : 0;
    if (first == last)
        return note_bad(search, first, err);
    uint64_t middle = first + (last - first) / 2;
    return narrow(search, first, middle, err) < 0 ? -1 : narrow(search, middle + 1, last, err);
}

int mr_skipping_search(const struct mr_job *job, const struct mr_task *task,
                       struct mr_skipping *found, struct mr_error *err)
{
    struct search search = {.job = job, .task = task, .found = found, .next_good = 1};
    int result = probe(&search, NULL, true, err);
    if (result <= 0 || (int64_t)search.records <= 0)
        return result < 0 ? -1 : 0;
    /* A mapper that fails on no records at all is itself at fault. */
    result = survives(&search, search.records + 1, search.records + 1, err);
    if (result <= 0)
        return result;
    if (narrow(&search, 1, search.records, err) < 0)
        return -1;
    if (found->bad_count == 0 || found->bad_count > job->skip_records)
        return 0;
    if (mr_buffer_printf(&found->good, err, "%" PRIu64 "-", search.next_good) < 0)
        return -1;
    return probe(&search, (const char *)found->bad.data, true, err);
}

void mr_skipping_free(struct mr_skipping *found)
{
    mr_buffer_free(&found->bad);
    mr_buffer_free(&found->good);
}
