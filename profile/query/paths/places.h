// The places of each frame as a query reads them: all, or all but the inlined calls; and none of
// an interpreter's machinery, unless that is asked for.
#pragma once

#include "profile/profile.h"

/** The tables of a large profile outgrow the caches. Loops over them prefetch this far ahead. */
#define ROWS_AHEAD 32

/** Start it zeroed, but for `profile`. */
struct frame_places {
    const struct profile *profile;
    /** It leaves of each frame only its real function and its labels. */
    bool no_inline;
    bool keeps_machinery;

    // Private. With `no_inline`: the places that are left, and by frame id where its own begin.
    VECTOR(struct profile_place) bare;
    struct u32_vector first_bare;
};

void frame_places_deinit(struct frame_places *places);
/** Catches up with the profile's frames. */
void frame_places_update(struct frame_places *places);

/** The outermost first. With those of machinery. */
static inline const struct profile_place *all_places_of_frame(const struct frame_places *places,
                                                              frame_id id, size_t *count_ret)
{
    if (places->no_inline) {
        const uint32_t *first = &places->first_bare.items[id];
        *count_ret = first[1] - first[0];
        return &places->bare.items[*first];
    }
    const struct profile_frame *frame = &places->profile->frames.items[id];
    *count_ret = frame->place_count;
    return &places->profile->places.items[frame->first_place];
}

/** Whether a frame of machinery does more than make calls and run instructions. */
bool machinery_does_own_work(const struct profile *profile, const struct profile_frame *frame);

/** Those that a view shows, which may be none. */
static inline const struct profile_place *places_of_frame(const struct frame_places *places,
                                                          frame_id id, size_t *count_ret)
{
    const struct profile_place *all = all_places_of_frame(places, id, count_ret);
    const struct profile_frame *frame = &places->profile->frames.items[id];
    if (UNLIKELY(frame->is_machinery) && !places->keeps_machinery &&
        !machinery_does_own_work(places->profile, frame))
        *count_ret = 0;
    return all;
}
