// What each thread of some processes was doing at one moment.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct dump_thread {
    uint32_t pid;
    uint32_t tid;
    string_id name;
    /** "running", "blocked", "stopped" or "exited". */
    const char *state;
    /** 0 unless it is in one. */
    string_id syscall;
    /** STACK_ROOT if it could not be had. `problem` then says why. */
    stack_id stack;
    const char *problem;

    // What it waits for.
    enum wait_kind kind;
    string_id object;
    uint64_t avma;
    /** The thread or process that it waits for, or 0. */
    uint32_t holder;
    /** What the GIL says of its holder, which may be a thread that has yet to be seen. */
    uint32_t gil_owner;
    /** Only that can end the wait. */
    bool is_stuck_on_holder;
    /** How often it had got a CPU. */
    uint64_t turns;
};

/** Indexes of threads. Each waits for the next, and the last for the first. */
struct deadlocks {
    VECTOR_FIELDS(struct u32_vector);
};

/** A zeroed one is empty. */
struct dump {
    struct profile *profile;
    /** In order of their tids. */
    VECTOR(struct dump_thread) threads;
    struct deadlocks deadlocks;
    /** Why something is missing. */
    VECTOR(struct error *) problems;
};

void dump_deinit(struct dump *dump);

/** NULL if it has none with that id. */
struct dump_thread *dump_find_thread(const struct dump *dump, uint32_t tid);
/** Threads are seen one by one, so one may be said to hold the lock that it is seen to wait for. */
void dump_doubt_holders(struct dump *dump);
void dump_find_deadlocks(struct dump *dump);
