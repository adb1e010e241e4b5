// The threads that are being traced: finds new ones, serves all, and retires those that ended.
#pragma once

#include "base/map.h"
#include "record/calls/thread.h"

struct roster_entry {
    struct trace_thread thread;
    /** As of the start of this round. */
    bool has_ended;
    uint64_t question;
    /** On the probes' clock. */
    uint64_t last_seen_alive;
};

/** Start with a zeroed one, and set the first three fields. */
struct trace_roster {
    struct trace_context *context;
    struct module_table *modules;
    struct frame_table *frames;
    VECTOR(struct roster_entry) entries;

    // Private.
    size_t admitted;
    bool has_slot[TRACE_SLOTS];
    /** struct trace_image, by serial. */
    struct map images;
    /** Those with no thread. They are checked in turn, at least as fast as they come. */
    VECTOR(struct trace_image *) idle_images;
    size_t next_check;
    size_t checks_due;
};

void trace_roster_deinit(struct trace_roster *roster);

/** One round over all threads. Returns whether another should follow at once. */
bool trace_roster_serve(struct trace_roster *roster);
/** Reads the last events, and ends every open call. */
void trace_roster_finish(struct trace_roster *roster);
/** Looks for new names: a thread itself tells only its first and its last. */
void trace_roster_read_names(struct trace_roster *roster);
/** Copies the threads and processes that it follows. Frames must keep their ids. */
void trace_roster_copy_rows(struct trace_roster *roster, struct copier *copier);
