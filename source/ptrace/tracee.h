// A thread that the ptrace source follows: what /proc and the catchers find out becomes events.
#pragma once

#include "base/clock.h"
#include "base/map.h"
#include "source/ptrace/catch.h"
#include "source/ptrace/code_watch.h"
#include "source/ptrace/ledger.h"

/** A thread or process that has not run for this long is idle, and is looked at less. */
#define IDLE_AFTER_NS (250 * NS_PER_MS)

/** What all tracees share. */
struct tracing {
    struct queue *queue;
    uint64_t period_ns;
    bool tells_switches;
    bool is_sampling;
    /** When the present look began. */
    uint64_t now;
    /** Used by all of them while they were sampled. */
    uint64_t cpu_ns;
    struct map threads;
};

struct traced_process {
    pid_t pid;
    /** Its leader's. A process with the same id and another birth is a stranger. */
    uint64_t rough_birth;
    VECTOR(struct tracee *) threads;
    /** Only some of its threads were asked for. */
    bool is_partial;
    /** It was launched, and is not sampled before its exec. */
    bool awaits_exec;
    /** We may not look into it. */
    bool is_hidden;
    /** It has been seen to get signals that it ignores. */
    bool gets_ignored_signals;
    /** It was seen to get one that it handles, so its leader is not stopped until then. */
    uint64_t leader_spared_until;
    /** It is left alone until then, for another tracer. */
    uint64_t spared_until;
    uint64_t last_active;

    /** The last that was read of any of its threads. */
    struct thread_stat stat;
    struct program_image image;
    uint64_t image_since;
    struct code_watch code;
    uint64_t code_checked_at;

    uint64_t cpu_ns;
    struct tick_charges charges;
    struct tick_tally tally;
    /** The ticks since the last look that found it in the kernel, and so gave no thread a sample.
     */
    uint64_t spoiled_ns;
    /** Its CPU time since the last tick that hit it. */
    uint64_t uncharged_ns;
    /** Earlier time, split as the ticks were, that no ledger or sample has yet. */
    int64_t unbooked_user_ns;
    uint64_t unbooked_kernel_ns;
    /** The CPU time of its ended children: as last read, and what is counted of that. */
    uint64_t reaped_ns;
    uint64_t counted_reaped_ns;

    /** Some idle thread had run or ended by then, so each is due for a look. */
    uint64_t stirred_at;
    bool has_looks_due;
    size_t next_thread;
};

struct tracee {
    struct thread_id id;
    struct traced_process *process;
    size_t index;
    /** It gets no samples and no events. */
    bool is_only_bystander;
    /** As last read; the name is the one that was told. */
    struct thread_stat stat;
    enum thread_state state;
    uint64_t last_active;
    uint64_t looked_at;
    struct ledger ledger;
    unsigned refusals;
    unsigned times_spared;

    /** As a bystander: when it was last found in a call at risk, and in one that comes to harm. */
    enum wake_risk risk;
    uint64_t at_risk_at;
    uint64_t in_harm_at;
};

enum tracee_origin {
    TRACEE_ATTACHED,
    TRACEE_NEWBORN,   // its CPU time so far counts; the caller has told of its birth
    TRACEE_BYSTANDER, // it was not asked for
};

void tracee_add(struct tracing *tracing, struct traced_process *process, pid_t tid,
                const struct thread_stat *stat, enum tracee_origin origin);
/** Tells nothing. */
void tracee_drop(struct tracing *tracing, struct tracee *tracee);
/** Tells of its exit, and drops it. */
void tracee_end(struct tracing *tracing, struct tracee *tracee);

/** Brings it up to date, which can end it, or after an exec all others. Returns CPU time used. */
uint64_t tracee_look(struct tracing *tracing, struct tracee *tracee);
void tracee_on_catch(struct tracing *tracing, struct tracee *tracee, struct catch *catch);
/** When sampling starts. */
void tracee_start(struct tracing *tracing, struct tracee *tracee);

/** Tells if the ticks, and so the samples, meet the process at fixed points of its cycle. */
void process_tally_ticks(struct tracing *tracing, struct traced_process *process,
                         struct tick_tally more);
/** Returns whether `stat` shows a new program. Then the leader is the only thread left. */
bool process_follow_exec(struct tracing *tracing, struct traced_process *process,
                         const struct thread_stat *stat);

static inline bool is_lately(const struct tracing *tracing, uint64_t time)
{
    return time && time + IDLE_AFTER_NS >= tracing->now;
}
