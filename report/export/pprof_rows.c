#include "report/export/pprof_rows.h"

#include "base/hash.h"

/** Walks a thread's markers beside its samples. */
struct marker_walk {
    const struct marker_vector *markers;
    size_t next;
    /** Those that have started, the latest last. Some may have ended. */
    VECTOR(const struct profile_marker *) started;
};

static string_id innermost_span(struct marker_walk *walk, uint64_t time)
{
    for (; walk->next < walk->markers->count && walk->markers->items[walk->next].start <= time;
         walk->next++)
        vector_push(&walk->started, &walk->markers->items[walk->next]);
    while (walk->started.count && vector_last(&walk->started)->end <= time)
        walk->started.count--;
    return walk->started.count ? vector_last(&walk->started)->name : 0;
}

static uint64_t thread_key(const struct pprof_rows *rows, const struct profile_thread *thread)
{
    return rows->merges_threads ? thread->name : (uintptr_t)thread;
}

static struct pprof_row *intern_row(struct pprof_rows *rows, struct id_index *index,
                                    struct pprof_row row)
{
    uint64_t thread = thread_key(rows, row.thread);
    uint64_t hash = secret_hash(thread, (uint64_t)row.marker << 32 | row.stack);
    id_index_for_each_match (id, index, hash) {
        struct pprof_row *known = &rows->items[id];
        if (known->stack == row.stack && known->marker == row.marker &&
            thread_key(rows, known->thread) == thread)
            return known;
    }
    id_index_add(index, hash, rows->count);
    vector_push(rows, row);
    return &vector_last(rows);
}

static void add_thread(struct pprof_rows *rows, struct id_index *index,
                       const struct selected_thread *thread, bool has_times)
{
    struct marker_walk walk = { .markers = &thread->markers };
    vector_for_each (sample, &thread->samples) {
        struct pprof_row *row = intern_row(
            rows, index,
            (struct pprof_row){ .stack = sites_intern(&rows->sites, sample->stack, sample->path),
                                .marker = has_times ? innermost_span(&walk, sample->time) : 0,
                                .thread = thread->thread });
        row->count += sample->count;
        row->weight += sample->weight;
    }
    vector_deinit(&walk.started);
}

/** Adds to the row's values from `first` on: a count, and bytes. */
static void add_blocks(struct pprof_rows *rows, struct id_index *index, enum heap_measure measure,
                       size_t first)
{
    struct query *query = rows->sites.query;
    SCOPED(heap_samples_deinit) struct heap_samples heap = { 0 };
    heap_samples_find(&heap, query->profile, query->measure.id, query_heap_choice(query, measure));
    for (size_t i = 0; i < heap.samples.count; i++) {
        struct profile_sample sample = heap.samples.items[i];
        sample.weight = 1; // an empty block counts too
        struct kept kept = query_keep(query, &sample);
        if (!kept.path)
            continue;
        struct pprof_row *row = intern_row(
            rows, index,
            (struct pprof_row){ .stack = sites_intern(&rows->sites, kept.stack, kept.path),
                                .thread = &query->profile->threads.items[sample.thread] });
        row->heap[first] += block_count(&heap.blocks.items[i]);
        row->heap[first + 1] += block_bytes(&heap.blocks.items[i]);
    }
}

static void add_gaps(struct pprof_rows *rows, const struct export_job *job)
{
    struct query *query = job->query;
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
        uint64_t ns = query->gaps.ns[cause];
        if (!ns || share_of(ns, query->weight) < job->least_share)
            continue;
        name_id name = query->gap_names[cause];
        vector_push(rows, { .stack = sites_intern_frameless(&rows->sites, name), .weight = ns });
    }
}

void pprof_rows_init(struct pprof_rows *rows, const struct export_job *job, bool merge_threads)
{
    *rows = (struct pprof_rows){ .merges_threads = merge_threads };
    sites_init(&rows->sites, job->query, SITES_AS_PATHS);
    SCOPED(id_index_deinit) struct id_index index = { 0 };
    const struct query *query = job->query;
    if (query->measure.kind == MEASURE_HEAP) {
        add_blocks(rows, &index, HEAP_ALLOCATED, 0);
        add_blocks(rows, &index,
                   heap_measure_of(query->profile, query->measure.id) == HEAP_PEAK ? HEAP_PEAK
                                                                                   : HEAP_LIVE,
                   2);
        return;
    }
    SCOPED(selection_deinit) struct selection selection;
    selection_init(&selection, job, CALLS_AS_SUMS);
    vector_for_each (thread, &selection.threads)
        add_thread(rows, &index, thread, selection.has_times);
    add_gaps(rows, job);
}

void pprof_rows_deinit(struct pprof_rows *rows)
{
    sites_deinit(&rows->sites);
    vector_deinit(rows);
}
