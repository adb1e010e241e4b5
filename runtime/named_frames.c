#include "runtime/named_frames.h"

#include "base/hash.h"

static uint64_t hash_places(const struct profile_place *places, size_t count)
{
    return secret_hash_bytes(places, count * sizeof *places);
}

frame_id intern_named_frame(struct id_index *index, struct profile *profile, enum frame_kind kind,
                            uint64_t avma, const struct profile_place *places, size_t count)
{
    uint64_t hash = hash_places(places, count);
    id_index_for_each_match (id, index, hash) {
        const struct profile_frame *frame = &profile->frames.items[id];
        if (frame->kind == kind && frame->place_count == count &&
            memcmp(&profile->places.items[frame->first_place], places, count * sizeof *places) == 0)
            return id;
    }
    module_id module = profile->functions.items[places->function].module;
    frame_id id = profile_add_frame(profile, kind, module, avma, avma);
    profile_name_frame(profile, id, places, count);
    id_index_add(index, hash, id);
    return id;
}

void index_named_frames(struct id_index *index, const struct profile *profile, module_id module)
{
    for (frame_id id = 0; module && id < profile->frames.count; id++) {
        const struct profile_frame *frame = &profile->frames.items[id];
        if (frame->module == module)
            id_index_add(
                index, hash_places(&profile->places.items[frame->first_place], frame->place_count),
                id);
    }
}
