// Fibers that switch by code of their own, which tells the probes nothing. The positions of a
// thread's events show that it has gone to another stack, and to which.
#pragma once

#include "record/calls/call_stack.h"

struct fiber {
    /** That of its innermost call, and the position of its last event. */
    int64_t cfa;
    int64_t position;
    bool is_off_stack;
    struct open_calls calls;
};

/** What the threads of a trace share. */
struct fiber_facts {
    /** The most that a thread's own stack can hold, in words. */
    int64_t stack_size;
    /** A thread has resumed a fiber that it didn't know, so what each remembers may be stale. */
    bool have_moved;
};

/** Those of one thread. Start with a zeroed one, and set `facts`. */
struct fibers {
    struct fiber_facts *facts;
    /** Of the last event. Its owner sets it. */
    int64_t position;

    // Private.
    /** The running one is not on the thread's own stack. */
    bool is_off_stack;
    /** By `cfa`. */
    VECTOR(struct fiber) suspended;
    size_t suspended_calls;
};

void fibers_deinit(struct fibers *fibers);

/** Makes `stack` that of the fiber with a frame at `cfa`, which is new unless `is_jump`. */
void fibers_follow_entry(struct fibers *fibers, struct call_stack *stack, int64_t cfa,
                         bool is_jump);
/** Likewise for an exit, which it then carries out. */
void fibers_follow_exit(struct fibers *fibers, struct call_stack *stack, uint32_t function,
                        int64_t position);
