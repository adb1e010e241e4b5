// Weighs the samples of threads that have only just begun, on one CPU.
//
// A new thread's timer starts afresh, so its first sample comes after a whole period. Short threads
// would get none, and threads of equal length would all get theirs at the same points. So the
// children of busy forkers inherit a second timer (forkers.h), each with a period drawn at random.
// For a thread's first periods, its samples count in place of the usual ones. Each weighs the
// inverse of the chance that a thread of its age is sampled, so every age gets its due.
#pragma once

#include "base/vector.h"
#include "perf/read/decode.h"

/** The range from which the second timer's period is drawn, evenly. Zeros where there is none. */
struct youth_periods {
    uint64_t least_ns;
    uint64_t most_ns;
};

struct youth_periods youth_periods_for(uint64_t usual_period_ns);
/** The time that a sample stands for, if its thread has run for `age_ns` with `period_ns`. */
double youth_weight(struct youth_periods periods, uint64_t period_ns, uint64_t age_ns);

/** Start with a zeroed one, and set `usual_period_ns`. */
struct youth {
    uint64_t usual_period_ns;
    /** The ids of the second timers on this CPU. */
    struct u64_vector origins;
    /** By the id of each inherited copy. A newer one takes the place of an old one. */
    struct copy_age *ages;
    /** The copy that runs, its thread, and since when. */
    struct copy_age *running;
    uint32_t running_tid;
    uint64_t running_since;
    bool has_lost_switches;
    /** Some copy has outlived its use, and only costs its thread time. */
    _Atomic bool is_wasteful;
};

void youth_add_timer(struct youth *youth, uint64_t id);
/** Forgets all second timers. */
void youth_reset(struct youth *youth);

bool youth_owns(const struct youth *youth, const struct decoded *decoded);
/** For a switch that it owns. */
void youth_follow_switch(struct youth *youth, const struct decoded *decoded);
/** Switches may be missing. */
void youth_note_loss(struct youth *youth);
/** For a sample of either timer: as how many usual samples it counts. */
double youth_share(struct youth *youth, const struct decoded *decoded);
