// The output of sps-top: refreshes on the terminal's screen, or as text.
#pragma once

#include "session/output.h"
#include "tui/tui.h"

struct screen_options {
    /** What to show. The screen adds the profile and its history. */
    struct tui_options view;
    uint64_t interval_ns;
    /** For text, which has no screen: flushes standard output, and tells whether that works. */
    bool (*flush_text)(void);
    /** Unless 0, text ends after this many. */
    unsigned refreshes;
    /** Only for a program that has the terminal, as it does beside text. Else NULL. */
    struct interrupts *interrupts;
};

/** A program that `launch` names gets streams that keep it off the screen. */
MUST_CHECK struct error *screen_output_create(const struct screen_options *options,
                                              struct session_options *launch,
                                              struct session_output **ret);

/**
 * After the loop: ends a launched program that still runs, and shows what it wrote. Returns its
 * status as from waitpid(), or 0 if the user quit.
 */
int screen_end_program(struct session_output *output);
