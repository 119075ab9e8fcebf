/* streaming.h - Hadoop Streaming's options. */
#pragma once

#include "cli/options.h"
#include "streaming/streaming.h"

struct mr_streaming_args {
    struct mr_streaming_job job;
    struct mr_texts run_options;
    bool verbose, ignored_flag;
    const char *ignored;
};

extern const struct mr_option mr_streaming_options[];

/* Hadoop's long options have one dash, and our parser's have two. */
void mr_streaming_double_dashes(char **argv, struct mr_words *doubled);
