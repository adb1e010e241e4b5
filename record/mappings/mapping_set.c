#include "record/mappings/mapping_set.h"

void mapping_set_deinit(struct mapping_set *set)
{
    vector_for_each (run, &set->runs)
        vector_deinit(run);
    vector_deinit(&set->runs);
    set->count = 0;
}

static void split_run(struct mapping_set *set, size_t index)
{
    struct mapping_run *run = &set->runs.items[index], upper = { .end = run->end };
    size_t kept = run->count / 2;
    vector_append(&upper, run->items + kept, run->count - kept);
    run->count = kept;
    run->end = vector_last(run).avmas.end;
    vector_replace(&set->runs, index + 1, 0, &upper, 1);
}

void mapping_set_add(struct mapping_set *set, struct mapping mapping)
{
    if (!set->runs.count)
        vector_push(&set->runs, { 0 });
    size_t before = vector_count_up_to(&set->runs, end, mapping.avmas.start);
    size_t index = MIN(before, set->runs.count - 1);
    struct mapping_run *run = &set->runs.items[index];
    vector_replace(run, vector_count_up_to(run, avmas.end, mapping.avmas.start), 0, &mapping, 1);
    run->end = vector_last(run).avmas.end;
    set->count++;
    if (run->count == LONGEST_MAPPING_RUN)
        split_run(set, index);
}

void mapping_set_remove(struct mapping_set *set, uint64_t avma)
{
    size_t index = vector_count_up_to(&set->runs, end, avma);
    struct mapping_run *run = &set->runs.items[index];
    vector_erase(run, vector_count_up_to(run, avmas.end, avma), 1);
    set->count--;
    if (run->count) {
        run->end = vector_last(run).avmas.end;
    } else {
        vector_deinit(run);
        vector_erase(&set->runs, index, 1);
    }
}
