// Turns one thread's switches, samples and snapshots into entries that add up to its lifetime.
#pragma once

#include "record/waits/pool.h"
#include "source/event.h"

/** The same for all threads of a recording. */
struct timesheet_rules {
    /** Between two samples, and the most CPU time that one may stand for. */
    uint64_t period;
    uint64_t reach;
    /** Switches only tell whether the thread is blocked. */
    bool is_polled;
    /** States that are shorter than this are pooled even where their place is known. */
    uint64_t grain;
};

/** A snapshot, or a look at a random instant, or both. The time of either is 0 if it is not. */
struct glimpse {
    /** The later of the two. */
    uint64_t time;
    uint64_t seen_at;
    bool was_awake;
    struct wait_place place;
    struct look_event look;
};

/** A zeroed one has yet to begin. */
struct timesheet {
    /** Ready for the profile, after timesheet_settle(). The caller empties it. */
    struct entries entries;
    /** The time up to which it is accounted for, its state since, and when that began. */
    uint64_t since;
    enum thread_state state;
    uint64_t entered;
    /** Totals, for a comparison with the kernel's. */
    uint64_t runnable_ns;
    uint64_t sampled_ns;
    /** The end of the latest wait that no more than a look has shown. */
    uint64_t missed_at;
    /** Of the latest wait that has ended. */
    struct wait_place last_wait_place;

    // Private.
    /** They come ahead of the switches, and wait here in order of time. */
    VECTOR(struct glimpse) glimpses;
    /** Of the wait that is under way. */
    struct wait_place wait_place;
    uint64_t seen_asleep_at;
    bool has_snapshot;
    /** It does not go into the pool of missed waits. */
    bool has_own_entry;
    /** The instants that sample short waits: when the next one is, unless a look comes first. */
    uint64_t next_instant;
    uint64_t look_period;

    /** The latest sample, or nothing if the thread has blocked since. */
    struct wait_place run_place;
    uint64_t sampled_at;
    uint64_t sample_weight;
    /** Time on a CPU since the latest sample, and since one was last due. */
    uint64_t ran_ns;
    uint64_t quiet_ns;
    /** The usual length of its turns on a CPU. */
    uint64_t turn_ns;
    /** Time on a CPU, less the weight of the samples and entries. */
    int64_t unsampled_ns;
    /** Where states are polled: the time that it was not blocked, less its CPU time. */
    int64_t awake_ns;

    struct pool seen_waits;
    struct pool missed_waits;
    struct pool preemptions;
    struct pool silences;
};

void timesheet_deinit(struct timesheet *sheet);

/** Starts, or starts afresh after timesheet_settle() has been final. */
void timesheet_begin(struct timesheet *sheet, enum thread_state state, uint64_t time);
void timesheet_enter(struct timesheet *sheet, const struct timesheet_rules *rules,
                     enum thread_state state, uint64_t time);
/** `place` is unknown where the sample's stack is. */
void timesheet_add_sample(struct timesheet *sheet, const struct timesheet_rules *rules,
                          uint64_t time, uint64_t weight, struct wait_place place);
/** Where states are polled: it has run for that much more by `time`. */
void timesheet_add_cpu_time(struct timesheet *sheet, const struct timesheet_rules *rules,
                            uint64_t time, uint64_t ns);

/** A snapshot that was taken because the thread was blocked, not at a random instant. */
void timesheet_add_snapshot(struct timesheet *sheet, const struct wait_site *site,
                            struct wait_place place);
/** `place` is that of the look's site, if it has one. */
void timesheet_add_look(struct timesheet *sheet, const struct look_event *look,
                        struct wait_place place);
/** The wait that is under way may have ended unseen, so its place is no longer known. */
void timesheet_doubt_wait(struct timesheet *sheet);

/** Accounts for the time up to `time`. Unless `is_final`, what is not known yet is held back. */
void timesheet_settle(struct timesheet *sheet, const struct timesheet_rules *rules, uint64_t time,
                      bool is_final);

/** Calls `visit` with each place that it holds. */
void timesheet_each_place(struct timesheet *sheet, void (*visit)(struct wait_place *, void *),
                          void *context);
