/* timeline.h - the attempts of a job's latest run, drawn in SVG: a row for each slot of each host.
 *
 * A bar has its stage and its state as classes, and links to the element named TASK.
 */
#pragma once

#include "job/history.h"

MR_MUST_CHECK int mr_timeline_print(FILE *to, const struct mr_history *history,
                                    struct mr_error *err);
