// How much of a thread's CPU time still needs samples. Ticks in the kernel are all counted, but
// only some in user code can be sampled. So that shares stay right, those stand for the others too.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** A sample says little about what a thread did long before it. */
#define MAX_PERIODS_A_SAMPLE 16

struct ledger {
    /** The thread's, when last read. */
    uint64_t cpu_ns;
    /** Not in any sample yet: in all, and the kernel's part. Rounding can take them below 0. */
    int64_t owed_ns;
    int64_t kernel_owed_ns;
    /** Lately forgone, though it may turn out to be the thread's own time in the kernel. */
    int64_t forgone_ns;
};

/** Takes the thread's total, and returns how much that has grown. */
uint64_t ledger_add_cpu(struct ledger *ledger, uint64_t cpu_ns);

/** Each returns how many periods a sample now stands for, and books them. */
uint64_t ledger_take_kernel(struct ledger *ledger, uint64_t period_ns);
uint64_t ledger_take_user(struct ledger *ledger, uint64_t period_ns, int64_t most_ns);

/**
 * For time in which some thread of the process was in the kernel, less this one's own, which is
 * told late. What the others did then may be unlike the rest of their work, so no sample stands for
 * it.
 */
void ledger_forgo(struct ledger *ledger, uint64_t spoiled_ns, uint64_t own_ns);
/** No later sample will stand for more than `kept_ns` of the time in user code so far. */
void ledger_write_off(struct ledger *ledger, uint64_t kept_ns);
/** Nor for any time at all. */
void ledger_clear(struct ledger *ledger);

/** A process's latest CPU time, as it was, and as the ticks that hit it make it out to be. */
struct tick_tally {
    uint64_t used_ns;
    uint64_t charged_ns;
};

/** Returns true when the two are too far apart for chance: the process keeps step with the ticks.
 */
bool tick_tally_add(struct tick_tally *tally, struct tick_tally more, uint64_t tick_ns);
