#include "format/descriptor.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/units.h"
#include "format/formats.h"
#include "stream/stream.h"

enum { QUOTED = 1, DECIMAL_COMMA = 2, CRLF = 4, SPACED = 8, POINT_IN_DOUBT = 16 };

static int append_escaped(struct mr_buffer *line, struct mr_slice text, struct mr_error *err)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        bool plain = byte < 0x80 && (isalnum(byte) || (byte && strchr("/._-+,", byte)));
        if ((plain ? mr_buffer_append(line, &byte, 1, err)
                   : mr_buffer_printf(line, err, "%%%02X", byte)) < 0)
            return -1;
    }
    return 0;
}

int mr_descriptor_append(struct mr_buffer *line, const struct mr_descriptor *piece,
                         struct mr_error *err)
{
    if (mr_buffer_printf(line, err, "%spath=", line->size ? "\t" : MR_DESCRIPTOR_MAGIC) < 0 ||
        append_escaped(line, mr_slice_of_text(piece->path), err) < 0 ||
        mr_buffer_printf(line, err, " size=%" PRIu64, piece->file_bytes) < 0)
        return -1;
    if (piece->whole)
        return 0;
    if (mr_buffer_printf(line, err, " offset=%" PRIu64 " length=%" PRIu64 " format=%s",
                         piece->offset, piece->length, mr_format_name(piece->format)) < 0 ||
        (piece->fixed_bytes && mr_buffer_printf(line, err, ":%zu", piece->fixed_bytes) < 0) ||
        (piece->zero_terminated && mr_buffer_printf(line, err, " zero=1") < 0) ||
        (piece->rows && mr_buffer_printf(line, err, " rows=%" PRIu64, piece->rows) < 0))
        return -1;
    if (!piece->has_table)
        return 0;
    const struct mr_dialect *dialect = &piece->dialect;
    int flags = dialect->quoted * QUOTED | dialect->decimal_comma * DECIMAL_COMMA |
                dialect->crlf * CRLF | dialect->spaced * SPACED |
                dialect->point_in_doubt * POINT_IN_DOUBT;
    if (mr_buffer_printf(line, err, " separator=%d dialect=%d header=", dialect->separator, flags) <
        0)
        return -1;
    return append_escaped(line, mr_buffer_slice(&piece->header), err);
}

static int unescape(const char *text, struct mr_buffer *to, struct mr_error *err)
{
    to->size = 0;
    if (mr_buffer_reserve(to, strlen(text), err) < 0)
        return -1;
    while (*text) {
        if (*text != '%') {
            to->data[to->size++] = (uint8_t)*text++;
        } else if (isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            to->data[to->size++] = (uint8_t)strtoul((char[]){text[1], text[2], 0}, NULL, 16);
            text += 3;
        } else {
            return mr_fail(err, MR_ERR_DATA, "a %% has no two digits");
        }
    }
    to->data[to->size] = 0;
    return 0;
}

static int parse_number(struct mr_descriptor *piece, const char *name, uint64_t number,
                        struct mr_error *err)
{
    if (strcmp(name, "size") == 0) {
        piece->file_bytes = number;
    } else if (strcmp(name, "offset") == 0) {
        piece->offset = number;
    } else if (strcmp(name, "length") == 0) {
        piece->length = number;
    } else if (strcmp(name, "rows") == 0) {
        piece->rows = number;
    } else if (strcmp(name, "zero") == 0) {
        piece->zero_terminated = number != 0;
    } else if (strcmp(name, "separator") == 0) {
        piece->dialect.separator = (uint8_t)number;
    } else if (strcmp(name, "dialect") == 0) {
        piece->has_table = true;
        piece->dialect.spaced = number & SPACED;
        piece->dialect.point_in_doubt = number & POINT_IN_DOUBT;
        piece->dialect.quoted = number & QUOTED;
        piece->dialect.decimal_comma = number & DECIMAL_COMMA;
        piece->dialect.crlf = number & CRLF;
    } else {
        return mr_fail(err, MR_ERR_DATA, "unknown field %s", mr_quote(name, strlen(name)).text);
    }
    return 0;
}

