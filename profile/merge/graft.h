// Adds the rows of one profile to another. Equal modules, functions, frames and stacks become one.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/** The profile that grows. Start it zeroed, but for `profile`. */
struct stock {
    struct profile *profile;

    // Private.
    struct id_index modules;
    struct id_index frames;
    /** By path: the number of the source's row, plus 1. */
    struct u32_vector sources;
};

void stock_deinit(struct stock *stock);

struct graft {
    const struct profile *from;
    /** Its time 0, in the stock's time. */
    uint64_t offset;
    /** In its own time. The stock has what came before, from another file of the same recording. */
    uint64_t known_until;
    /** What its run 0 becomes. */
    uint32_t first_run;
    /** By measure. */
    measure_id measures[PROFILE_MAX_MEASURES];
    /** What its weights are multiplied by. */
    uint64_t scale;
    /** By tid: the stock's last thread of the same recording, plus 1. It is brought up to date. */
    struct map *threads;
};

/** The thread of the stock that `thread` goes on from, or NO_THREAD. */
thread_id graft_find_thread(const struct graft *graft, const struct profile *stock,
                            const struct profile_thread *thread);
/** Adds all rows but the command, the measures and the runs. Returns the share that was new. */
double graft_onto(const struct graft *graft, struct stock *stock);
