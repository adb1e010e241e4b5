// What to ask of perf_event_open(), given what this kernel offers to this user.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "perf/open/event_kind.h"
#include "perf/open/plan.h"

struct kernel_offer {
    bool kernel_samples;
    bool build_ids;   // Linux 5.12
    bool lost_counts; // Linux 6.0
    /** A counter can leave out virtual machines. Apple's can do nothing else. */
    bool host_only;
};

/** The result of read() on an event with one of these attrs. */
struct event_counts {
    uint64_t value;
    uint64_t running_ns;
    /** Absent without `lost_counts`. */
    uint64_t lost;
};

/** Both give records that either decodes. */
struct attrs {
    struct perf_event_attr sampler;
    /** Takes no samples: it reports mappings, names, forks and exits. */
    struct perf_event_attr tracker;
    /** Those of the further events. Their samples go to the rings of the sampler's. */
    struct perf_event_attr further[MAX_FURTHER_EVENTS];
    size_t further_count;
};

/** Whether the weights of their samples are nanoseconds. */
static inline bool samples_by_clock(const struct attrs *attrs)
{
    return attrs->sampler.type == PERF_TYPE_SOFTWARE &&
           attrs->sampler.config == PERF_COUNT_SW_CPU_CLOCK;
}

/** 0 is the sampler. */
static inline const struct perf_event_attr *attr_of_event(const struct attrs *attrs, size_t further)
{
    return further ? &attrs->further[further - 1] : &attrs->sampler;
}

/** How full a ring for samples is when its reader is woken. */
uint32_t attr_watermark(size_t ring_bytes);

/** Returns a descriptor, or a negative errno. */
int attr_open(const struct perf_event_attr *attr, pid_t tid, int cpu);

/** Tries `counter` on the calling thread. Returns 0, or the errno with which it is refused. */
MUST_CHECK int attr_probe(const struct event_kind *event_kind, struct kernel_offer *ret);

/** Adds the samples a second that this event will give. */
void attr_add_rate(const struct event_kind *event_kind, const struct live_options *options,
                   struct plan_input *input);

struct attrs attrs_create(const struct live_options *options, const struct event_kind *event_kind,
                          struct kernel_offer offer, const struct plan *plan);

/** `options`, `offer` and `plan` are those that made `attrs`. */
void attrs_add_further(struct attrs *attrs, const struct live_options *options,
                       const struct event_kind *event_kind, struct kernel_offer offer,
                       const struct plan *plan);

/** It writes nothing, but others can share its ring. */
struct perf_event_attr attr_of_anchor(const struct attrs *attrs);

// See perf/read/forkers.h.
struct perf_event_attr attr_of_second_timer(const struct attrs *attrs, uint64_t period_ns,
                                            uint32_t max_stack_bytes);
/** No timer has this period, so it tells the hits of a breakpoint from samples. */
#define BREAKPOINT_PERIOD 1
/** Beside a timer, for one thread. It starts disabled. */
struct perf_event_attr attr_of_breakpoint(const struct attrs *attrs, uint64_t avma,
                                          uint32_t max_stack_bytes);
struct perf_event_attr attr_of_guard(void);

/** What makes up for the time in which other events had the counter; 0 if that is slight. */
static inline double counter_scale(uint64_t cpu_ns, uint64_t counted_ns)
{
    return counted_ns && counted_ns < cpu_ns / 50 * 49 ? (double)cpu_ns / (double)counted_ns : 0;
}

#define SCALED_CAUSE "events took turns on the CPU's counters, so their counts are scaled estimates"
#define SCALED_ADVICE "For exact ones, record fewer events, and while no other profiler runs."

/**
 * Counts a PERF_COUNT_HW_* of `child` and its heirs from its exec on. A read gives the count, and
 * for how long it was enabled and ran. Returns a descriptor, or -1.
 */
int counter_open(uint64_t config, pid_t child);
