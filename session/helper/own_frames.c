#include "session/helper/own_frames.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/query/measure.h"

#define DROPPED UINT32_MAX

enum role {
    ROLE_PROGRAM,
    ROLE_LIBRARY,
    ROLE_CALLER_OF_WORK,
};

/** The ways into the library. Those that users don't call end in an underscore. */
static const char *const entries[] = {
    "sps_start", "sps_stop",   "sps_save",    "sps_each_stack", "sps_features", "sps_mark",
    "sps_pause", "sps_resume", "sps_version", "sps_span_begin", "sps_span_end", "sps_*_",
};

static enum role role_of_function(const char *symbol)
{
    if (!starts_with(symbol, "sps_"))
        return ROLE_PROGRAM;
    // A stub such as "sps_stop@plt" lies in the program, and counts as what it leads to.
    SCOPED(free_guard) char *name = xstrndup(symbol, strcspn(symbol, "@"));
    for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
        if (fnmatch(entries[i], name, 0) == 0)
            return ROLE_LIBRARY;
    return strcmp(name, "sps_sample_until") == 0 ? ROLE_CALLER_OF_WORK : ROLE_PROGRAM;
}

/** The header's functions are inlined into the program's, so every place of a frame counts. */
static enum role role_of(const struct profile *profile, const struct profile_frame *frame)
{
    for (size_t i = 0; frame->named && i < frame->place_count; i++) {
        function_id function = profile->places.items[frame->first_place + i].function;
        enum role role =
            role_of_function(profile_string(profile, profile->functions.items[function].name));
        if (role != ROLE_PROGRAM)
            return role;
    }
    return fnmatch("libsps.so*", profile_module_name(profile, frame->module), 0) == 0
               ? ROLE_LIBRARY
               : ROLE_PROGRAM;
}

void drop_own_frames(struct profile *profile)
{
    SCOPED(free_guard) uint8_t *roles = xmalloc(profile->frames.count);
    for (frame_id id = 0; id < profile->frames.count; id++)
        roles[id] = role_of(profile, &profile->frames.items[id]);

    size_t count = profile->stacks.count;
    SCOPED(free_guard) stack_id *new_ids = xcalloc(count, sizeof *new_ids);
    for (stack_id id = STACK_ROOT + 1; id < count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        stack_id parent = new_ids[stack.parent];
        if (parent == DROPPED || roles[stack.frame] == ROLE_LIBRARY)
            new_ids[id] = DROPPED;
        else if (roles[stack.frame] == ROLE_CALLER_OF_WORK)
            new_ids[id] = parent;
        else
            new_ids[id] =
                parent == stack.parent ? id : profile_intern_stack(profile, parent, stack.frame);
    }

    bool is_cpu_time = measure_of(profile, MAIN_MEASURE).is_cpu_time;
    size_t kept = 0;
    vector_for_each (sample, &profile->samples) {
        frame_id leaf = profile->stacks.items[sample->stack].frame;
        sample->stack = new_ids[sample->stack];
        if (sample->stack != DROPPED && roles[leaf] == ROLE_PROGRAM)
            profile->samples.items[kept++] = *sample;
        else if (sample->measure == MAIN_MEASURE && is_cpu_time)
            profile->facts.cpu_ns -= MIN(profile->facts.cpu_ns, sample->weight);
    }
    profile->samples.count = kept;
}
