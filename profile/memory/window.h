// The newest part of a live profile, and self-contained profiles that are cut out of it.
#pragma once

#include "profile/profile.h"

enum {
    /** Unsampled CPU time, and the facts that count up. */
    WINDOW_COUNTS = 8
};

/** What had been counted by some time. */
struct window_counts {
    uint64_t time;
    int64_t values[WINDOW_COUNTS];
};

/** The profile's logs are its store: nothing else may empty them. Start it zeroed, but for that. */
struct window {
    struct profile *profile;
    /** Its time is that before which all is forgotten. */
    struct window_counts start;
    /** Later than the start, the oldest first. */
    VECTOR(struct window_counts) counts;
};

void window_deinit(struct window *window);

/** Notes the profile's facts, and the CPU time that is in no sample, as those of `time`. */
void window_count(struct window *window, uint64_t time, int64_t unsampled_ns);
/** Drops the samples and markers before `time`. Their stacks and names stay until a transfer. */
void window_forget(struct window *window, uint64_t time);

struct window_part {
    uint64_t from;
    uint64_t to;
    /** 0, or the only process to keep. */
    uint32_t pid;
    /** A marker belongs where it ends; with this, also where it is still open. */
    bool has_open_markers;
};

/** A finished profile with facts of its own, whose time 0 is the start of the part. */
struct profile *window_cut(const struct window *window, struct window_part part);

/** A cut of the whole window that grows with it. Forgetting or a transfer makes it void. */
struct window_draft;
struct window_draft *window_draft_create(const struct window *window);
void window_draft_destroy(struct window_draft *draft);
/** An unfinished profile that the draft owns. Its logs get what is new, for a writer to flush. */
struct profile *window_draft_update(struct window_draft *draft, const struct window *window);
