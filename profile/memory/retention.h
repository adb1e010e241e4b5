// Keeps a live profile's memory bounded, whatever is done with it.
//
// Rows go in two ways. The logs are trimmed as the policy says, unless an output empties them
// first. And once the other tables have grown enough, a compaction drops what nothing refers to.
#pragma once

#include "base/clock.h"
#include "profile/memory/holder.h"
#include "profile/memory/window.h"

/** A limit of 0 is none. */
struct retention_policy {
    /** Samples and markers that are older than this go. */
    uint64_t ns;
    /** If the profile is larger than this, the oldest go early. */
    uint64_t bytes;
    /** They don't: whoever sees `is_over_limit` has to hand them out, and forget them. */
    bool loses_nothing;
    /** Beyond this many, the older samples are thinned. */
    size_t samples;
    /** Likewise beyond this many rows of stacks. */
    size_t stacks;
    /** Beyond this many, the older markers go. Likewise for renames. */
    size_t markers;
    /** The least time between two compactions, unless one is urgent. */
    uint64_t generation_ns;
    /** As in struct compaction. */
    bool keeps_frames;
};

/** What has had no sample for a minute is seldom needed again, and so seldom stored twice. */
#define RETENTION_OF_FILE ((struct retention_policy){ .generation_ns = 60 * NS_PER_SECOND })
#define RETENTION_OF_TRACE                                                                         \
    ((struct retention_policy){ .generation_ns = UINT64_MAX, .keeps_frames = true })
#define RETENTION_OF_SCREEN                                                                        \
    ((struct retention_policy){ .samples = 1 << 17, .stacks = 1 << 20, .markers = 1 << 14 })

/** The size of the rows that only a compaction frees. */
struct table_meter {
    size_t counted_strings;
    size_t string_bytes;
    /** After the last compaction. */
    size_t kept_bytes;
};

struct retention {
    struct retention_policy policy;
    /** The profile, and the time from which on its logs are whole. */
    struct window window;
    /** Set it to the earliest end of an excerpt that is still to be made: age counts from there. */
    uint64_t awaited_end;
    /** The profile has passed `policy.bytes` since the last compaction. */
    bool is_over_limit;
    /** Up to here, samples were dropped for lack of room rather than for their age. */
    uint64_t shed_until;

    // Private.
    struct id_holders holders;
    struct table_meter meter;
    uint64_t compacted_at;
    uint64_t next_shedding;
    size_t kept_blocks;
};

void retention_init(struct retention *retention, struct profile *profile,
                    struct retention_policy policy);
void retention_deinit(struct retention *retention);
/** Add those that make rows before those that use them. `self` is borrowed. */
void retention_add_holder(struct retention *retention, const struct id_holder_ops *ops, void *self);
/** Call it whenever the profile has grown. It costs next to nothing unless rows have to go. */
void retention_step(struct retention *retention);

/** The size of the profile's rows, as `policy.bytes` counts it. */
size_t retention_bytes(struct retention *retention);
/** The start of the time that `policy.ns` keeps before `end`. */
uint64_t retention_start(const struct retention *retention, uint64_t end);
