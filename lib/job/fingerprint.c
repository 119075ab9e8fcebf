#include "job/fingerprint.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "os/directory.h"

void mr_fingerprint_text(const char *text, uint64_t *hash)
{
    *hash = mr_hash(text, strlen(text), *hash);
}

void mr_fingerprint_number(uint64_t number, uint64_t *hash)
{
    *hash = mr_hash(&number, sizeof number, *hash);
}

static int add_entry(void *hash, const char *directory, const char *name, struct mr_error *err)
{
    return mr_fingerprint_file(mr_path("%s/%s", directory, name).text, hash, err);
}

int mr_fingerprint_file(const char *path, uint64_t *hash, struct mr_error *err)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return mr_fail_errno(err, "%s", path);
    mr_fingerprint_text(path, hash);
    if (S_ISDIR(status.st_mode))
        return mr_directory_visit(path, add_entry, hash, err);
    int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                       status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    *hash = mr_hash(facts, sizeof facts, *hash);
    return 0;
}

int mr_fingerprint_step(const struct mr_job *job, const struct mr_step *step, uint64_t *hash,
                        struct mr_error *err)
{
    mr_fingerprint_text(MR_VERSION, hash);
    mr_fingerprint_text(step->command, hash);
    mr_fingerprint_text(job->caller_directory, hash);
    for (const char *path = NULL; (path = mr_job_next(job, step, "uses", path));)
        if (mr_fingerprint_file(path, hash, err) < 0)
            return -1;
    if (step->user_code) {
        mr_fingerprint_number(job->isolate, hash);
        for (const char *entry = NULL; (entry = mr_job_next(job, NULL, "variable", entry));)
            mr_fingerprint_text(entry, hash);
    }
    return 0;
}
