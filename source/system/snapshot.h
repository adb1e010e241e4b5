// A sample of a blocked thread, taken without privilege and without waking it.
#pragma once

#include "source/system/procfs.h"

#define SNAPSHOT_STACK_BYTES (256 * KIB)

/** Large: allocate one, and use it again. */
struct snapshot {
    /** It has sp, ip and at most one more register, and no weight. The thread was blocked at
     * `time`. */
    struct event event;
    /** Such as "futex"; "syscall_451" for a new one; "" if it is in none, as in a page fault. */
    char syscall[32];

    // What the event points at.
    uint64_t registers[3];
    uint8_t stack[SNAPSHOT_STACK_BYTES];
};

enum snapshot_result {
    SNAPSHOT_TAKEN,
    SNAPSHOT_MOVED,   // the thread runs, or ran meanwhile, or has exited
    SNAPSHOT_REFUSED, // it takes the right to trace the thread, which Yama may withhold
};

enum snapshot_result snapshot_take(struct snapshot *snapshot, struct thread_id thread);

/** Points `sample` at what can be read of the stack from `sp` up. Returns 0 or an errno. */
int snapshot_copy_stack(pid_t tid, uint64_t sp, void *buffer, size_t size,
                        struct sample_event *sample);
/** 4 or 8: that of the code that made the call. */
uint8_t snapshot_address_size(struct thread_id thread, const struct blocked_call *call);
