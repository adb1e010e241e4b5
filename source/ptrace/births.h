// Finds the machine's new threads and processes. The kernel gives out their ids in rising order.
#pragma once

#include "source/system/procfs.h"

struct birth {
    struct thread_id id;
    struct thread_stat stat;
};

/** The id that was given out last, at some moment. */
struct newest_id {
    /** Tells the present one, for as long as the births live. */
    int fd;
    /** 0 if the kernel doesn't tell. */
    pid_t id;
};

struct births {
    /** Those that the last look found, oldest first. It may repeat earlier ones. */
    VECTOR(struct birth) found;
    /** How many it gave up on: they had ended unseen. */
    size_t missed;
    /** It had to list /proc, which shows no threads but leaders. */
    bool lacks_threads;
    struct newest_id newest;

    // Private.
    VECTOR(struct absentee {
        pid_t id;
        int looks;
        uint64_t born_after;
    })
    absentees;
    uint64_t looked_at_boottime;
    struct u32_vector listed;
};

void births_init(struct births *births);
void births_deinit(struct births *births);
void births_look(struct births *births);

/**
 * A process that is about to trace its parent, as LeakSanitizer's does at an exit and a crash
 * reporter's at a crash. They hide from the parent's wait() by having no exit signal.
 */
static inline bool is_inspector(const struct thread_stat *stat)
{
    return stat->exit_signal == 0;
}

/** Whether `parent` may have started one since `then`. */
bool births_may_hold_inspector(struct newest_id then, pid_t parent);
