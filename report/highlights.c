#include "report/highlights.h"

#include "base/text.h"
#include "report/chain.h"
#include "report/table.h"

/** Self time is spread thin if no function has this share of it. */
#define THIN_SHARE 0.1
/** The path ends where it gets lighter than this. */
#define LEAST_PATH_SHARE 0.05
/** It goes on in a new row where it keeps less than this of the weight that the last began with. */
#define ROW_KEEPS 0.67
/** It is no answer if it is so much lighter than the stacks that have no code of its own. */
#define LEAST_BESIDE_HIDDEN 0.25
#define LEAST_WAIT_SHARE 0.01

enum {
    MOST_WAITS = 5,
    MOST_ALLOCATORS = 4,
    USUAL_WIDTH = 100,
};

static const struct layout layout = { { COLUMN_TOTAL_SHARE, COLUMN_TOTAL_WEIGHT } };

static void print_heading(const struct report *report, const char *heading)
{
    print_headings(report, layout);
    print_line_as(report, HEADING, "  %s", heading);
}

static void print_chain(const struct report *report, uint64_t weight, const char *lead,
                        enum tree_direction direction, const struct u32_vector *names)
{
    size_t taken = (size_t)layout_text_width(layout), width = report->width ?: USUAL_WIDTH;
    size_t room = width - MIN(width, taken + 2 + strlen(lead));
    SCOPED(free_guard)
    char *chain = describe_chain(&(struct chain_style){ &report->query->names, NULL, direction,
                                                        room, direction == TOP_DOWN },
                                 names);
    SCOPED(free_guard) char *text = xasprintf("%s%s", lead, chain);
    print_figures(report, layout, (struct figures){ .weights.total = weight });
    print_last_column(report, PLAIN, text, taken);
}

/** The heaviest callee that is code and is heavy enough; else PATH_ROOT. */
static path_id heaviest_callee(const struct query *query, path_id caller)
{
    path_id best = PATH_ROOT;
    uint64_t most = (uint64_t)(LEAST_PATH_SHARE * (double)query->weight);
    path_for_each_child (path, &query->paths, caller) {
        uint64_t total = query_weights(query, path).total;
        // "[truncated]" is no code, but it leads to some.
        bool is_code =
            !frame_kind_is_state(name_kind(&query->names, query->paths.items[path].name));
        if (total > most && (is_code || total > 2 * query_weights(query, path).self)) {
            most = total;
            best = path;
        }
    }
    return best;
}

/** Returns false if there is none. */
static bool print_heaviest_path(const struct report *report)
{
    const struct query *query = report->query;
    path_id first = heaviest_callee(query, PATH_ROOT);
    uint64_t hidden = query_weights(query, query->resolver.hidden_path).total;
    if (!first || share_of(query_weights(query, first).total, hidden ?: 1) < LEAST_BESIDE_HIDDEN)
        return false;
    SCOPED(vector_guard) struct u32_vector names = { 0 };
    print_heading(report, "Heaviest path of the program's own code");
    for (path_id path = first; path; names.count = 0) {
        const char *lead = path == first ? "" : "> ";
        uint64_t total = query_weights(query, path).total;
        for (; path && share_of(query_weights(query, path).total, total) >= ROW_KEEPS;
             path = heaviest_callee(query, path))
            vector_push(&names, query->paths.items[path].name);
        print_chain(report, total, lead, TOP_DOWN, &names);
    }
    return true;
}

void print_own_path(const struct report *report)
{
    struct filter mine = *report->query->filter;
    mine.shape.mine = mine.collapse_recursion = true;
    SCOPED(query_deinit) struct query query;
    query_init(&query, report->query->profile, report->query->names.style);
    query_run(&query, &mine);
    struct report of_mine = *report;
    of_mine.query = &query;
    if (print_heaviest_path(&of_mine))
        fputc('\n', report->out);
}

bool summarise_own_path(const struct report *report, const struct tally *tally)
{
    static const struct filter mine = { .shape.mine = true, .collapse_recursion = true };
    struct query *query = report->query;
    SCOPED(free_guard) struct weights *sums = query_name_weights(query);
    name_id hottest = NO_NAME;
    for (name_id name = 1; name < query->names.all.count; name++)
        if (sums[name].self > sums[hottest].self &&
            name_kind(&query->names, name) != FRAME_KIND_UNSAMPLED)
            hottest = name;
    SCOPED(free_guard) bool *is_own = query_own_functions(query);
    bool is_foreign = !name_is_own(&query->names, hottest, is_own);
    if (!is_foreign && share_of(sums[hottest].self, tally->counts.weight) >= THIN_SHARE)
        return false;

    query_run_weights(query, &mine, &tally->weights, tally->counts.samples);
    return print_heaviest_path(report) && is_foreign;
}

