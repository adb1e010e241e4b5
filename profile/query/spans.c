#include "profile/query/spans.h"

#include "base/map.h"
#include "base/text.h"
#include "base/units.h"

enum {
    NAMES_LISTED = 8
};

void span_cover_deinit(struct span_cover *cover)
{
    vector_for_each (ranges, cover)
        if (ranges->capacity)
            vector_deinit(ranges);
    vector_deinit(cover);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct time_range *a = left, *b = right;
    return COMPARE(a->from, b->from);
}

static void merge(struct time_ranges *ranges)
{
    vector_sort(ranges, compare_ranges);
    size_t kept = 0;
    vector_for_each (range, ranges) {
        if (kept && range->from <= ranges->items[kept - 1].to)
            ranges->items[kept - 1].to = MAX(ranges->items[kept - 1].to, range->to);
        else
            ranges->items[kept++] = *range;
    }
    ranges->count = kept;
}

static bool is_program_span(const struct profile_marker *marker)
{
    return marker->thread != NO_THREAD && marker_length(marker);
}

void span_cover_update(struct span_cover *cover, const struct profile *profile,
                       const struct filter *filter)
{
    span_cover_deinit(cover);
    if (!filter_has_spans(filter))
        return;
    vector_extend_to(cover, profile->threads.count);
    SCOPED(renames_deinit) struct renames renames;
    renames_init(&renames, profile);
    vector_for_each (marker, &profile->markers)
        if (is_program_span(marker) && filter_chooses_marker(filter, profile, marker))
            vector_push(&cover->items[renames.items[marker->thread].own_row],
                        { marker->start, marker->end });
    // A span goes on under any name that its thread takes. With no capacity, ranges are borrowed.
    for (thread_id id = 0; id < cover->count; id++) {
        struct time_ranges *own = &cover->items[renames.items[id].own_row];
        if (own == &cover->items[id])
            merge(own);
        else
            cover->items[id] = (struct time_ranges){ own->items, own->count, 0 };
    }
}

const struct time_ranges *span_cover_of_any_name(const struct span_cover *cover,
                                                 const struct tenures *tenures)
{
    static const struct time_ranges none;
    vector_for_each (tenure, tenures)
        if (tenure->row != NO_THREAD && cover->items[tenure->row].count)
            return &cover->items[tenure->row];
    return &none;
}

uint64_t span_cover_length(const struct span_cover *cover, thread_id thread, uint64_t from,
                           uint64_t to)
{
    const struct time_ranges *ranges = &cover->items[thread];
    uint64_t length = 0;
    for (size_t i = vector_count_up_to(ranges, to, from);
         from < to && i < ranges->count && ranges->items[i].from < to; i++)
        length += MIN(to, ranges->items[i].to) - MAX(from, ranges->items[i].from);
    return length;
}

uint64_t span_cover_weight(const struct span_cover *cover, const struct profile_sample *sample,
                           struct time_range time)
{
    bool is_instant = sample->state == SAMPLE_TAKEN;
    uint64_t end = sample->time + (is_instant ? 1 : sample->weight);
    uint64_t length = span_cover_length(cover, sample->thread, MAX(sample->time, time.from),
                                        time.to ? MIN(end, time.to) : end);
    return is_instant ? length * sample->weight : length;
}

static struct error *list_spans(struct error *error, const struct profile *profile)
{
    SCOPED(map_deinit) struct map seen = { 0 };
    SCOPED(free_guard) char *names = xstrdup("");
    vector_for_each (marker, &profile->markers) {
        if (!is_program_span(marker) || map_get(&seen, marker->name))
            continue;
        map_put(&seen, marker->name, marker);
        if (seen.count <= NAMES_LISTED + 1)
            text_append(&names, ", ", "%s",
                        seen.count > NAMES_LISTED ? "..." : profile_string(profile, marker->name));
    }
    return seen.count ? error_advise(error, "The program's spans: %s", names)
                      : error_advise(error, "The program wrote none; see SPS_SPAN in libsps(3).");
}

struct error *explain_no_spans(const struct profile *profile, const struct filter *filter)
{
    if (!filter_has_spans(filter))
        return NULL;
    uint64_t longest = 0;
    vector_for_each (marker, &profile->markers)
        if (is_program_span(marker) && filter_names_marker(filter, profile, marker))
            longest = MAX(longest, marker_length(marker));
    if (longest > filter->longer_than)
        return NULL;
    if (!longest)
        return list_spans(error_create("there is no such span"), profile);
    return error_advise(error_create("no span is that long"), "The longest takes %s.",
                        format_duration(longest).text);
}
