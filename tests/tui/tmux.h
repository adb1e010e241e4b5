// A real terminal for a SCRATCH_TEST: a tmux server of the test's own.
#pragma once

#include "tests/support/shell.h"

/** Runs `command`. After it, the terminal shows "status N", and "sane" if its modes are back. */
void terminal_start(int columns, int lines, const char *command);
/** Runs a tmux command, and returns its output. */
const char *tmux(const char *format, ...) PRINTF_LIKE(1, 2);
/** Keys by tmux's names, parted by spaces. */
void press(const char *keys);
/** The left button goes down and comes up. Columns and lines count from 0. */
void drag(int line, int from_column, int to_column);
const char *screen_text(void);

/** Waits until the screen matches, and returns it. */
#define await_screen(pattern) await_screen_at(pattern, __FILE__, __LINE__)
const char *await_screen_at(const char *pattern, const char *file, int line);
