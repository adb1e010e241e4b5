#include "profile/query/tables/histogram.h"

#include "base/hash.h"
#include "profile/query/call_walk.h"

enum {
    SKETCH_SAMPLES = 150000,
    /** A sketch takes so many samples in a row, since single ones would each wait for memory. */
    SKETCH_RUN = 32,
};

void histogram_reset(struct histogram *histogram, struct time_range range, size_t bin_count,
                     size_t row_count)
{
    histogram->range = range;
    histogram->bin_count = bin_count;
    histogram->bins.count = 0;
    vector_extend_to(&histogram->bins, bin_count * row_count);
}

/** Rounded up, so that the last bin may be short. */
static uint64_t bin_length(const struct histogram *histogram)
{
    return (histogram->range.to - histogram->range.from - 1) / histogram->bin_count + 1;
}

size_t histogram_bin(const struct histogram *histogram, uint64_t time)
{
    return (time - histogram->range.from) / bin_length(histogram);
}

struct time_range histogram_slice(const struct histogram *histogram, size_t bin)
{
    uint64_t from = histogram->range.from + bin * bin_length(histogram);
    return (struct time_range){ from, MIN(from + bin_length(histogram), histogram->range.to) };
}

void histogram_add_span(struct histogram *histogram, size_t row, uint64_t start, uint64_t length)
{
    uint64_t end = MIN(start + length, histogram->range.to);
    for (start = MAX(start, histogram->range.from); start < end;) {
        size_t bin = histogram_bin(histogram, start);
        uint64_t next = MIN(histogram_slice(histogram, bin).to, end);
        histogram_row(histogram, row)[bin] += next - start;
        start = next;
    }
}

void histogram_add_residents(struct histogram *histogram, size_t row, const struct profile *profile)
{
    vector_for_each (resident, &profile->residents) {
        bool is_last = resident == &vector_last(&profile->residents);
        uint64_t from = MAX(resident->time, histogram->range.from);
        uint64_t to = MIN(is_last ? UINT64_MAX : resident[1].time, histogram->range.to);
        if (from >= to)
            continue;
        uint64_t *bins = histogram_row(histogram, row);
        for (size_t bin = histogram_bin(histogram, from); bin <= histogram_bin(histogram, to - 1);
             bin++)
            bins[bin] = MAX(bins[bin], resident->bytes);
    }
}

struct call_history {
    const struct query *query;
    const struct u32_vector *row_of;
    bool by_thread;
    struct histogram *histogram;
    /** The bin of the last stretch, which most share. */
    size_t bin;
    struct time_range slice;
};

static void add_stretch(const struct profile_sample *stretch, path_id path, void *context)
{
    struct call_history *history = context;
    struct histogram *histogram = history->histogram;
    uint32_t key = history->by_thread ? stretch->thread : history->query->paths.items[path].name;
    uint32_t row = key < history->row_of->count ? history->row_of->items[key] : 0;
    uint64_t end = stretch->time + stretch->weight;
    if (stretch->time >= history->slice.from && end <= history->slice.to) {
        histogram_row(histogram, 0)[history->bin] += stretch->weight;
        histogram_row(histogram, row)[history->bin] += row ? stretch->weight : 0;
        return;
    }
    histogram_add_span(histogram, 0, stretch->time, stretch->weight);
    histogram_add_span(histogram, row, stretch->time, row ? stretch->weight : 0);
    history->bin = histogram_bin(histogram, end - 1);
    history->slice = histogram_slice(histogram, history->bin);
}

/** The run has only the blocks of its own time, and gives older ones the time of its start. */
static const struct samples *heap_history(const struct query *query, struct time_range range,
                                          struct heap_samples *ret)
{
    struct heap_choice choice =
        query_heap_choice(query, heap_measure_of(query->profile, query->measure.id));
    if (choice.measure == HEAP_ALLOCATED || choice.measure == HEAP_ALLOCATIONS) {
        choice.from = range.from;
        choice.to = range.to;
    }
    heap_samples_find(ret, query->profile, query->measure.id, choice);
    for (size_t i = 0; i < ret->samples.count; i++)
        ret->samples.items[i].time = ret->blocks.items[i].time;
    return &ret->samples;
}

ALWAYS_INLINE void prefetch_run(const struct query *query, const struct profile_sample *samples)
{
    const path_id *path_of_stack = query->resolver.path_of_stack.items;
    for (size_t i = 0; i < SKETCH_RUN; i++)
        __builtin_prefetch(&query->paths.items[path_of_stack[samples[i].stack]]);
}

static void add_history(struct query *query, const struct u32_vector *row_of, bool by_thread,
                        size_t stride, struct histogram *histogram)
{
    if (query_has_single_calls(query)) {
        struct call_history history = { query, row_of, by_thread, .histogram = histogram };
        query_each_stretch(query, histogram->range, add_stretch, &history);
        return;
    }
    // Samples come nearly in order, so most fall in the bin of the one before.
    size_t bin = 0;
    struct time_range slice = histogram_slice(histogram, bin);
    SCOPED(heap_samples_deinit) struct heap_samples heap = { 0 };
    const struct samples *samples = query->measure.kind == MEASURE_HEAP
                                        ? heap_history(query, histogram->range, &heap)
                                        : query_samples(query);
    size_t runs = stride > 1 ? samples->count / SKETCH_RUN / stride : 0, skipped = 0;
    for (size_t i = 0; i < (runs ? runs * SKETCH_RUN : samples->count); i++) {
        if (runs && i % SKETCH_RUN == 0) {
            skipped = i * (stride - 1) + hash_u64(i) % stride * SKETCH_RUN;
            prefetch_run(query, &samples->items[skipped + i]);
        }
        const struct profile_sample *sample = &samples->items[skipped + i];
        struct kept kept = query_keep_in(query, sample, histogram->range);
        if (!kept.path)
            continue;
        uint32_t key = by_thread ? sample->thread : query->paths.items[kept.path].name;
        uint32_t row = key < row_of->count ? row_of->items[key] : 0;
        if (sample->state != SAMPLE_TAKEN) {
            histogram_add_span(histogram, 0, sample->time, sample->weight);
            histogram_add_span(histogram, row, sample->time, row ? sample->weight : 0);
            continue;
        }
        if (!time_range_contains(slice, sample->time)) {
            bin = histogram_bin(histogram, sample->time);
            slice = histogram_slice(histogram, bin);
        }
        histogram_row(histogram, 0)[bin] += kept.weight;
        histogram_row(histogram, row)[bin] += row ? kept.weight : 0;
    }
}

void query_thread_history(struct query *query, const struct u32_vector *row_of,
                          struct histogram *histogram)
{
    add_history(query, row_of, true, 1, histogram);
}

void query_self_history(struct query *query, const struct u32_vector *row_of,
                        struct histogram *histogram)
{
    size_t stride = MIN(query->samples, query_samples(query)->count) / SKETCH_SAMPLES + 1;
    add_history(query, row_of, false, stride, histogram);
}
