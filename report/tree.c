// The call tree, top-down and bottom-up.
#include "base/text.h"
#include "profile/query/tables/outline.h"
#include "report/table.h"

enum {

    SHORTEST_RUN = 4
};

static const struct guide_pieces guide_pieces = { "|- ", "`- ", "|  ", "   " };

/** How many rows from `first` on are one function calling itself, with nothing else to show. */
static size_t run_length(const struct report *report, const struct call_tree *tree,
                         const struct outline *rows, size_t first)
{
    size_t end = first + 1;
    for (; end < rows->count; end++) {
        const struct tree_node *above = &tree->nodes.items[rows->items[end - 1].node];
        const struct tree_node *node = &tree->nodes.items[rows->items[end].node];
        if (rows->items[end].branch != BRANCH_NONE || node->name != above->name ||
            above->weights.self >= least_weight(report))
            break;
    }
    return end - first >= SHORTEST_RUN ? end - first : 1;
}

static struct layout layout_of(const struct query *query)
{
    if (query_has_call_counts(query))
        return (struct layout){ { COLUMN_TOTAL_SHARE, COLUMN_TOTAL_TIME, COLUMN_SELF_TIME,
                                  COLUMN_CALLS, COLUMN_MEAN, COLUMN_LONGEST } };
    return (struct layout){ { COLUMN_TOTAL_SHARE, COLUMN_TOTAL_WEIGHT, COLUMN_SELF_SHARE } };
}

static struct figures figures_of_run(const struct call_tree *tree, const struct outline_row *rows,
                                     size_t count)
{
    const struct tree_node *first = &tree->nodes.items[rows->node];
    struct figures figures = { .weights = first->weights, .calls = first->calls };
    for (size_t i = 1; i < count; i++) {
        const struct tree_node *node = &tree->nodes.items[rows[i].node];
        figures.weights.self += node->weights.self;
        if (tree->direction == TOP_DOWN)
            call_stats_add(&figures.calls, node->calls);
    }
    return figures;
}

static void print_rows(const struct report *report, const struct call_tree *tree,
                       const struct outline_row *rows, size_t count)
{
    const struct tree_node *node = &tree->nodes.items[rows->node];
    struct layout layout = layout_of(report->query);
    print_figures(report, layout, figures_of_run(tree, rows, count));
    size_t numbers = (size_t)layout_text_width(layout) + 2;
    size_t room = report->width ? MAX(report->width, numbers + 22) - numbers : 120;
    uint32_t most_levels = (uint32_t)MIN(room / 2 / strlen(guide_pieces.blank), 64);
    SCOPED(free_guard) char *guide = outline_guide(rows, &guide_pieces, most_levels);
    SCOPED(free_guard) char *run = count > 1 ? xasprintf(" (%zu deep)", count) : xstrdup("");
    size_t taken = MIN(strlen(guide) + strlen(run), room - 8);
    SCOPED(free_guard)
    char *name = text_fit(name_text(&report->query->names, node->name),
                          report->width ? room - taken : SIZE_MAX);
    print_as(report, FAINT, "  %s", guide);
    fputs(name, report->out);
    print_line_as(report, FAINT, "%s", run);
}

static uint64_t least_child(const struct tree_node *node, const void *report)
{
    (void)node;
    return least_weight(report);
}

static void print_tree(const struct report *report, enum tree_direction direction)
{
    SCOPED(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, report->query, direction);
    SCOPED(vector_guard) struct outline rows = { 0 };
    outline_tree(&tree, least_child, report, &rows);

    print_headings(report, layout_of(report->query));
    if (query_has_call_counts(report->query)) // they leave less room
        print_line_as(report, HEADING, "  Function and %s",
                      direction == TOP_DOWN ? "callees" : "callers");
    else
        print_line_as(report, HEADING, "  Function, and under it %s",
                      direction == TOP_DOWN ? "what it calls" : "who calls it");
    size_t next = 0;
    for (size_t printed = 0; next < rows.count && !is_past_limit(report, printed); printed++) {
        size_t count = run_length(report, &tree, &rows, next);
        print_rows(report, &tree, &rows.items[next], count);
        next += count;
    }
    if (next < rows.count)
        print_left_out(report, next, rows.count, "row");
    else if (rows.count + 1 < tree.nodes.count)
        print_line_as(report, FAINT, "Calls under %g%% are left out: --min 0 shows all.",
                      100 * report->least_share);
}

void report_tree(const struct report *report)
{
    print_tree(report, TOP_DOWN);
}

void report_callers(const struct report *report)
{
    print_tree(report, BOTTOM_UP);
}
