// What has been taken out of one ring, and waits for the drain. A sample takes its whole room in
// the ring, but here only the bytes that count. So a ring of a few samples is enough.
#pragma once

#include <pthread.h>

#include "perf/crowds/overload.h"
#include "perf/open/perf_events.h"
#include "perf/read/instant.h"
#include "perf/read/youth.h"
#include "source/blocks.h"
#include "source/live/reach.h"
#include "source/thinner.h"

/** By then the recorder has seen whether a thread needs reads. */
#define EAGER_ON_TRIAL_NS (100 * NS_PER_MS)

/** What its event points at follows it. */
struct letter {
    enum decode_result result;
    /** A sample of the second timer (youth.h). */
    bool is_young;
    /** A sample that the recorder should learn from at once. */
    bool is_urgent;
    /** For a loss: the records that the kernel has told of. */
    uint64_t dropped;
    struct decoded decoded;
};

struct inbox {
    /** Guards the channel's ring, and all down to `taken`. */
    pthread_mutex_t lock;
    struct channel *channel;
    /** Only to tell whose a record is. */
    struct perf_events *perf;
    /** A copy, since the drain changes its own. */
    struct attrs attrs;
    struct stack_reach *reach;
    /** How far our clock is ahead of the kernel's. */
    int64_t clock_offset;
    size_t max_bytes;

    struct blocks blocks;
    struct youth youth;
    struct overload overload;
    struct thinner thinner;
    uint64_t latest_time;
    /** Told by the kernel since the last sample. */
    uint64_t dropped;
    uint64_t huge_stacks;
    struct byte_vector read_buffer;
    /** Since the drain last looked. */
    size_t fresh_bytes;
    bool has_news;
    /** It has all records up to then. */
    _Atomic uint64_t filled_until;
    /** Its reader has been late among a crowd. Until then, the ring is left to the relief. */
    _Atomic uint64_t crowded_until;
    /** Samples are likely to need reads until then. */
    _Atomic uint64_t eager_until;
    /** A reader has come too late for a read, and is likely to again until then. */
    _Atomic uint64_t late_until;

    // The drain's own.
    struct block *taken;
    size_t offset;
    struct letter *next;
};

void inbox_init(struct inbox *inbox, struct perf_events *perf, size_t channel,
                struct stack_reach *reach, int64_t clock_offset);
void inbox_deinit(struct inbox *inbox);

/** For the CPU's reader. Returns whether the drain should come. */
bool inbox_fill(struct inbox *inbox, struct instant *instant);

// See relief.h.

/** Reserves memory: whoever has to wait for a lock of malloc() or of the kernel waits for long. */
void inbox_prepare_for_crowd(struct inbox *inbox);
/** For a turn that `began` just now. It never waits. */
void inbox_relieve(struct inbox *inbox, uint64_t began, bool is_first);
bool inbox_is_crowded(const struct inbox *inbox, uint64_t now);

// For the drain.

/**
 * Empties the ring up to the time `limit`, which was read before the call. A sample from after
 * `spare_from` is left to the reader. Returns the time up to which the inbox has all.
 */
uint64_t inbox_fill_up_to(struct inbox *inbox, uint64_t limit, uint64_t spare_from);
/** The oldest letter, or NULL. It stays until inbox_pop(). */
struct letter *inbox_peek(struct inbox *inbox);
void inbox_pop(struct inbox *inbox);

/** Tells of the records that were `dropped` last, and of losses that no sample stands for. */
void inbox_end(struct inbox *inbox, uint64_t dropped, uint64_t time);
