// The rows of a live profile that have changed since its outputs last looked.
#pragma once

#include "base/vector.h"

struct outbox {
    /** The frames that have got their names. */
    struct u32_vector named_frames;
    /** The threads that were added or changed; one may be listed twice. */
    struct u32_vector changed_threads;
    /** Likewise, but only those that were changed. */
    struct u32_vector changed_processes;
};

static inline void outbox_clear(struct outbox *outbox)
{
    outbox->named_frames.count = outbox->changed_threads.count = outbox->changed_processes.count =
        0;
}

static inline void outbox_deinit(struct outbox *outbox)
{
    vector_deinit(&outbox->named_frames);
    vector_deinit(&outbox->changed_threads);
    vector_deinit(&outbox->changed_processes);
}
