// What `sps` and `sps-top` do as processes: start, messages and exit status.
#pragma once

#include <stdbool.h>

#include "session/message.h"

// Beside EXIT_SUCCESS and EXIT_FAILURE.
enum {
    EXIT_USAGE = 2,
    /** In place of EXIT_FAILURE, where the status is otherwise that of a launched program. */
    EXIT_OWN_FAILURE = 125,
};

/** Touches no signal, limit or variable that a launched program would inherit. */
void program_start(void);
/** Notes what a launched program is to inherit, and then does that. Call it before any message. */
void program_become_recorder(void);
/** Flushes standard output. Returns false, and notes why, once some of it has been lost. */
bool program_flush(void);
/** Likewise. Returns `status`, or a failure if output was lost. */
int program_finish(int status);
/** Likewise, but exits with it, and waits for no other thread. */
_Noreturn void program_leave_now(int status);
/** Sets the status for running out of memory, and what to call first. `tidy` may be NULL. */
void program_on_fatal(int status, void (*tidy)(void));

void print_version(void);
/** error_print(), then returns `status`. */
int fail_with(struct error *error, int status);
