// The other threads of a process, while one is stopped. The kernel drops a signal that a process
// ignores, but not while the thread that it is addressed to is traced: the leader, or for SIGCHLD
// the one that started the child. If that thread is stopped too, another is woken, whose call may
// fail.
#pragma once

#include "source/system/procfs.h"

#define MAX_BYSTANDERS 16

/** What a needless wake-up would do to a thread's call. */
enum wake_risk {
    RISK_NONE,     // the kernel resumes it
    RISK_MENDABLE, // it fails with EINTR, and a tracer can have it go on
    RISK_HARM,     // it comes back short, or its timeout is lost
    RISK_UNKNOWN,  // the thread is not blocked
};

enum wake_risk wake_risk_of(struct thread_id thread, struct blocked_call *call_ret);

/** A thread that is in a call at risk, or that runs now and then and so may be by now. */
struct bystander {
    pid_t tid;
    /** It has been in its call since then at the latest, if its CPU time is still `cpu_ns`. */
    uint64_t since;
    uint64_t cpu_ns;
    /** The worst that it was lately found at, and may be at again at any moment. */
    enum wake_risk habit;
};

/** Those of one process. */
struct bystanders {
    struct bystander items[MAX_BYSTANDERS];
    size_t count;
    /** Some that are at risk have no room here, or signals are known to come. */
    bool rule_out_stops;
    /** It lately got one that it handles, which would go to another thread than the leader too. */
    bool spare_leader;
};

/** Bystanders that the calling thread traces. Only its exit lets them go without waking them. */
struct guards {
    struct guard {
        pid_t tid;
        /** 0 if it was in no call that needs mending. */
        uint64_t since;
        struct blocked_call call;
    } items[MAX_BYSTANDERS];
    size_t count;
    uint64_t dropped_signals;
};

/** Returns false if `thread` can't be stopped without risk to the others. */
bool guards_post(struct guards *guards, struct thread_id thread, uint64_t dropped_signals,
                 const struct bystanders *bystanders);
/**
 * Call it last before the stopped thread is let go. If that took a signal for which a guard was
 * woken, the guard would never stop for us. Returns the signals that were pending.
 */
uint64_t guards_await_signals(const struct guards *guards, pid_t stopped_tid);
/** Mends the calls of those that an ignored signal has woken, and returns their number. */
size_t guards_mend(const struct guards *guards);
/** The signals that wait for some thread of the process, by SIGNAL_BIT(). */
uint64_t pending_signals(pid_t stopped_tid);
