// Self-contained profiles of a part of a live one.
#pragma once

#include "profile/memory/window.h"

struct excerpt_part {
    uint64_t from;
    uint64_t to;
    /** 0, or the only process to keep. */
    uint32_t pid;
    /** A marker belongs where it ends; with this, also where it is still open. */
    bool has_open_markers;
};

/** A finished profile with facts of its own, whose time 0 is the start of the part. */
struct profile *excerpt_create(const struct window *window, struct excerpt_part part);

/** An excerpt of the whole window that grows with it. It is void once the profile has lost rows. */
struct excerpt_draft;
struct excerpt_draft *excerpt_draft_create(const struct window *window);
void excerpt_draft_destroy(struct excerpt_draft *draft);
/** An unfinished profile that the draft owns. Its logs get what is new, for a writer to flush. */
struct profile *excerpt_draft_update(struct excerpt_draft *draft, const struct window *window);
