// What all parts of a recorder share.
#pragma once

#include "base/clock.h"
#include "profile/memory/copier.h"
#include "record/pauses.h"
#include "source/source.h"

struct record_context {
    struct profile *profile;
    struct source *source;
    /** The profile's time 0, on the source's clock. */
    uint64_t epoch;
    /** The time of the last event whose handling read from the live process. */
    uint64_t last_live_read;
    /** Counts the batches of events, from 1. */
    uint64_t batch;
    /** The last generation that was given out. */
    uint32_t generation;
    /** For the generated code of all processes; 0 until it is needed. */
    module_id jit_module;
    /** Of all processes together. */
    size_t mapping_count;
    struct pauses pauses;
};

/** A time on the source's clock as a time in the profile. */
static inline uint64_t context_time(const struct record_context *context, uint64_t time)
{
    return time > context->epoch ? time - context->epoch : 0;
}

/** Likewise as Unix time; 0 where that isn't known. */
static inline uint64_t context_unix_time(const struct record_context *context, uint64_t time)
{
    uint64_t start = context->profile->facts.start_unix_ns;
    return start ? start + context_time(context, time) : 0;
}

/** Marks the profiler's own work. For a stored recording, that is not on the same clock. */
static inline void context_mark(const struct record_context *context, const char *name,
                                const char *detail, uint64_t start, uint64_t end)
{
    if (context->source->is_live)
        profile_mark(context->profile, name, detail, context_time(context, start),
                     context_time(context, end));
}

/** A number for caches to file their entries under. It is never 0 or UINT32_MAX. */
static inline uint32_t context_new_generation(struct record_context *context)
{
    context->generation = context->generation % (UINT32_MAX - 1) + 1;
    return context->generation;
}
