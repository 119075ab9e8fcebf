/* open_memstream would do, but glibc's drops what it has no memory for and reports no error. */
#include "job/compose.h"

#include <errno.h>

static ssize_t add_text(void *text, const char *bytes, size_t size)
{
    struct mr_error ignored; /* the stream remembers that it failed */
    return mr_buffer_append(text, bytes, size, &ignored) < 0 ? 0 : (ssize_t)size;
}

static int fail(struct mr_error *err)
{
    errno = ENOMEM;
    return mr_fail_errno(err, "cannot compose a text");
}

FILE *mr_compose_open(struct mr_buffer *text, struct mr_error *err)
{
    FILE *stream = fopencookie(text, "w", (cookie_io_functions_t){.write = add_text});
    if (!stream)
        fail(err);
    return stream;
}

int mr_compose_close(FILE *stream, struct mr_error *err)
{
    bool failed = ferror(stream);
    return fclose(stream) != 0 || failed ? fail(err) : 0;
}
