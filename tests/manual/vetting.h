// Which of the manual's commands may run on a developer's machine, and checks that need no run.
#pragma once

#include <stdbool.h>

/** Why `command` must not run, or NULL if it may. Fails if it is not known to be either. */
const char *reason_not_to_run(const char *command);

/**
 * Fails unless the option tables have each option that `command` gives to sps. Where `is_whole`,
 * their values must parse too. It runs nothing.
 */
void check_options(const char *command, bool is_whole);
