// A profile of one second, in which two threads wait for locks and a third for a condition.
#pragma once

#include "profile/waits.h"
#include "tests/profile/sketch.h"

/** Its last frame is a "[blocked: ...]" if it has a '['. */
static inline stack_id sketch_stack(struct profile *profile, const char *frames)
{
    SCOPED(free_guard) char *copy = xstrdup(frames);
    stack_id stack = STACK_ROOT;
    for (char *rest = copy, *text; (text = strsep(&rest, "|"));) {
        frame_id frame = sketch_frame(profile, text, 0);
        if (*text == '[')
            profile->frames.items[frame].kind = FRAME_KIND_BLOCKED;
        stack = profile_intern_stack(profile, stack, frame);
    }
    return stack;
}

/** Its times are in milliseconds. */
static inline void sketch_wait(struct profile *profile, struct profile_wait wait)
{
    wait.time *= NS_PER_MS;
    wait.weight *= NS_PER_MS;
    vector_push(&profile->waits, wait);
    vector_push(&profile->samples, sample_of_wait(&wait, profile_add_wall_time(profile)));
}

static inline struct profile *sketch_locks(void)
{
    struct profile *profile = sketch_profile();
    thread_id flusher = sketch_thread(profile, "flusher", 10, 10);
    thread_id worker = sketch_thread(profile, "worker", 10, 11);
    thread_id idler = sketch_thread(profile, "idler", 10, 12);
    sketch_samples(profile, flusher, "main|flush", 1000);
    string_id cache = profile_intern_string(profile, "cache");
    stack_id update = sketch_stack(profile, "run|update|[blocked: futex]");
    sketch_wait(profile, (struct profile_wait){
                             0, 300, update, worker, false, WAIT_MUTEX, 0x4040, cache, flusher,
                             sketch_stack(profile, "main|flush|[blocked: fsync]") });
    sketch_wait(profile,
                (struct profile_wait){ 300, 100, update, worker, false, WAIT_MUTEX, 0x4040, cache,
                                       flusher, sketch_stack(profile, "main|flush") });
    sketch_wait(profile, (struct profile_wait){ 600, 50, update, worker, true, WAIT_RWLOCK, 0x7000,
                                                .holder = NO_THREAD });
    sketch_wait(profile,
                (struct profile_wait){ 0, 1000, sketch_stack(profile, "run|rest|[blocked: futex]"),
                                       idler, false, WAIT_CONDITION, 0x8000, .holder = NO_THREAD });
    return profile;
}
