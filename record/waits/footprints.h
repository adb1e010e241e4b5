// Tells where a thread has waited once it has been woken. The kernel then no longer gives its
// registers, but until it runs, its stack still holds the return addresses that led to the wait.
#pragma once

#include "profile/profile.h"
#include "record/waits/entry.h"
#include "source/event.h"
#include "unwind/walk.h"

/** Where a return address lies. Half of it is enough to tell it from others. */
struct return_slot {
    uint64_t avma;
    uint32_t low_half;
};

struct footprint {
    struct wait_place place;
    VECTOR(struct return_slot) slots;
};

/** Of one thread's latest waits. A zeroed one is empty. */
struct footprints {
    VECTOR_FIELDS(struct footprint);
};

void footprints_deinit(struct footprints *prints);

/** `walk` is that of the site's stack, with frames of `profile` as its tags. */
void footprints_learn(struct footprints *prints, const struct wait_site *site,
                      const struct unwind_stack *walk, const struct profile *profile,
                      struct wait_place place);
/** From where on a stack shows them all, or the latest ones if they are far apart. 0 for none. */
uint64_t footprints_lowest(const struct footprints *prints);
/** The one wait whose footprint is on the site's stack, as a guess; else an unknown place. */
struct wait_place footprints_find(const struct footprints *prints, const struct wait_site *site);
