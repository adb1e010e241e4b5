// Profiles that are sketched by hand, a stack at a time.
#pragma once

#include "base/alloc.h"
#include "base/clock.h"
#include "profile/profile.h"

/** A finished recording at 1 kHz, with no samples yet. */
static inline struct profile *sketch_profile(void)
{
    struct profile *profile = profile_create();
    profile->facts = (struct profile_facts){
        .source = profile_intern_string(profile, "perf"),
        .finished = true,
    };
    profile_set_measure(profile, MEASURE_INSTANTS, "cpu-clock", TIME_UNIT)->hz = 1000;
    profile_add_module(profile, "/nowhere/app", "");
    return profile;
}

static inline thread_id sketch_thread(struct profile *profile, const char *name, uint32_t pid,
                                      uint32_t tid)
{
    return profile_add_thread(
        profile,
        (struct profile_thread){ pid, tid, profile_intern_string(profile, name), .end = 1 });
}

/** `text` is a function, then those inlined into it, parted by '/'. `svma` tells calls apart. */
static inline frame_id sketch_frame(struct profile *profile, char *text, uint64_t svma)
{
    struct profile_place places[8];
    size_t count = 0;
    for (const char *name; (name = strsep(&text, "/"));)
        places[count++] =
            (struct profile_place){ .function = profile_intern_function(profile, name, 1),
                                    .file = profile_intern_string(profile, "/nowhere/app.c"),
                                    .line = (uint32_t)svma + 1,
                                    0 };
    for (frame_id id = FRAME_BUILT_IN_COUNT; id < profile->frames.count; id++) {
        const struct profile_frame *frame = &profile->frames.items[id];
        if (frame->place_count == count &&
            memcmp(&profile->places.items[frame->first_place], places, count * sizeof *places) == 0)
            return id;
    }
    frame_id frame = profile_add_frame(profile, FRAME_KIND_NATIVE, 1, svma, 0);
    profile_name_frame(profile, frame, places, count);
    return frame;
}

/** Adds `count` samples, one a period, of a stack whose frames are parted by '|'. */
static inline void sketch_samples(struct profile *profile, thread_id thread, const char *frames,
                                  size_t count)
{
    SCOPED(free_guard) char *copy = xstrdup(frames);
    stack_id stack = STACK_ROOT;
    for (char *rest = copy, *frame; (frame = strsep(&rest, "|"));)
        stack = profile_intern_stack(profile, stack, sketch_frame(profile, frame, 0));
    uint64_t period = NS_PER_SECOND / profile_main_measure(profile)->hz;
    for (size_t i = 0; i < count; i++) {
        vector_push(
            &profile->samples,
            { .time = profile->facts.wall_ns, .weight = period, .stack = stack, .thread = thread });
        profile->facts.wall_ns += period;
        profile->facts.cpu_ns += period;
    }
}
