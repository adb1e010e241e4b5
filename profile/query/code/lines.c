#include "profile/query/code/lines.h"

#include "base/alloc.h"

static int compare_places(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    if (a->name != b->name)
        return COMPARE(a->name, b->name);
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->line, b->line);
}

static int compare_weights(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    return a->self != b->self ? COMPARE(b->self, a->self) : compare_places(a, b);
}

void query_lines(struct query *query, struct hot_lines *ret)
{
    const struct profile *profile = query->profile;
    SCOPED(free_guard) uint64_t *by_frame = xcalloc(profile->frames.count, sizeof *by_frame);
    struct hot_line stackless = { 0 };
    vector_for_each (sample, query_samples(query)) {
        struct kept kept = query_keep(query, sample);
        if (kept.path && kept.stack == STACK_ROOT) {
            stackless.name = query->paths.items[kept.path].name;
            stackless.self += kept.weight;
        } else if (kept.path) {
            by_frame[profile->stacks.items[kept.stack].frame] += kept.weight;
        }
    }

    SCOPED(vector_guard) struct hot_lines parts = { 0 };
    if (stackless.self)
        vector_push(&parts, stackless);
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        if (query->gaps.ns[cause])
            vector_push(&parts, (struct hot_line){
                                    .name = names_intern(&query->names, gap_texts[cause].name),
                                    .self = query->gaps.ns[cause] });
    for (frame_id frame = 0; frame < profile->frames.count; frame++) {
        if (!by_frame[frame])
            continue;
        size_t count;
        const struct profile_place *places = places_of_frame(&query->places, frame, &count);
        const struct profile_place *place = &places[count - 1];
        vector_push(&parts, (struct hot_line){ name_of_place(&query->names, place),
                                               place->line ? place->file : 0, place->line,
                                               by_frame[frame] });
    }
    vector_sort(&parts, compare_places);

    ret->count = 0;
    vector_for_each (part, &parts) {
        if (ret->count && compare_places(&vector_last(ret), part) == 0)
            vector_last(ret).self += part->self;
        else
            vector_push(ret, *part);
    }
    vector_sort(ret, compare_weights);
}
