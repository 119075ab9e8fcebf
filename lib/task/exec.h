/* exec.h - a user's shell command as a stage: records go to its input, and its output to a sink. */
#pragma once

#include "task/user_code.h"

/* Starts the command. Finishing the stage waits for it, and closing it unfinished ends it. A
 * command that stops reading has the rest of its input dropped. Everything is borrowed. */
struct mr_sink *mr_exec_open(const char *command, const struct mr_user_config *config,
                             struct mr_sink *next, struct mr_error *err);

/* The command reads records as a mapper would, and writes a line with the part of each. */
struct mr_sink *mr_exec_partitioner_open(const char *command, const struct mr_user_config *config,
                                         uint32_t part_count, struct mr_part_writer writer,
                                         struct mr_error *err);
