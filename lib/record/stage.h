/* stage.h - a sink in front of another, with its turns: a mapper, combiner or partitioner. */
#pragma once

#include "record/emitter.h"

struct mr_stage {
    struct mr_sink sink;
    struct mr_sink_ops ops;
    struct mr_emitter out; /* empty between writes; its sink is the one behind the stage */
    bool owns_next;        /* that sink, as a clone does */
};

/* `ops` holds the stage's own write, finish, close and clone. Turns go straight through, and the
 * stage serves several threads only if `next` does. */
void mr_stage_init(struct mr_stage *stage, struct mr_sink_ops ops, struct mr_sink *next);
/* The last step of finishing a stage. */
int mr_stage_finish(struct mr_sink *sink, struct mr_error *err);

/* Opens another stage like `original` in front of `next`. */
typedef struct mr_sink *mr_stage_opener(struct mr_sink *original, struct mr_sink *next,
                                        struct mr_error *err);
struct mr_sink *mr_stage_clone(struct mr_sink *sink, mr_stage_opener *open, struct mr_error *err);

/* Releases what the stage holds, but not the stage itself. */
void mr_stage_release(struct mr_stage *stage);
