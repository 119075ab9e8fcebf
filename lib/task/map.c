#include "task/map.h"

#include "format/pump.h"
#include "task/combiner.h"
#include "task/spec.h"

enum {
    MOST_STAGES = 3 /* combiner, mapper, and offsets for user code */
};

struct chain {
    struct mr_reducer reducer;
    struct mr_user_config user;          /* as a user's mapper sees it */
    struct mr_sink *stages[MOST_STAGES]; /* the one nearest the output first */
    size_t count;
    struct mr_sink *front;
};

static bool is_built_in(const char *spec)
{
    return spec && !mr_is_user_code(spec);
}

int mr_map_check(const char *mapper, const char *combiner, struct mr_error *err)
{
    struct mr_reducer reducer;
    if (is_built_in(mapper) && mr_mapper_check(mapper, err) < 0)
        return -1;
    return is_built_in(combiner) ? mr_reducer_parse(combiner, &reducer, err) : 0;
}

int mr_map_shape(const struct mr_map_config *config, struct mr_shape *shape, bool *unchanged,
                 struct mr_error *err)
{
    const struct mr_shape *input = config->mapper.shape;
    const char *combiner = config->combiner;
    bool identity = strcmp(config->mapper.spec, "identity") == 0 && !config->mapper.offsets;
    if (config->mapper.offsets && mr_format_has_values(input->format))
        return mr_fail(err, MR_ERR_USAGE, "--offsets is for lines and rows; this input has keys");
    if (input->partial && !identity)
        return mr_fail(err, MR_ERR_USAGE,
                       "the input holds partial states of the reducer %s; reduce them first",
                       mr_quote(input->partial, strlen(input->partial)).text);
    if (combiner && mr_reducer_check_partial(combiner, input->partial, err) < 0)
        return -1;

    *unchanged = identity && !combiner;
    *shape = *unchanged ? *input : (struct mr_shape){.partial = input->partial};
    shape->order = NULL;
    shape->preamble = MR_EMPTY_SLICE;
    if (is_built_in(combiner) && strcmp(combiner, "identity") != 0)
        shape->partial = combiner;
    return 0;
}

static int push(struct chain *chain, struct mr_sink *stage)
{
    if (!stage)
        return -1;
    chain->front = chain->stages[chain->count++] = stage;
    return 0;
}

static int push_combiner(struct chain *chain, const struct mr_map_config *config,
                         struct mr_error *err)
{
    const char *spec = config->combiner;
    if (mr_is_user_code(spec))
        return push(chain, mr_user_combiner_open(spec, &config->user, chain->front, err));
    if (mr_reducer_parse(spec, &chain->reducer, err) < 0)
        return -1;
    if (!mr_reducer_combines(&chain->reducer) || config->mapper.shape->partial)
        return 0;

    const char *command;
    unsigned tables = mr_spec_is(config->mapper.spec, "exec", &command) ? 1 : config->user.threads;
    struct mr_combiner_config combiner = {&chain->reducer, config->user.memory_bytes / tables,
                                          config->user.meter};
    return push(chain, mr_combiner_open(&combiner, chain->front, err));
}

static int push_mapper(struct chain *chain, const struct mr_map_config *config,
                       struct mr_error *err)
{
    struct mr_mapper_config mapper = config->mapper;
    if (mr_is_user_code(mapper.spec)) {
        chain->user = config->user;
        chain->user.keys_only = !mr_format_has_values(mapper.shape->format) && !mapper.offsets;
        chain->user.quoted_rows = mapper.shape->table && mapper.shape->table->dialect.quoted;
        if (push(chain, mr_user_mapper_open(mapper.spec, &chain->user, chain->front, err)) < 0)
            return -1;
        if (!mapper.offsets)
            return 0;
        mapper.spec = "identity";
    }
    return push(chain, mr_mapper_open(&mapper, chain->front, err));
}

int mr_map(const struct mr_map_config *config, struct mr_source *source, struct mr_sink *sink,
           struct mr_error *err)
{
    struct chain chain = {.front = sink};
    int status = config->combiner ? push_combiner(&chain, config, err) : 0;
    if (status == 0)
        status = push_mapper(&chain, config, err);
    if (status == 0)
        status = mr_pump(source, chain.front, config->user.threads, config->user.memory_bytes, err);
    while (chain.count > 0) {
        struct mr_sink *stage = chain.stages[--chain.count];
        if (status == 0)
            status = mr_sink_finish(stage, err);
        mr_sink_close(stage);
    }
    return status;
}
