/* compose.h - print into a buffer with stdio. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

/* A stream that adds to `text`. Closing it tells whether all of it arrived. */
FILE *mr_compose_open(struct mr_buffer *text, struct mr_error *err);
MR_MUST_CHECK int mr_compose_close(FILE *stream, struct mr_error *err);