static int compare_waits(const void *left, const void *right, void *query)
{
    path_id a = *(const path_id *)left, b = *(const path_id *)right;
    return COMPARE(query_weights(query, b).self, query_weights(query, a).self) ?: COMPARE(a, b);
}

void summarise_waits(const struct report *report, const struct tally *tally)
{
    static const struct filter mine = { .shape.mine = true,
                                        .collapse_recursion = true,
                                        .wall = true };
    struct query *query = report->query;
    SCOPED(vector_guard) struct u64_vector wall = { 0 };
    vector_extend_to(&wall, MAX(tally->weights.count, tally->intervals.count));
    for (stack_id stack = 0; stack < wall.count; stack++)
        wall.items[stack] = (stack < tally->weights.count ? tally->weights.items[stack] : 0) +
                            (stack < tally->intervals.count ? tally->intervals.items[stack] : 0);
    query_run_weights(query, &mine, &wall, tally->counts.samples);

    SCOPED(vector_guard) struct u32_vector waits = { 0 };
    uint64_t waited = 0;
    for (path_id path = 1; path < query->weights.count; path++) {
        if (!frame_kind_is_wait(name_kind(&query->names, query->paths.items[path].name)))
            continue;
        waited += query->weights.items[path].self;
        if (share_of(query->weights.items[path].self, query->weight) >= LEAST_WAIT_SHARE)
            vector_push(&waits, path);
    }
    SCOPED(free_guard)
    char *heading =
        xasprintf("Waits: %s of the threads' %s of wall time",
                  format_percent(waited, query->weight).text, format_duration(query->weight).text);
    if (!waits.count) {
        print_line_as(report, PLAIN, "%s.", heading);
        return;
    }
    qsort_r(waits.items, waits.count, sizeof *waits.items, compare_waits, query);
    print_heading(report, heading);
    SCOPED(vector_guard) struct u32_vector names = { 0 };
    for (size_t i = 0; i < MIN(waits.count, MOST_WAITS); i++) {
        paths_list_names(&query->paths, waits.items[i], &names);
        print_chain(report, query_weights(query, waits.items[i]).self, "", BOTTOM_UP, &names);
    }
}

static void print_allocators(const struct report *report, const struct filter *filter,
                             const struct u64_vector *weights)
{
    query_run_weights(report->query, filter, weights, 0);
    struct report top = *report;
    top.row_limit = MOST_ALLOCATORS;
    if (report->query->weight)
        report_flat(&top);
}

void summarise_heap(const struct report *report, const struct tally *tally)
{
    static const struct filter allocated = { .measure = "allocated" }, live = { .measure = "live" };
    const struct profile *profile = report->query->profile;
    const struct heap_tally *heap = &tally->heap;
    measure_id measure = filter_measure(&allocated, profile);
    uint64_t lost = profile->facts.lost_samples[measure];
    bool is_estimate = profile->measures.items[measure].period > 1;
    if (!heap->allocations && !heap->peak) {
        print_line_as(report, WARM, "Heap: no allocation was sampled.");
        return;
    }
    print_line_as(report, PLAIN, "Heap: %s%s allocated in %s allocation%s; %s at the peak",
                  is_estimate ? "about " : "", format_size(heap->bytes).text,
                  format_count(heap->allocations).text, plural(heap->allocations),
                  format_size(heap->peak).text);
    if (lost)
        print_line_as(report, WARM, "That is too low: %s sample%s of the heap %s lost.",
                      format_count(lost).text, plural(lost), lost == 1 ? "was" : "were");
    print_allocators(report, &allocated, &heap->allocated);

    SCOPED(vector_guard) struct u64_vector kept = { 0 };
    vector_append(&kept, heap->live.items, heap->live.count);
    vector_extend_to(&kept, heap->abandoned.count);
    uint64_t total = 0;
    for (stack_id stack = 0; stack < kept.count; stack++)
        total += kept.items[stack] +=
            stack < heap->abandoned.count ? heap->abandoned.items[stack] : 0;
    print_line_as(report, PLAIN, "Never freed: %s%s", is_estimate && total ? "about " : "",
                  total         ? format_size(total).text
                  : is_estimate ? "none of the sampled blocks"
                                : "nothing");
    print_allocators(report, &live, &kept);
    print_line_as(report, FAINT, "For more, add --measure allocated, allocations, live or peak.");
}
