// A sample of a blocked thread, taken without privilege and without waking it.
#pragma once

#include <limits.h>

#include "source/system/procfs.h"

#define SNAPSHOT_STACK_BYTES (256 * KIB)

/** Large: allocate one, and use it again. A zeroed one is ready. */
struct snapshot {
    /** Set it to have the kernel's calls too. It is cleared once the kernel refuses them. */
    bool wants_kernel_calls;
    /** Unless 0, no more of the stack is copied. */
    size_t stack_limit;
    /** Optional. It may add `pieces` to the sample, and returns whether it has read the thread. */
    bool (*read_more)(void *context, struct thread_id thread, struct sample_event *sample);
    void *context;

    struct wait_site site;
    /** How often the thread had got a CPU; 0 where the kernel keeps no such count. */
    uint64_t turns;

    // What the site points at.
    uint64_t registers[3];
    char kernel_calls[4096];
    char link[PATH_MAX];
    uint8_t stack[SNAPSHOT_STACK_BYTES];
};

enum snapshot_result {
    SNAPSHOT_TAKEN,
    SNAPSHOT_NONE,      // the thread runs, or waits for a CPU, or has exited
    SNAPSHOT_OVERTAKEN, // it got a CPU before its stack had been copied
    SNAPSHOT_REFUSED,   // it takes the right to trace the thread, which Yama may withhold
};

enum snapshot_result snapshot_take(struct snapshot *snapshot, struct thread_id thread);

/** A thread's files in /proc, opened ahead so that a snapshot takes only microseconds. */
struct snapshot_files {
    struct thread_id thread;
    int schedstat;
    int syscall;
};

/** Each is opened when it is read. */
static inline struct snapshot_files snapshot_files_of(struct thread_id thread)
{
    return (struct snapshot_files){ thread, -1, -1 };
}

struct snapshot_files snapshot_files_open(struct thread_id thread);
void snapshot_files_close(struct snapshot_files *files);

/** What earlier snapshots of a thread have shown. A zeroed one is ready. */
struct snapshot_history {
    uint64_t turns;
    uint64_t lowest_sp;
};

/** The lower of the two, unless `sp` is so far above that it may be on another stack. */
static inline uint64_t snapshot_lower_sp(uint64_t lowest, uint64_t sp)
{
    return sp < lowest || sp > lowest + 32 * KIB ? sp : lowest;
}

/**
 * As snapshot_take(), but SNAPSHOT_NONE if the thread has not run since the last. It also takes the
 * stack of one that is awake: only the switches can tell whether that was still waiting for a CPU.
 */
enum snapshot_result snapshot_take_next(struct snapshot *snapshot,
                                        const struct snapshot_files *files,
                                        struct snapshot_history *history);

/** Points `sample` at what can be read of the stack from `sp` up. Returns 0 or an errno. */
int snapshot_copy_stack(pid_t tid, uint64_t sp, void *buffer, size_t size,
                        struct sample_event *sample);
/** 4 or 8: that of the code that made the call. */
uint8_t snapshot_address_size(struct thread_id thread, const struct blocked_call *call);

/**
 * The site of the thread that `lock` names as its owner, if that is blocked and is still the owner.
 * Else NULL.
 */
const struct wait_site *snapshot_take_owner(struct snapshot *snapshot,
                                            const struct snapshot_files *files,
                                            const struct futex_sighting *lock, pid_t waiter);
