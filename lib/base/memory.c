#include "base/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/slice.h"
#include "base/units.h"

#define HUGE_PAGE_BYTES (2 * MR_MIB)

const uint8_t mr_no_bytes[MR_SLACK];

static void *checked(void *memory, size_t size, struct mr_error *err)
{
    if (!memory) {
        mr_error_set(err, MR_ERR_SYSTEM, "out of memory: cannot allocate %s",
                     mr_size_label(size).text);
        err->code = ENOMEM;
    }
    return memory;
}

void *mr_alloc(size_t count, size_t size, struct mr_error *err)
{
    return checked(calloc(mr_max(count, 1), size), count * size, err);
}

void *mr_realloc(void *array, size_t count, size_t size, struct mr_error *err)
{
    return checked(reallocarray(array, mr_max(count, 1), size), count * size, err);
}

char *mr_format(struct mr_error *err, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&text, format, args);
    va_end(args);
    return checked(size < 0 ? NULL : text, strlen(format), err);
}

void *mr_pages_map(size_t size, struct mr_error *err)
{
    /* Older kernels do not align a mapping to huge pages, so map extra and trim it. */
    size_t extra = size >= 2 * HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
    size_t mapped = mr_round_up(size, extra ? extra : 1) + extra;
    uint8_t *pages = mmap(NULL, mapped, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return checked(NULL, size, err);
    if (extra) {
        size_t head = mr_round_up((uintptr_t)pages, extra) - (uintptr_t)pages;
        if (head > 0)
            munmap(pages, head);
        pages += head;
        munmap(pages + mapped - extra, extra - head);
        madvise(pages, size, MADV_HUGEPAGE);
    }
    return pages;
}

void mr_pages_unmap(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size >= 2 * HUGE_PAGE_BYTES ? mr_round_up(size, HUGE_PAGE_BYTES) : size);
}

void mr_pages_populate(void *pages, size_t size)
{
#ifdef MADV_POPULATE_WRITE
    (void)madvise(pages, size, MADV_POPULATE_WRITE);
#endif
}

void mr_heap_keep_below(size_t size)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, (int)size);
    mallopt(M_TRIM_THRESHOLD, (int)(4 * size));
    mallopt(M_ARENA_MAX, 1); /* or each thread reserves address space */
#endif
}
