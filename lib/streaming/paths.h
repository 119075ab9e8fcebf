/* paths.h - the files that Hadoop's paths, URIs and globs stand for. */
#pragma once

#include "streaming/words.h"

/* The path in a file: URI, or `uri` itself if it has no scheme. NULL for any other file system. */
const char *mr_local_path(const char *uri, struct mr_error *err);

enum mr_subdirectories {
    MR_SUBDIRECTORIES_REFUSED,
    MR_SUBDIRECTORIES_READ,
    MR_SUBDIRECTORIES_MAPFILES,
};

/* Adds the input files that `patterns` name, largest first, as Hadoop numbers its map tasks.
 * An input that is missing or out of place is MR_ERR_DATA. */
MR_MUST_CHECK int mr_list_inputs(const struct mr_words *patterns, enum mr_subdirectories rule,
                                 struct mr_words *files, struct mr_error *err);
