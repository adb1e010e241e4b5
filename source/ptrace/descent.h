// Tells whether an orphan descends from a target. Its parent ended before we saw it, and it now has
// init or the like for a parent. But it has the process group or the program that it inherited.
#pragma once

#include "source/system/procfs.h"

#define DESCENT_MEMORY 64

/** The traits of the targets that were last active. Zeroed, it knows none. */
struct descent {
    struct traits {
        pid_t pid;
        pid_t process_group;
        struct program_image image;
    } recent[DESCENT_MEMORY];
    size_t next;
    /** The CPU time of process 1 before the last two looks for births, the older first. */
    uint64_t init_cpu_ns[2];
};

/** Call it before each look for births. */
void descent_watch_init(struct descent *descent);
void descent_remember(struct descent *descent, pid_t pid, const struct thread_stat *stat);
/** The target that the process takes after, while its present parent does not; or 0. */
pid_t descent_find_ancestor(const struct descent *descent, const struct thread_stat *stat);
