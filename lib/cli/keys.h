/* keys.h - the options that choose an order, the same in every tool.
 *
 * Order: parse, mr_keys_prepare, open the input, then ask for an order that fits its shape.
 */
#pragma once

#include "cli/options.h"
#include "format/input.h"
#include "key/keyspec.h"

struct mr_key_args {
    struct mr_keyspec spec; /* complete after mr_keys_prepare */
    struct mr_texts keys;
    const char *plugin;

    /* Private. */
    struct mr_texts column_names;
    struct mr_key_coder *coder;
    char **copies;
    size_t copy_count, copy_capacity;
};

/* Both fill in the same struct mr_key_args. */
extern const struct mr_option mr_key_options[]; /* -k -t --locale --key-order --key-plugin... */
extern const struct mr_option mr_modifier_options[]; /* -b -d -f -g -h -i -M -n -R -r -V --sort */

/* Loads any plugin, and gives the input's config its separator and the columns that are named. */
MR_MUST_CHECK int mr_keys_prepare(struct mr_key_args *args, struct mr_input_config *input,
                                  struct mr_error *err);
void mr_keys_free(struct mr_key_args *args); /* after the input and the orders */

/* Whether the options ask for an order: by -k, a modifier or --locale. */
bool mr_keys_given(const struct mr_key_args *args);

/* For input that is already sorted: the order that the options give, else the one in the stream's
 * header, else byte order. Except for hashing, fails if the header's order is not the options' or
 * a refinement of it. To sort, call mr_order_new(&args->spec, ...) instead. */
struct mr_order *mr_keys_stream_order(const struct mr_key_args *args, const struct mr_shape *shape,
                                      enum mr_order_use use, struct mr_error *err);

/* An mr_command's `intercept` calls this to take sort(1)'s old +POS [-POS]. */
MR_MUST_CHECK int mr_keys_take_old_form(struct mr_key_args *args, char *const *words, bool literal,
                                        struct mr_error *err);
