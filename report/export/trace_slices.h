// The slices of trace events. There can be many millions, so each is put together from two ready
// pieces of text.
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

/** The slices go into the array that `json` has open. */
struct slice_writer *slice_writer_create(yajl_gen json, const struct selection *selection);
void slice_writer_destroy(struct slice_writer *writer);

/** None starts before `start`. Returns when the last one ends. */
uint64_t write_sampled_slices(struct slice_writer *writer, const struct selected_thread *thread,
                              uint64_t start);
/** For a trace: every call of every thread. */
void write_called_slices(struct slice_writer *writer, const struct export_job *job);
