#include "profile/waits.h"

#include <inttypes.h>

#include "base/alloc.h"

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[WAIT_KIND_COUNT] = {
        [WAIT_UNKNOWN] = "unknown", [WAIT_MUTEX] = "mutex",         [WAIT_RWLOCK] = "rwlock",
        [WAIT_GIL] = "gil",         [WAIT_FILE_LOCK] = "file lock", [WAIT_CONDITION] = "condition",
        [WAIT_THREAD] = "thread",   [WAIT_CHILD] = "child",         [WAIT_FILE] = "file",
        [WAIT_PIPE] = "pipe",       [WAIT_SOCKET] = "socket",
    };
    return names[kind];
}

char *wait_object_name(const struct profile *profile, string_id name, uint64_t avma)
{
    return name   ? xstrdup(profile_string(profile, name))
           : avma ? xasprintf("%#" PRIx64, avma)
                  : xstrdup("[unknown]");
}

static const struct profile_frame *last_frame(const struct profile *profile, stack_id stack)
{
    return &profile->frames.items[profile->stacks.items[stack].frame];
}

static bool ends_in_object(const struct profile *profile, stack_id stack)
{
    return last_frame(profile, stack)->kind == FRAME_KIND_BLOCKED &&
           last_frame(profile, profile->stacks.items[stack].parent)->kind == FRAME_KIND_BLOCKED;
}

void profile_drop_wait_objects(struct profile *profile)
{
    if (!profile_has_wall_time(profile))
        return;
    vector_for_each (sample, &profile->samples)
        if (ends_in_object(profile, sample->stack))
            sample->stack = profile->stacks.items[sample->stack].parent;
    vector_for_each (wait, &profile->waits) {
        if (ends_in_object(profile, wait->stack))
            wait->stack = profile->stacks.items[wait->stack].parent;
        if (wait->kind == WAIT_FILE_LOCK)
            wait->name = 0;
    }
    string_id erased = profile_intern_string(profile, "[object]");
    for (stack_id stack = 0; stack < profile->stacks.count; stack++) {
        const struct profile_frame *frame = last_frame(profile, stack);
        if (frame->place_count && ends_in_object(profile, stack))
            profile->functions.items[profile->places.items[frame->first_place].function].name =
                erased;
    }
}
