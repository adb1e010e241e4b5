// A thread that takes records out of filling lanes, so that no marker is overwritten while the
// main thread writes the file or loads a library.
#pragma once

#include "record/markers/marker_reader.h"

/** Start with a zeroed one. */
struct marker_rescue {
    pthread_t thread;
    bool is_running;

    pthread_mutex_t lock;
    pthread_cond_t is_empty;
    VECTOR(struct marker_reader *) readers;
};

/** Borrows `reader`. The thread runs only while it has any. */
void marker_rescue_add(struct marker_rescue *rescue, struct marker_reader *reader);
void marker_rescue_remove(struct marker_rescue *rescue, const struct marker_reader *reader);
