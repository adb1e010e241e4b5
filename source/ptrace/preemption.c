#include "source/ptrace/preemption.h"

#include <stdio.h>

#include "base/clock.h"

#define MAX_CHECKS 4
#define STIR_STEP_NS 1024

static void close_files(const struct scheduler_files *files)
{
    fd_guard(&files->sched_fd);
    fd_guard(&files->schedstat_fd);
}

bool preemption_init(struct preemption *preemption, struct wake_habits *habits)
{
    struct thread_id self = { getpid(), gettid() };
    *preemption = (struct preemption){
        .own = { self.tid, procfs_open_for_polling(self, "sched"),
                 procfs_open_for_polling(self, "schedstat") },
        .theirs = { 0, -1, -1 },
        .habits = habits,
    };
    return preemption->own.sched_fd >= 0 && preemption->own.schedstat_fd >= 0;
}

void preemption_deinit(struct preemption *preemption)
{
    close_files(&preemption->own);
    close_files(&preemption->theirs);
}

void preemption_prepare(struct preemption *preemption)
{
    preemption->charges = tick_own_charges();
    preemption->counts = procfs_poll_run_counts(preemption->own.schedstat_fd);
}

bool preemption_is_proven(struct preemption *preemption, bool was_on_time)
{
    uint64_t now = clock_now();
    preemption->switched = procfs_poll_sched_times(preemption->own.sched_fd);
    struct run_counts counts = procfs_poll_run_counts(preemption->own.schedstat_fd);

    int64_t lag = (int64_t)(now - preemption->switched.ran_at);
    preemption->tick_may_be_uncharged =
        lag - preemption->habits->clock_lag_ns > (int64_t)tick_length() * 3 / 4;
    preemption->habits->clock_lag_ns = lag;

    if (counts.turns != preemption->counts.turns + 1 || !preemption->switched.ran_at)
        return false;
    uint64_t delay_ns = counts.delay_ns - preemption->counts.delay_ns;
    bool is_quick = wake_habits_judge(preemption->habits, preemption->counts, counts, now);
    preemption->is_inexact = is_quick && delay_ns;
    if (is_quick)
        return true;
    // The scheduler may have picked a third thread first.
    preemption->switched.ran_at -= delay_ns;
    return was_on_time;
}

bool preemption_still_holds(const struct preemption *preemption)
{
    return tick_own_charges() == preemption->charges;
}

static bool has_waited_since(const struct preemption *preemption, struct thread_id thread,
                             int sched_fd)
{
    if (!preemption->is_inexact)
        return procfs_poll_sched_times(sched_fd).ran_at == preemption->switched.ran_at;
    // It may have left the CPU to block in a system call, and even have been woken by now.
    bool is_runnable = procfs_state(thread) == 'R';
    struct sched_times times = procfs_poll_sched_times(sched_fd);
    return is_runnable && times.ran_at == preemption->switched.ran_at &&
           times.stirred_at + STIR_STEP_NS > preemption->switched.stirred_at &&
           times.stirred_at < preemption->switched.stirred_at + STIR_STEP_NS;
}

bool preemption_was_of(struct preemption *preemption, struct thread_id thread,
                       struct preempted *ret)
{
    struct scheduler_files *files = &preemption->theirs;
    if (files->tid != thread.tid) {
        SCOPED(fd_guard) int sched_fd = procfs_open_for_polling(thread, "sched");
        if (procfs_poll_sched_times(sched_fd).ran_at != preemption->switched.ran_at)
            return false;
        close_files(files);
        *files = (struct scheduler_files){ thread.tid, take_fd(&sched_fd),
                                           procfs_open_for_polling(thread, "schedstat") };
    }
    uint64_t began = clock_now();
    *ret =
        (struct preempted){ files->schedstat_fd, procfs_poll_run_counts(files->schedstat_fd), 0 };
    ret->quickest_check_ns = clock_now() - began;
    if (!ret->counts.turns) // it has ended, and its id may be another's
        files->tid = 0;
    return ret->counts.turns && has_waited_since(preemption, thread, files->sched_fd);
}

bool preempted_still_waits(struct preempted *preempted)
{
    // We can lose the CPU on the way back from the read. Only the clock shows that, as it takes no
    // further system call.
    for (int tries = 0; tries < MAX_CHECKS; tries++) {
        uint64_t began = clock_now();
        if (procfs_poll_run_counts(preempted->schedstat_fd).turns != preempted->counts.turns)
            return false;
        uint64_t took = clock_now() - began;
        bool was_quick = took <= 2 * preempted->quickest_check_ns;
        preempted->quickest_check_ns = MIN(preempted->quickest_check_ns, took);
        if (was_quick)
            return true;
    }
    return false;
}