static int parse_piece(struct mr_descriptor *piece, char *text, struct mr_error *err)
{
    for (char *value; (value = strsep(&text, " "));) {
        const char *name = strsep(&value, "=");
        struct mr_buffer path = {0};
        uint64_t number;
        int result;
        if (!value) {
            result = mr_fail(err, MR_ERR_DATA, "a field has no '='");
        } else if (strcmp(name, "path") == 0) {
            free(piece->path);
            piece->path = unescape(value, &path, err) < 0 ? NULL : mr_format(err, "%s", path.data);
            result = piece->path ? 0 : -1;
            mr_buffer_free(&path);
        } else if (strcmp(name, "header") == 0) {
            result = unescape(value, &piece->header, err);
        } else if (strcmp(name, "format") == 0) {
            result = mr_format_parse(value, &piece->format, &piece->fixed_bytes, err);
        } else if ((result = mr_parse_count(value, &number, err)) == 0) {
            result = parse_number(piece, name, number, err);
        }
        if (result < 0)
            return -1;
    }
    piece->whole = piece->format == MR_FORMAT_UNSET;
    if (piece->whole)
        piece->length = piece->file_bytes;
    if (!piece->path || piece->offset > piece->file_bytes ||
        piece->length > piece->file_bytes - piece->offset)
        return mr_fail(err, MR_ERR_DATA, "it names no file, or a range outside it");
    return 0;
}

struct mr_descriptor *mr_descriptors_add(struct mr_descriptors *pieces, struct mr_error *err)
{
    struct mr_descriptor *items =
        mr_array_grow(pieces->items, pieces->count, &pieces->capacity, sizeof *items, err);
    if (!items)
        return NULL;
    pieces->items = items;
    items[pieces->count] = (struct mr_descriptor){0};
    return &pieces->items[pieces->count++];
}

static int parse_line(struct mr_descriptors *pieces, char *line, struct mr_error *err)
{
    if (strncmp(line, MR_DESCRIPTOR_MAGIC, strlen(MR_DESCRIPTOR_MAGIC)) != 0)
        return mr_fail(err, MR_ERR_DATA, "it does not begin as mr-split's lines do");
    line += strlen(MR_DESCRIPTOR_MAGIC);
    for (char *text; (text = strsep(&line, "\t"));) {
        struct mr_descriptor *piece = mr_descriptors_add(pieces, err);
        if (!piece || parse_piece(piece, text, err) < 0)
            return -1;
    }
    return 0;
}

int mr_descriptors_parse(struct mr_descriptors *pieces, struct mr_slice text, struct mr_error *err)
{
    char *copy = mr_alloc(text.size + 1, 1, err), *rest = copy;
    if (!copy)
        return -1;
    memcpy(copy, text.data, text.size);
    int result = 0;
    for (char *line; result == 0 && (line = strsep(&rest, "\n"));)
        if (*line && (result = parse_line(pieces, line, err)) < 0)
            mr_error_prepend(err, "bad split descriptor: ");
    free(copy);
    return result;
}

void mr_descriptors_free(struct mr_descriptors *pieces)
{
    for (size_t i = 0; i < pieces->count; i++) {
        free(pieces->items[i].path);
        mr_buffer_free(&pieces->items[i].header);
    }
    free(pieces->items);
    *pieces = (struct mr_descriptors){0};
}

int mr_descriptors_ahead(struct mr_stream *stream, struct mr_error *err)
{
    struct mr_slice ahead;
    size_t size = strlen(MR_DESCRIPTOR_MAGIC);
    if (mr_stream_peek(stream, size, &ahead, err) < 0)
        return -1;
    return ahead.size >= size && memcmp(ahead.data, MR_DESCRIPTOR_MAGIC, size) == 0;
}
