// Sends profiles to a Pyroscope server from a thread of its own. While the server can't take them,
// they wait in memory.
#pragma once

#include "profile/profile.h"
#include "session/push/credentials.h"

struct push_options {
    const char *url;
    /** From pyroscope_series(). */
    const char *series;
    const struct credentials *credentials;
    /** How often a profile comes. */
    uint64_t period_ns;
    /** The most that may wait. Beyond it, the oldest profiles are dropped. */
    size_t spool_bytes;
    /** As for profile_prepare_to_share(). */
    bool with_arguments;
    /** Called on the thread when the server starts to fail, or fails in a new way. It takes over
     * `trouble`. */
    void (*warn)(struct error *trouble);
};

enum push_fate {
    PUSH_SENT,
    PUSH_REFUSED,     // the server will never take it
    PUSH_CROWDED_OUT, // the spool was full
    PUSH_TOO_OLD,
    PUSH_UNSENT, // the time at the end ran out
    PUSH_FATE_COUNT,
};

/** Of profiles, by what became of them. */
struct push_counts {
    uint64_t by_fate[PUSH_FATE_COUNT];
};

struct pusher;

/** Borrows what `options` points at. */
MUST_CHECK struct error *pusher_create(const struct push_options *options, struct pusher **ret);
void pusher_destroy(struct pusher *pusher);

/** Takes over `profile`, and returns at once. */
void pusher_add(struct pusher *pusher, struct profile *profile);
/** Tries to send what is left, for `patience_ns` at most. Nothing may be added afterwards. */
struct push_counts pusher_finish(struct pusher *pusher, uint64_t patience_ns);
