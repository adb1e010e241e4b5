// What a live view needs beside the samples that are kept: exact totals, and the recent past.
#pragma once

#include "profile/memory/holder.h"
#include "profile/query/query.h"

enum {
    HISTORY_CHECKPOINTS = 64,
};

struct checkpoint {
    struct profile_facts facts;
    /** All that had been sampled by then. */
    uint64_t samples;
    uint64_t weight;
};

/** Start it zeroed, but for the profile, and add it to that one's retention as a `history_holder`.
 */
struct history {
    struct profile *profile;
    /** Of all samples since the start, however few of them are still kept. */
    struct sample_counts counts;
    /** The profile's facts at the last reset. */
    struct profile_facts start;

    // Private.
    size_t counted;
    bool thinned;
    /** The oldest first. */
    VECTOR(struct checkpoint) checkpoints;
};

extern const struct id_holder_ops history_holder;

void history_deinit(struct history *history);

/** Takes in what is new, and ends a stretch. */
void history_update(struct history *history);
/** Forgets all samples and markers so far. */
void history_reset(struct history *history);

/** About the last `length_ns` before the last update; for 0, all since the start. */
struct stretch history_stretch(const struct history *history, uint64_t length_ns);
/**
 * The profile, with facts that count from the start and that go with `counts`. It shares the
 * tables: only read it.
 */
struct profile history_view(const struct history *history);
MUST_CHECK struct error *history_save(struct history *history, const char *path, char **saved_ret);
