// Reads the events of one traced thread.
#pragma once

#include "libsps/probes/memory.h"
#include "record/calls/fibers.h"
#include "record/markers/tick_clock.h"

/** How far a thread has followed the trace's pauses, which count on the probes' clock. */
struct pause_state {
    /** The last value of `pause`. */
    uint64_t seen;
    /** How much of them is behind it. */
    uint64_t length;
};

/** A thread as it forked or left a fiber, for the child or the fiber to go on from. */
struct trace_fork {
    uint32_t serial;
    uint64_t time;
    struct pause_state pauses;
    bool has_origin;
    uint32_t origin;
    struct open_calls calls;
};

/** A reading of both clocks, in the form in which an event's time takes the least work. */
struct time_scale {
    /** Shifted as in an event, with ones below. */
    uint64_t clock;
    int64_t time;
    /** Times 2^48. */
    uint64_t ns_per_tick;
};

/** What the threads of a trace share. */
struct trace_context {
    struct timeline timeline;
    struct trace_memory *memory;
    const struct trace_limits *limits;
    struct call_encoder *encoder;
    bool uses_ticks;
    struct tick_clock clock;
    struct time_scale scale;
    /** The oldest first. Most children never come for theirs: they exec at once. */
    VECTOR(struct trace_fork) forks;
    size_t forked_calls;
    struct fiber_facts fibers;
};

void trace_context_deinit(struct trace_context *context);
/** Brings `clock` up to date, and returns the probes' clock. */
uint64_t trace_context_read_clock(struct trace_context *context);
/** A reading of the probes' clock as a time in the profile. */
uint64_t trace_context_time(const struct trace_context *context, uint64_t clock);

struct trace_thread {
    struct trace_context *context;
    struct trace_image *image;
    struct trace_slot *slot;
    thread_id id;
    uint32_t tid;
    struct call_stack calls;

    // Private.
    struct trace_ring ring;
    uint64_t tail;
    struct pause_state pauses;
    struct fibers fibers;
    /** The position that counts as 0: that of the first event to have one. */
    bool has_origin;
    uint32_t origin;
    uint32_t altstack;
    uint32_t altstack_size;
    char name[sizeof((struct trace_slot *)0)->name + 1];
    /** With room for its end. */
    uint64_t old_name[3];
    bool has_half_a_name;
    bool was_renamed;
    bool is_damaged;
};

/** Adds the thread in this slot to the profile. */
void trace_thread_init(struct trace_thread *thread, struct trace_context *context,
                       struct trace_image *image, size_t slot);
void trace_thread_deinit(struct trace_thread *thread);

/** Handles the events that are there. */
void trace_thread_read(struct trace_thread *thread);
/** Ends its open calls, at `clock` unless an event came later, and settles its log. */
void trace_thread_finish(struct trace_thread *thread, uint64_t clock);
