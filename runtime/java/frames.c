#include "runtime/java/frames.h"

#include "base/hash.h"

void java_frames_deinit(struct java_frames *frames)
{
    vector_deinit(&frames->all);
    id_index_deinit(&frames->index);
}

static uint64_t hash_places(const struct profile_place *places, size_t count)
{
    return secret_hash_bytes(places, count * sizeof *places);
}

void java_frames_copy_rows(struct java_frames *frames, struct copier *copier)
{
    frames->methods = copy_module(copier, frames->methods);
    frames->stubs = copy_module(copier, frames->stubs);
    frames->generation++;
    id_index_deinit(&frames->index);
    size_t kept = 0;
    vector_for_each (old, &frames->all) {
        if (!copier_has_frame(copier, *old))
            continue;
        frame_id id = frames->all.items[kept++] = copy_frame(copier, *old);
        const struct profile_frame *frame = &copier->to->frames.items[id];
        id_index_add(&frames->index,
                     hash_places(&copier->to->places.items[frame->first_place], frame->place_count),
                     id);
    }
    frames->all.count = kept;
}

struct profile_place java_place(struct java_frames *frames, struct profile *profile,
                                const char *method, const char *file)
{
    if (!frames->methods)
        frames->methods = profile_add_module(profile, JAVA_MODULE, "");
    struct profile_place place = { .function =
                                       profile_intern_function(profile, method, frames->methods) };
    place.file = profile_intern_string(profile, file);
    return place;
}

frame_id java_frame(struct java_frames *frames, struct profile *profile, enum frame_kind kind,
                    uint64_t avma, const struct profile_place *places, size_t count)
{
    uint64_t hash = hash_places(places, count);
    id_index_for_each_match (id, &frames->index, hash) {
        const struct profile_frame *frame = &profile->frames.items[id];
        if (frame->kind == kind && frame->place_count == count &&
            memcmp(&profile->places.items[frame->first_place], places, count * sizeof *places) == 0)
            return id;
    }
    module_id module = profile->functions.items[places->function].module;
    frame_id id = profile_add_frame(profile, kind, module, avma, avma);
    profile_name_frame(profile, id, places, count);
    id_index_add(&frames->index, hash, id);
    vector_push(&frames->all, id);
    return id;
}

module_id java_stub_module(struct java_frames *frames, struct profile *profile)
{
    if (!frames->stubs)
        frames->stubs = profile_add_module(profile, JVM_MODULE, "");
    return frames->stubs;
}

frame_id java_stub_frame(struct java_frames *frames, struct profile *profile, uint64_t avma,
                         const char *name)
{
    struct profile_place place = { .function = profile_intern_function(
                                       profile, name, java_stub_module(frames, profile)) };
    return java_frame(frames, profile, FRAME_KIND_JIT, avma, &place, 1);
}
