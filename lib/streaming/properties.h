/* properties.h - a Hadoop job's configuration. Old names are stored under the new ones.
 * A zeroed struct is an empty one. */
#pragma once

#include "base/error.h"

struct mr_property {
    char *name;
    char *value;
    bool final; /* later files cannot change it */
};

struct mr_properties {
    struct mr_property *items;
    size_t count, capacity;
};

enum mr_property_origin {
    MR_PROPERTY_COMMAND_LINE, /* which, as in Hadoop, beats even a final value */
    MR_PROPERTY_FILE,
    MR_PROPERTY_FILE_FINAL,
};
MR_MUST_CHECK int mr_properties_set(struct mr_properties *properties, const char *name,
                                    const char *value, enum mr_property_origin origin,
                                    struct mr_error *err);
/* Reads an XML configuration file. */
MR_MUST_CHECK int mr_properties_load(struct mr_properties *properties, const char *path,
                                     struct mr_error *err);
/* Replaces ${property}, ${env.NAME} and ${user.name} in every value. Unknown ones stay. */
MR_MUST_CHECK int mr_properties_expand(struct mr_properties *properties, struct mr_error *err);

const char *mr_properties_get(const struct mr_properties *properties, const char *name,
                              const char *otherwise);
