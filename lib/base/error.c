#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

MR_PRINTF(2, 0) static void append(struct mr_error *err, const char *format, va_list args)
{
    size_t used = strlen(err->message);
    vsnprintf(err->message + used, sizeof err->message - used, format, args);
}

void mr_error_set(struct mr_error *err, enum mr_error_kind kind, const char *format, ...)
{
    err->kind = kind;
    err->code = 0;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void mr_error_set_errno(struct mr_error *err, const char *format, ...)
{
    err->code = errno;
    err->kind = errno == EPIPE ? MR_ERR_CLOSED : MR_ERR_SYSTEM;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    mr_error_append(err, ": %s", strerror(err->code));
}

void mr_error_prepend(struct mr_error *err, const char *format, ...)
{
    struct mr_error old = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    mr_error_append(err, "%s", old.message);
}

void mr_error_append(struct mr_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(err, format, args);
    va_end(args);
}

struct mr_quoted mr_quote(const void *data, size_t size)
{
    static const char plain[] = "\t\n\r", escapes[] = "tnr";
    struct mr_quoted quoted = {"'"};
    const uint8_t *bytes = data;
    size_t used = 1, i = 0;
    for (; i < size && used + sizeof "\\xff...'" <= sizeof quoted.text; i++) {
        const char *known = memchr(plain, bytes[i], sizeof plain - 1);
        if (known)
            used += (size_t)sprintf(quoted.text + used, "\\%c", escapes[known - plain]);
        else if (bytes[i] < ' ' || bytes[i] == 0x7f)
            used += (size_t)sprintf(quoted.text + used, "\\x%02x", bytes[i]);
        else
            quoted.text[used++] = (char)bytes[i];
    }
    snprintf(quoted.text + used, sizeof quoted.text - used, "%s'", i < size ? "..." : "");
    return quoted;
}
