// Counts what the samples do not show: the targets' CPU time, and the records that were lost.
#pragma once

#include "perf/open/perf_events.h"

struct accounting {
    struct perf_events *perf;
    /** The events count the time of others too, so the targets' is what their samples weigh. */
    bool goes_by_samples;
    /** The targets' CPU time outside of pauses, as of the last count. */
    uint64_t cpu_ns;
    uint64_t paused_ns;
    /** CPU time that is known otherwise than from the events' counts. */
    uint64_t uncounted_ns;
    /** A count that is under way: the threads that it has done, and their sum. */
    size_t counted_threads;
    uint64_t counted_ns;
    uint64_t next_count_at;
    /** By event: what the weights of a shared counter are multiplied by; else 0. */
    double scales[1 + MAX_FURTHER_EVENTS];
    bool has_scaled;
    /** By event: what its samples have weighed, unscaled. */
    uint64_t sampled[1 + MAX_FURTHER_EVENTS];
    uint64_t began;
    uint64_t next_scaling_at;
    uint64_t told_further_losses[1 + MAX_FURTHER_EVENTS];
    /** For each channel, the records that the kernel has said it dropped. */
    uint64_t *told_losses;
};

void accounting_init(struct accounting *accounting, struct perf_events *perf, bool goes_by_samples);
void accounting_deinit(struct accounting *accounting);

/** Brings `cpu_ns` up to date at once. */
void accounting_count(struct accounting *accounting);
/** Does a slice of a count, if one is due. Returns whether that has brought `cpu_ns` up to date. */
bool accounting_count_on(struct accounting *accounting, uint64_t now);
/** Keeps the CPU time of a thread that is removed. */
void accounting_remove_thread(struct accounting *accounting, struct watched_thread *thread);
/** Leaves out all CPU time since the last count. */
void accounting_end_pause(struct accounting *accounting);

/** For a sample of the targets, from CPU-wide events. */
static inline void accounting_add_sample(struct accounting *accounting, uint64_t weight)
{
    if (accounting->goes_by_samples && samples_by_clock(&accounting->perf->attrs))
        accounting->uncounted_ns += weight;
}

/** Brings `scales` up to date, if that is due. */
void accounting_rescale(struct accounting *accounting, uint64_t now);
/** Whether the samples of an event, lost ones too, stand for far less than its count. */
bool accounting_has_shortfall(struct accounting *accounting);
/** The samples that a further event has lost since the last call. */
uint64_t accounting_take_loss(struct accounting *accounting, size_t further);

/** What an emptied channel has lost beyond `told_losses`: the kernel tells it only with the next
 * record. */
uint64_t accounting_untold_loss(const struct accounting *accounting, size_t channel);
