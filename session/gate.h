// When a run's sources sample: after the delay, for the duration, and not in a long pause.
#pragma once

#include "session/run.h"

/** Start with a zeroed one, and set the first three fields. It serves each run in turn. */
struct gate {
    struct run *run;
    const struct session_options *options;
    /** The profile's time 0. */
    uint64_t epoch;
    /** The sources are to rest, whatever the pauses are. */
    bool is_idle;

    // Private.
    bool sources_rest;
    /** When sampling is to start and to end; 0 if it has started, or has no end. */
    uint64_t starts;
    uint64_t ends;
};

/** For a run that has been opened, and that began at `start` on the clock. It takes its timer. */
void gate_begin(struct gate *gate, uint64_t start);
/** Starts sampling once the delay is over. */
void gate_open_if_due(struct gate *gate);
/** Whether the duration is over. */
bool gate_time_is_up(const struct gate *gate);

void gate_set_paused(struct gate *gate, bool paused);
/** Switches the sources off or on, as `is_idle` and the pauses now say. */
void gate_rest_or_wake(struct gate *gate);
