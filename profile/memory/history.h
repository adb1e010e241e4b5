// The samples of a live profile, kept for days in bounded memory.
#pragma once

#include "profile/memory/copier.h"
#include "profile/query/query.h"

enum {
    HISTORY_MAX_SAMPLES = 1 << 17,
    HISTORY_MAX_MARKERS = 1 << 14,
    HISTORY_CHECKPOINTS = 64,
};

struct checkpoint {
    struct profile_facts facts;
    /** All that had been sampled by then. */
    uint64_t samples;
    uint64_t weight;
};

/** The profile's logs are its store: nothing else may empty them. Start it zeroed, but for that. */
struct history {
    struct profile *profile;
    /** Of all samples since the start, however few of them are still kept. */
    struct sample_counts counts;
    /** The profile's facts at the last reset. */
    struct profile_facts start;

    // Private.
    size_t counted;
    struct table_meter meter;
    bool thinned;
    uint64_t draws;
    /** The oldest first. */
    VECTOR(struct checkpoint) checkpoints;
};

void history_deinit(struct history *history);

/**
 * Takes in what is new. Where the samples have grown too many, it keeps a fair choice of the older
 * ones, with the weight of all.
 */
void history_update(struct history *history);
/** Whether the profile's tables have grown enough to be worth a transfer. */
bool history_wants_copy(struct history *history);
/** Copies what it still needs. The copy must then take the profile's place. */
void history_copy_rows(struct history *history, struct copier *copier);
/** Forgets all samples and markers so far. */
void history_reset(struct history *history);

/** About the last `length_ns` before the last update; for 0, all since the start. */
struct stretch history_stretch(const struct history *history, uint64_t length_ns);
/** The profile, with facts that count from the start. It shares the tables: only read it. */
struct profile history_view(const struct history *history);
MUST_CHECK struct error *history_save(struct history *history, const char *path, char **saved_ret);
