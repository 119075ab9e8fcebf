#include "format/table_rows.h"

#include <inttypes.h>

int mr_rows_finish(const struct mr_dialect *dialect, const struct mr_row_scanner *scanner,
                   const char *file, const char **ending, struct mr_error *err)
{
    if (scanner->quotes.inside)
        return mr_fail(err, MR_ERR_DATA,
                       "%s:%" PRIu64 ": unclosed quote: a field in row %" PRIu64 " starts with \" "
                       "and never ends; close it, or read the file as plain lines with -t",
                       file, scanner->rows + 1, scanner->rows + 1);
    *ending = !scanner->in_row ? "" : dialect->crlf && !scanner->after_cr ? "\r\n" : "\n";
    return 0;
}
