#include "profile/query/paths/places.h"

#include "base/text.h"

void frame_places_deinit(struct frame_places *places)
{
    vector_deinit(&places->bare);
    vector_deinit(&places->first_bare);
}

void frame_places_update(struct frame_places *places)
{
    if (!places->no_inline)
        return;
    const struct profile *profile = places->profile;
    vector_extend_to(&places->first_bare, 1);
    for (size_t id = places->first_bare.count - 1; id < profile->frames.count; id++) {
        const struct profile_frame *frame = &profile->frames.items[id];
        const struct profile_place *all = &profile->places.items[frame->first_place];
        for (size_t i = 0; i < frame->place_count; i++)
            if (i == 0 || all[i].label_site)
                vector_push(&places->bare, all[i]);
        vector_push(&places->first_bare, (uint32_t)places->bare.count);
    }
}

bool machinery_does_own_work(const struct profile *profile, const struct profile_frame *frame)
{
    function_id function = profile->places.items[frame->first_place].function;
    const char *name = profile_string(profile, profile->functions.items[function].name);
    // CPython's garbage collector, and its regular expressions.
    return starts_with(name, "gc_collect") || starts_with(name, "sre_ucs");
}
