// The text of trace events' slices. There can be many millions, so each is put together from two
// ready pieces, and a second thread does that while the caller finds the next.
#pragma once

#include "report/export/compact_json.h"
#include "report/export/selection.h"

enum {
    /** The times of trace events are microseconds. */
    US_DECIMALS = 3,
    /** For the profiler's own markers: Linux gives no process this id. */
    OWN_PID = (1 << 22) + 1,
};

/** A track has one name, so each former name of a thread gets a track, with an id that none has. */
static inline uint32_t track_of(const struct profile *profile, const struct profile_thread *thread)
{
    return thread->is_former_name ? OWN_PID + 1 + (uint32_t)(thread - profile->threads.items)
                                  : thread->tid;
}

/** All of a slice but its name. */
struct extent {
    uint64_t start;
    uint64_t end;
    uint64_t weight;
    thread_id thread;
};

/** The slices go into the array that `json` has open. */
struct slice_printer *slice_printer_create(yajl_gen json, const struct selection *selection);
void slice_printer_destroy(struct slice_printer *printer);

/** Prints a slice for each of the paths. Nothing may be queued. */
void print_slices(struct slice_printer *printer, const struct extent *extent, const path_id *paths,
                  size_t count);
/** Likewise, but later, and perhaps on another thread. */
void queue_slices(struct slice_printer *printer, const struct extent *extent, const path_id *paths,
                  size_t count);
/** Call it before anything else uses `json` or its stream. */
void slice_printer_flush(struct slice_printer *printer);
