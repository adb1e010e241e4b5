// A line that the user types.
#pragma once

#include <stdbool.h>

#include "tui/pen.h"

struct tui;

struct prompt {
    /** NULL while it is closed. */
    const char *question;
    char text[256];
    void (*accept)(struct tui *tui, const char *text);
    /** Called after each change, and with "" on Escape. It may be NULL. */
    void (*preview)(struct tui *tui, const char *text);
};

/** Returns false for a key that does not edit. */
bool prompt_edit(struct prompt *prompt, int key);
void prompt_draw(const struct prompt *prompt, struct pen *pen);
