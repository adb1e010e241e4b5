// For tests of programs that start a helper through libsps.
#pragma once

#include "tests/support/outputs.h"

/** On a busy machine, ptrace may take only some 50 samples a second. See programs/stretch.h. */
#define PTRACE_STRETCH 20
#define STRETCHED "env STRETCH=20 "

/**
 * Copies libsps.so.0, `refuse` and the test's programs into the test's folder, where any user can
 * run them. The library then finds sps by PATH.
 */
void copy_programs(void);

/** The pid of the helper that a process has started; 0 if it has none now. */
pid_t helper_of(pid_t owner);
/** Waits for that helper's end, and fails if a sanitizer found fault with any helper. */
void assert_helper_ends_well(pid_t owner);

/** The number at the start of a line of `text`, from line 0. */
pid_t pid_in_line(const char *text, int line);
