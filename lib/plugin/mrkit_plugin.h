/* mrkit_plugin.h - C code that runs inside the mrkit tools. The manual is mrkit_plugin(3).
 *
 *     static int map(struct mrkit_task *task, struct mrkit_bytes key, struct mrkit_bytes value)
 *     {
 *         return task->emit(task, value.data, value.size, key.data, key.size);
 *     }
 *     const struct mrkit_plugin mrkit_plugin = {MRKIT_PLUGIN_HEAD, .map = map};
 *
 * Build with `cc -O2 -shared -fPIC`; there is nothing to link with. Members are only ever added at
 * the ends of the structs, so a plugin goes on working with later releases.
 */
#ifndef MRKIT_PLUGIN_H
#define MRKIT_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MRKIT_PLUGIN_VERSION 1

/* Any bytes, with no NUL after them. They belong to the tool. */
struct mrkit_bytes {
    const char *data;
    size_t size;
};

enum mrkit_role { MRKIT_MAP, MRKIT_COMBINE, MRKIT_REDUCE, MRKIT_PARTITION, MRKIT_ENCODE_KEY };

/* One instance of a plugin, and what the tool does for it. A call that returns int gives 0, or -1
 * once the task has failed; the plugin should then return. */
struct mrkit_task {
    uint32_t size; /* of this struct in the tool */
    enum mrkit_role role;
    void *state; /* the plugin's own; NULL at first */

    /* Passes a record on. The bytes may be reused as soon as it returns. */
    int (*emit)(struct mrkit_task *task, const void *key, size_t key_size, const void *value,
                size_t value_size);
    /* In combine and reduce: gives the group's next value, valid until the next call, and returns
     * 1; or returns 0 when there is none. */
    int (*next_value)(struct mrkit_task *task, struct mrkit_bytes *value);
    /* The key that came with the latest value: in a secondary sort, keys differ within a group. */
    struct mrkit_bytes (*current_key)(struct mrkit_task *task);
    /* In encode_key: adds bytes to the key's code. */
    int (*append_code)(struct mrkit_task *task, const void *bytes, size_t size);

    int (*count)(struct mrkit_task *task, const char *group, const char *name, int64_t amount);
    void (*status)(struct mrkit_task *task, const char *text);
    /* The value of -D NAME=VALUE, or NULL. */
    const char *(*setting)(struct mrkit_task *task, const char *name);
    /* The file that the record being mapped is from, or NULL. */
    const char *(*input_file)(struct mrkit_task *task);
    /* Fails the task with a message in the manner of printf. Returns -1. */
    int (*fail)(struct mrkit_task *task, const char *format, ...)
#ifdef __GNUC__
        __attribute__((format(printf, 2, 3)))
#endif
        ;
};

/* Instances share nothing that changes, so several may map at once, on different threads. */
#define MRKIT_THREAD_SAFE 1U

/* Any function may be NULL. Each returns 0, or anything else to fail the task. The bytes that it
 * is given are valid until it returns. */
struct mrkit_plugin {
    uint32_t version;
    uint32_t size;
    uint32_t flags;

    int (*setup)(struct mrkit_task *task);
    /* A line or table row is a key with an empty value. */
    int (*map)(struct mrkit_task *task, struct mrkit_bytes key, struct mrkit_bytes value);
    /* May run any number of times on some of a key's values, its own output among them. */
    int (*combine)(struct mrkit_task *task, struct mrkit_bytes key);
    /* Once for each group. Values that it does not ask for are passed over. */
    int (*reduce)(struct mrkit_task *task, struct mrkit_bytes key);
    /* Sets *part to a number below part_count. */
    int (*partition)(struct mrkit_task *task, struct mrkit_bytes key, struct mrkit_bytes value,
                     uint32_t part_count, uint32_t *part);
    /* Keys are sorted as their codes compare, byte by byte. Several instances may run at once. */
    int (*encode_key)(struct mrkit_task *task, struct mrkit_bytes key);
    /* Runs last if setup succeeded, even after a failure. It may still emit. */
    int (*cleanup)(struct mrkit_task *task);
};

#define MRKIT_PLUGIN_HEAD .version = MRKIT_PLUGIN_VERSION, .size = sizeof(struct mrkit_plugin)

/* The one symbol that a plugin defines. */
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
extern const struct mrkit_plugin mrkit_plugin;

#ifdef __cplusplus
}
#endif

#endif
