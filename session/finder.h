// Finds the processes of a service as they come, and has a source follow them.
//
// No event tells an ordinary user of a stranger's birth or exec. So it asks the kernel for the last
// pid that was given out, and looks at each process less often the older that is.
#pragma once

#include "profile/profile.h"
#include "session/selector.h"
#include "session/wakeups.h"
#include "source/source.h"

/** The markers of a process that matches while its parent does not. Their detail names it. */
#define MARK_FOUND "sps:found"
#define MARK_ENDED "sps:ended"
/** Likewise, of one that cannot be recorded. */
#define MARK_LEFT_OUT "sps:left-out"

struct finder_options {
    const struct selector *selector;
    bool with_descendants;
    /** It has `adopt`. */
    struct source *source;
    struct profile *profile;
    /** The profile's time 0. */
    uint64_t epoch;
    /** Its cost counts for more than how soon it finds a process. */
    bool is_thrifty;
};

struct finder;

/** Takes in what runs now. Fails if there is some, and none can be followed. It borrows all. */
MUST_CHECK struct error *finder_create(struct finder_options options, struct finder **ret);
void finder_destroy(struct finder *finder);

/** Before a wait, and after it. */
void finder_watch(const struct finder *finder, struct wakeups *wakeups);
void finder_step(struct finder *finder, const struct wakeups *wakeups);
