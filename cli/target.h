// The options that say what to sample, for `sps record` and `sps-top`.
#pragma once

#include "cli/command.h"
#include "session/session.h"

/** Start it zeroed. */
struct target {
    struct session_options session;
    struct u32_vector pids;
    struct u32_vector tids;
    bool no_children;
    char *events;
    struct selector service;
};

/** A group whose settings are a struct target. */
extern const struct option_spec target_options[];
/** Likewise. `sps-top` has a filter named --cgroup, and so takes this from its second entry on. */
extern const struct option_spec service_options[];

/**
 * Completes `target->session` from the options and `operands`. Returns false if the user named no
 * target; exits if they named two kinds. Warns of a dangerous rate.
 */
bool target_resolve(struct target *target, const struct command *command, char **operands);
void target_deinit(struct target *target);
