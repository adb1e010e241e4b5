#include "report/page/series.h"

#include "base/clock.h"

static void add_sample(struct series *series, struct query *query,
                       const struct profile_sample *sample, struct time_range time)
{
    struct kept kept = query_keep_in(query, sample, time);
    if (kept.path)
        vector_push(&series->entries,
                    { MAX(sample->time, time.from) / series->tick, kept.weight, kept.path,
                      sample->thread, .lasts = sample->state != SAMPLE_TAKEN });
}

/** An entry has no holes, so each span that a stretch touches gets its own. */
static void add_in_spans(struct series *series, struct query *query,
                         const struct profile_sample *sample)
{
    const struct time_ranges *spans = &query->spans.items[sample->thread];
    for (size_t i = vector_count_up_to(spans, to, sample->time);
         i < spans->count && spans->items[i].from < sample->time + sample->weight; i++) {
        struct time_range time = { MAX(spans->items[i].from, query->time.from),
                                   MIN(spans->items[i].to, query->time.to ?: UINT64_MAX) };
        if (time.from < time.to)
            add_sample(series, query, sample, time);
    }
}

void series_add_samples(struct series *series, struct query *query)
{
    series->tick = series->wall ? 1 : NS_PER_US;
    vector_for_each (sample, query_samples(query)) {
        if (query->spans.count && sample->state != SAMPLE_TAKEN)
            add_in_spans(series, query, sample);
        else
            add_sample(series, query, sample, query->time);
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->path, b->path);
}

static void add_gaps(struct series *series, struct query *query)
{
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
        if (!query->gaps.ns[cause])
            continue;

        vector_push(&series->gaps,
                    { .weight = query->gaps.ns[cause],
                      .path = paths_child(&query->paths, PATH_ROOT, query->gap_names[cause]) });
    }
}

void series_finish(struct series *series, struct query *query)
{
    vector_sort(&series->entries, compare_entries);
    add_gaps(series, query);
}

void series_deinit(struct series *series)
{
    vector_deinit(&series->entries);
    vector_deinit(&series->gaps);
}
