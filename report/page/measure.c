#include "report/page/measure.h"

#include "base/clock.h"
#include "report/page/slices.h"

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->path, b->path);
}

static void add_sample(struct measure *measure, struct query *query,
                       const struct profile_sample *sample, struct time_range time)
{
    struct kept kept = query_keep_in(query, sample, time);
    if (kept.path)
        vector_push(&measure->entries,
                    { MAX(sample->time, time.from) / measure->tick, kept.weight, kept.path,
                      sample->thread, .lasts = sample->state != SAMPLE_TAKEN });
}

/** An entry has no holes, so each span that a stretch touches gets its own. */
static void add_in_spans(struct measure *measure, struct query *query,
                         const struct profile_sample *sample)
{
    const struct time_ranges *spans = &query->spans.items[sample->thread];
    for (size_t i = vector_count_up_to(spans, to, sample->time);
         i < spans->count && spans->items[i].from < sample->time + sample->weight; i++) {
        struct time_range time = { MAX(spans->items[i].from, query->time.from),
                                   MIN(spans->items[i].to, query->time.to ?: UINT64_MAX) };
        if (time.from < time.to)
            add_sample(measure, query, sample, time);
    }
}

static void add_samples(struct measure *measure, struct query *query)
{
    measure->tick = measure->wall ? 1 : NS_PER_US;
    vector_for_each (sample, &query->profile->samples) {
        if (query->spans.count && sample->state != SAMPLE_TAKEN)
            add_in_spans(measure, query, sample);
        else
            add_sample(measure, query, sample, query->time);
    }
}

static void add_gaps(struct measure *measure, struct query *query)
{
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
        if (!query->gaps.ns[cause])
            continue;
        name_id name = names_intern(&query->names, gap_texts[cause].name);
        vector_push(&measure->gaps, { .weight = query->gaps.ns[cause],
                                      .path = paths_child(&query->paths, PATH_ROOT, name) });
    }
}

void measure_init(struct measure *measure, struct query *query)
{
    *measure = (struct measure){ .wall = query->filter->wall };
    if (profile_is_trace(query->profile))
        measure_add_slices(measure, query);
    else
        add_samples(measure, query);
    vector_sort(&measure->entries, compare_entries);
    add_gaps(measure, query);
}

void measure_deinit(struct measure *measure)
{
    vector_deinit(&measure->entries);
    vector_deinit(&measure->gaps);
}
