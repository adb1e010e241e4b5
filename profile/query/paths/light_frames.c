#include "profile/query/paths/light_frames.h"

#include "base/alloc.h"

// Recursion counts a sample more than once, which only makes a frame seem heavier than it is.
static void add_up_to(uint64_t *sum, uint64_t amount, uint64_t most)
{
    *sum = MIN(*sum + amount, most);
}

/** By frame id, each weighed only as far as `*enough_ret`. */
static uint64_t *weigh_frames(const struct profile *profile, measure_id measure, double share,
                              uint64_t *enough_ret)
{
    // Not calloc(): adding to a fresh page would fault it twice.
    SCOPED(vector_guard) VECTOR(uint64_t) by_stack = { 0 };
    vector_extend_to(&by_stack, profile->stacks.count);
    uint64_t *totals = by_stack.items;
    uint64_t whole = 0;
    vector_for_each (sample, &profile->samples) {
        uint64_t weight = sample->measure == measure ? sample->weight : 0;
        totals[sample->stack] += weight;
        whole += weight;
    }
    uint64_t enough = *enough_ret = (uint64_t)(share * (double)whole);
    uint64_t *weights = xcalloc(profile->frames.count, sizeof *weights);
    for (size_t id = profile->stacks.count - 1; id > STACK_ROOT; id--) {
        if (id > ROWS_AHEAD)
            __builtin_prefetch(&totals[profile->stacks.items[id - ROWS_AHEAD].parent]);
        struct profile_stack stack = profile->stacks.items[id];
        totals[stack.parent] += totals[id];
        add_up_to(&weights[stack.frame], totals[id], enough);
    }
    return weights;
}

bool *find_light_frames(const struct frame_places *places, const struct names *names,
                        measure_id measure, double share)
{
    size_t frames = places->profile->frames.count, count;
    uint64_t enough;
    SCOPED(free_guard) uint64_t *of_frame = weigh_frames(places->profile, measure, share, &enough);
    SCOPED(vector_guard) VECTOR(uint64_t) of_name = { 0 };
    for (frame_id frame = 0; frame < frames; frame++) {
        const struct profile_place *own = places_of_frame(places, frame, &count);
        for (size_t i = 0; i < count; i++) {
            name_id name = name_of_place(names, &own[i]);
            vector_extend_to(&of_name, name + 1);
            add_up_to(&of_name.items[name], of_frame[frame], enough);
        }
    }
    bool *is_light = xcalloc(frames, sizeof *is_light);
    for (frame_id frame = 0; frame < frames; frame++) {
        const struct profile_place *own = places_of_frame(places, frame, &count);
        for (size_t i = 0; i < count; i++)
            is_light[frame] |= of_name.items[name_of_place(names, &own[i])] < enough;
    }
    return is_light;
}
