// The screens over a profile, stored or live. The terminal is open while they exist.
#pragma once

#include "tui/options.h"

struct tui;

/** Borrows all that `options` points to. */
struct tui *tui_create(const struct tui_options *options);
void tui_destroy(struct tui *tui);
DEFINE_GUARD(tui)

/** Acts on the keys that wait, and redraws. Returns false once the user has quit. */
bool tui_step(struct tui *tui);
/** Call it after each history_update(). `is_renumbered`: a copy has replaced the profile. */
void tui_refresh(struct tui *tui, bool is_renumbered);
/** No more samples will come. `how` is a few words, such as "exited with 1". */
void tui_end(struct tui *tui, const char *how);
/** Shows a line until the next key. */
void tui_say(struct tui *tui, const char *format, ...) PRINTF_LIKE(2, 3);
