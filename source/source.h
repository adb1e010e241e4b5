// The interface of every source of events.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/kernel_list.h"
#include "base/source_plan.h"
#include "base/vector.h"
#include "source/event.h"
#include "source/further.h"

struct source;

typedef void event_handler(const struct event *event, void *context);

/** How soon a live source is to deliver samples. Each wake-up costs as much as several of them. */
enum urgency {
    URGENCY_USUAL, // whenever a ring has been drained
    URGENCY_HIGH,  // within a few milliseconds
    URGENCY_LOW,   // some 20 times a second, while there is nothing but samples
    URGENCY_LEAST, // once a second, unless something else comes
};

/** The samples among many events that are about to be handed over, in order. */
struct backlog {
    VECTOR(const struct event *) samples;
    size_t bytes;
};

/** As many as x86 has. */
#define MOST_BREAKPOINTS 4

/** Instructions of one process. A zeroed one is none. */
struct breakpoint_wish {
    uint32_t pid;
    uint32_t count;
    uint64_t avmas[MOST_BREAKPOINTS];
};

struct source_ops {
    /** Hands over the events that are waiting, in order of time. A live source never blocks. */
    struct error *(*read)(struct source *source, event_handler *handle, void *context);
    /** For a live source with no `fd`: sleeps until `read` has work, or for a few milliseconds. */
    void (*await)(struct source *source);
    /** Switches the sampling of a live source on or off. It still follows threads and mappings. */
    void (*set_sampling)(struct source *source, bool on);
    /** Has a live source with an `fd` deliver all events up to now, at once. */
    void (*catch_up)(struct source *source);
    /** Optional. For a while, an EVENT_LOOK tells what that thread does at random instants. */
    void (*watch_waits)(struct source *source, uint32_t pid, uint32_t tid);
    /** Optional. In place of all before. Returns whether an EVENT_BREAKPOINT will tell of hits. */
    bool (*set_breakpoints)(struct source *source, const struct breakpoint_wish *wish);
    /**
     * For LIVE_SERVICE: follows that process from now on, unless it does already. If it
     * `is_newborn`, its CPU time so far counts as unwatched. Returns 0, EEXIST or another errno.
     */
    int (*adopt)(struct source *source, uint32_t pid, bool is_newborn);
    /** Ends sampling. What was taken until then can still be read. */
    void (*stop)(struct source *source);
    /** For live_wait(); NULL in a source that leaves children alone. */
    bool (*allows_wait)(struct source *source);
    void (*destroy)(struct source *source);
};

struct source {
    const struct source_ops *ops;
    /** "perf", "ptrace", "trace" or "perf.data". */
    const char *name;
    /** Such as "cpu-clock". */
    const char *event_name;
    /** What a sample's weight counts, in the plural: "nanoseconds", "cycles", "faults". */
    const char *unit;
    /** Samples a second, or else events a sample. A timer that is a little off has both. */
    uint64_t hz;
    uint64_t period;
    struct further_event further[MAX_FURTHER_EVENTS];
    size_t further_count;
    /** A sample can also stand for this many before it, which were skipped. */
    uint64_t most_skips_a_sample;
    uint64_t stack_bytes;
    /** The ELF machine of the kernel that took the samples. */
    uint16_t machine;
    /** The pids are of processes that run here and now, and times are on CLOCK_MONOTONIC. */
    bool is_live;
    bool samples_kernel;
    bool is_whole_machine;
    /** It has EVENT_CALLS, and no other source beside it. To switch it off is to pause. */
    bool traces_calls;
    /** It has EVENT_HEAP, and so four measures. It comes last. */
    bool samples_heap;
    /** Of a stored recording. Once it has a path, it stays as it is. */
    struct kernel_list kernel_list;
    /** Of a stored recording: when it was last written, in Unix nanoseconds; 0 if unknown. */
    uint64_t written_unix_ns;
    /** Its switches tell only whether a thread is blocked. EVENT_CPU_TIME tells how long it ran. */
    bool polls_states;
    /** Tells a live source what to read beside its copies of stacks; else NULL. See live/reach.h.
     */
    struct stack_reach *reach;
    /** A line to show the user at the start, or NULL. */
    const char *notice;
    /** Readable when `read` has work; -1 if it always has, or if `await` tells. */
    int fd;

    // Brought up to date by `read`.
    /** No event will follow: the source was stopped, or its targets or its file have ended. */
    bool ended;
    /** It is short of room for what `read_limit` holds back, so the first source should hurry. */
    bool is_pressed;
    /** Every event up to this time has been handed over. */
    uint64_t read_until;
    /** The CPU time of the targets while they were followed, sampled or not; 0 if unknown. */
    uint64_t cpu_ns;
    /** NULL for a source that opens no perf events. */
    const char *plan_name;
    struct source_plan plan;

    // Set by the reader.
    /** The next source of the same recording, or NULL. See sources.h. */
    struct source *next;
    /** For all but the first: `read` holds later events back, and `fd` does not tell of those. */
    uint64_t read_limit;
    _Atomic enum urgency urgency;
    /** `urgency` may fall to URGENCY_LEAST. */
    bool may_doze;
    /** Optional. A `read` that has fallen behind calls it first, with the handler's context. */
    void (*preview)(const struct backlog *backlog, void *context);
};

/** Of a live one: it may miss a process or a mapping that doesn't last. */
static inline bool source_polls_mappings(const struct source *source)
{
    return !source->plan_name;
}

static inline void source_destroy(struct source *source)
{
    if (source)
        source->ops->destroy(source);
}
DEFINE_GUARD(source)
