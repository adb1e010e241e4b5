// The options that say what to sample, for `sps record` and `sps-top`.
#pragma once

#include "cli/command.h"
#include "record/session.h"

struct id_list {
    VECTOR_FIELDS(pid_t);
};

/** Start it zeroed. */
struct target {
    struct session_options session;
    struct id_list pids;
    struct id_list tids;
};

/** A group whose settings are a struct target. */
extern const struct option_spec target_options[];

/**
 * Completes `target->session` from the options and `operands`. Returns false if the user named no
 * target; exits if they named two kinds.
 */
bool target_resolve(struct target *target, const struct command *command, char **operands);
void target_deinit(struct target *target);
