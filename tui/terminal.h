// The terminal's life: taken over, waited on, and given back on every way out.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/** Fails unless standard output is a terminal, and there is one to read keys from. */
MUST_CHECK struct error *terminal_check(void);
MUST_CHECK struct error *terminal_open(void);
/** Does nothing if it is not open. */
void terminal_close(void);

/** From now on, SIGINT and its like end terminal_wait() rather than the process. */
void terminal_catch_signals(void);
/** The signal that has asked for the end, or 0. A terminal that is gone counts as SIGHUP. */
int terminal_end_signal(void);

#define WAIT_FOR_EVER UINT64_MAX
enum {
    TERMINAL_MAX_WATCHED = 2
};

/** Waits for a key (if it is open), a signal, one of `watched`, or the time `deadline`. */
void terminal_wait(struct pollfd *watched, size_t count, uint64_t deadline);

// Keys, beside those of curses.
#define CONTROL(letter) ((letter)&0x1f)
enum {
    KEY_ESCAPE = 27,
    /** A character beyond ASCII is this plus its code. */
    KEY_WIDE = 0x10000,
};

/** The next key, or 0. Enter is '\n', and each kind of backspace is KEY_BACKSPACE. */
int terminal_read_key(void);
