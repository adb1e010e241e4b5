#include "runtime/java/frames.h"

#include "runtime/named_frames.h"

void java_frames_deinit(struct java_frames *frames)
{
    id_index_deinit(&frames->index);
}

void java_frames_copy_rows(struct java_frames *frames, struct copier *copier)
{
    frames->methods = copy_module(copier, frames->methods);
    frames->stubs = copy_module(copier, frames->stubs);
    frames->generation++;
    id_index_deinit(&frames->index);
    index_named_frames(&frames->index, copier->to, frames->methods);
    index_named_frames(&frames->index, copier->to, frames->stubs);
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

frame_id java_stub_frame(struct java_frames *frames, struct profile *profile, uint64_t avma,
                         const char *name)
{
    if (!frames->stubs)
        frames->stubs = profile_add_module(profile, JVM_MODULE, "");
    struct profile_place place = { .function =
                                       profile_intern_function(profile, name, frames->stubs) };
    return intern_named_frame(&frames->index, profile, FRAME_KIND_JIT, avma, &place, 1);
}
