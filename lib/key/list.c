#include "key/list.h"

#include <stdio.h>
#include <strings.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/window.h"
#include "record/fields.h"

#define MAX_FILE_BYTES (256 * MR_MIB)

struct slot {
    uint32_t at, size; /* of the key in the text; the size is 0 in a free slot */
    uint32_t place;
};

struct mr_key_list {
    struct mr_buffer text;
    struct slot *slots;
    size_t mask;
    uint32_t count;
    unsigned place_bytes;
    uint64_t digest;
};

static bool same_but_for_case(struct mr_slice a, struct mr_slice b)
{
    return a.size == b.size && strncasecmp((const char *)a.data, (const char *)b.data, a.size) == 0;
}

/* The key's slot, or the free one where it would go. The hash is blind to letter case. */
static struct slot *find(const struct mr_key_list *list, struct mr_slice key, bool any_case)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < key.size; at += 8) {
        hash ^= mr_window(key.data + at, key.size - at) | 0x2020202020202020U;
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    }
    for (size_t i = hash >> 32;; i++) {
        struct slot *slot = &list->slots[i & list->mask];
        struct mr_slice held = {list->text.data + slot->at, slot->size};
        if (slot->size == 0 || (any_case ? same_but_for_case : mr_slice_equal)(held, key))
            return slot;
    }
}

static int read_file(const char *path, struct mr_buffer *text, struct mr_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return mr_fail_errno(err, "%s: cannot open the key order", path);
    int result = 0;
    while (!feof(file) && (result = mr_buffer_reserve(text, 64 * MR_KIB, err)) == 0) {
        text->size += fread(text->data + text->size, 1, 64 * MR_KIB, file);
        if (ferror(file))
            result = mr_fail_errno(err, "%s: cannot read the key order", path);
        else if (text->size > MAX_FILE_BYTES)
            result = mr_fail(err, MR_ERR_USAGE, "%s: a key order may be at most 256 MiB", path);
        if (result < 0)
            break;
    }
    fclose(file);
    return result;
}

static void add_line(struct mr_key_list *list, struct mr_slice line)
{
    line = mr_field_trim(mr_row_without_cr(line));
    const uint8_t *tab = memchr(line.data, '\t', line.size);
    struct mr_slice key =
        mr_field_trim((struct mr_slice){line.data, tab ? (size_t)(tab - line.data) : line.size});
    struct slot *slot = find(list, key, false);
    if (key.size == 0 || slot->size > 0)
        return;
    *slot =
        (struct slot){(uint32_t)(key.data - list->text.data), (uint32_t)key.size, list->count++};
    list->digest = mr_hash(key.data, key.size, list->digest);
}

static int index_lines(struct mr_key_list *list, const char *path, struct mr_error *err)
{
    struct mr_slice rest = mr_buffer_slice(&list->text);
    if (rest.size >= 2 && (mr_load_le16(rest.data) == 0xfeff || mr_load_be16(rest.data) == 0xfeff))
        return mr_fail(err, MR_ERR_USAGE, "%s: the key order is UTF-16; save it as UTF-8", path);
    if (rest.size >= 3 && memcmp(rest.data, "\xef\xbb\xbf", 3) == 0)
        rest = mr_slice_from(rest, 3);

    size_t lines = 1, capacity = 16;
    for (size_t i = 1; i < rest.size; i++)
        lines += rest.data[i] == '\n' && rest.data[i - 1] != '\n';
    while (capacity < 2 * lines)
        capacity *= 2;
    list->mask = capacity - 1;
    list->slots = mr_alloc(capacity, sizeof *list->slots, err);
    if (!list->slots)
        return -1;

    while (rest.size > 0) {
        const uint8_t *end = memchr(rest.data, '\n', rest.size);
        size_t size = end ? (size_t)(end - rest.data) : rest.size;
        add_line(list, (struct mr_slice){rest.data, size});
        rest = mr_slice_from(rest, size + (end != NULL));
    }
    list->place_bytes = list->count <= UINT8_MAX ? 1 : list->count <= UINT16_MAX ? 2 : 4;
    return list->count > 0 ? 0 : mr_fail(err, MR_ERR_USAGE, "%s: the key order is empty", path);
}

struct mr_key_list *mr_key_list_read(const char *path, struct mr_error *err)
{
    struct mr_key_list *list = mr_alloc(1, sizeof *list, err);
    if (list && (read_file(path, &list->text, err) < 0 || index_lines(list, path, err) < 0)) {
        mr_key_list_free(list);
        return NULL;
    }
    return list;
}

void mr_key_list_free(struct mr_key_list *list)
{
    if (!list)
        return;
    mr_buffer_free(&list->text);
    free(list->slots);
    free(list);
}

uint64_t mr_key_list_digest(const struct mr_key_list *list)
{
    return list->digest;
}

bool mr_key_list_put(const struct mr_key_list *list, struct mr_slice key, bool any_case,
                     uint8_t **to)
{
    const struct slot *slot = find(list, mr_field_trim(key), any_case);
    uint32_t place = slot->size > 0 ? slot->place : list->count;
    mr_store_be32(*to, place << (32 - 8 * list->place_bytes));
    *to += list->place_bytes;
    return slot->size > 0;
}
