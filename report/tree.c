// The call tree, top-down and bottom-up.
#include "base/text.h"
#include "profile/query/tables/outline.h"
#include "report/chain.h"
#include "report/highlights.h"
#include "report/json_table.h"
#include "report/table.h"

enum {
    /** Off a terminal: for the guide and the names of a row. */
    USUAL_ROOM = 100,
    LEAST_ROOM = 22,
    ONE_SCREEN = 40,
    /** Calls that have no rows may take one part in so many of a row's total, as it passes on. */
    LEAKAGE = 20,
};

static const struct guide_pieces guide_pieces = {
    .middle = "|-", .last = "`-", .passing = "| ", .blank = "  "
};

static uint64_t least_child(const struct tree_node *node, const void *report)
{
    (void)node;
    return least_weight(report);
}

/** The one child that gets a row, if the node has no self time worth one; else NODE_ROOT. */
static node_id passes_to(struct call_tree *tree, node_id id, uint64_t least)
{
    const struct tree_node *node = call_tree_expand(tree, id);
    const struct tree_node *children = &tree->nodes.items[node->first_child];
    bool has_one = node->child_count && children->weights.total >= least &&
                   (node->child_count == 1 || children[1].weights.total < least);
    return has_one && node->weights.self < least ? node->first_child : NODE_ROOT;
}

/**
 * Frames that only pass the time on share a row. Top-down, the one that they pass it to gets its
 * own, unless it is the same function again. Call counts differ along any other chain.
 */
static node_id end_of_row(struct call_tree *tree, node_id first, const void *report)
{
    uint64_t least = least_weight(report), total = tree->nodes.items[first].weights.total;
    uint64_t enough = total - MAX(total / LEAKAGE, MIN(least, total));
    bool is_recursion = true;
    node_id last = first;
    for (node_id next; (next = passes_to(tree, last, least)); last = next) {
        is_recursion &= tree->nodes.items[next].name == tree->nodes.items[first].name;
        if (is_recursion && tree->nodes.items[next].weights.total > total / 2)
            continue;
        node_id heir = tree->direction == TOP_DOWN ? passes_to(tree, next, least) : next;
        if (!heir || tree->nodes.items[heir].weights.total < enough ||
            query_has_call_counts(tree->query))
            break;
    }
    return last;
}

static struct layout layout_of(const struct query *query)
{
    if (query_has_call_counts(query))
        return (struct layout){ { COLUMN_TOTAL_SHARE, COLUMN_TOTAL_TIME, COLUMN_SELF_TIME,
                                  COLUMN_CALLS, COLUMN_MEAN, COLUMN_LONGEST } };
    return (struct layout){ { COLUMN_TOTAL_SHARE, COLUMN_TOTAL_WEIGHT, COLUMN_SELF_SHARE } };
}

/** Also lists its names. */
static struct figures sum_row(const struct call_tree *tree, const struct outline_row *row,
                              struct u32_vector *names)
{
    const struct tree_node *node = &tree->nodes.items[row->node];
    struct figures figures = { .weights = node->weights, .calls = node->calls };
    vector_push(names, node->name);
    while (node != &tree->nodes.items[row->last]) {
        node = &tree->nodes.items[node->first_child];
        vector_push(names, node->name);
        figures.weights.self += node->weights.self;
        if (tree->direction == TOP_DOWN)
            call_stats_add(&figures.calls, node->calls);
    }
    return figures;
}

static void print_row(const struct report *report, const struct call_tree *tree,
                      const struct outline_row *row, const bool *is_own)
{
    SCOPED(vector_guard) struct u32_vector names = { 0 };
    struct layout layout = layout_of(report->query);
    print_figures(report, layout, sum_row(tree, row, &names));
    size_t numbers = (size_t)layout_text_width(layout) + 2;
    size_t room = report->width ? MAX(report->width, numbers + LEAST_ROOM) - numbers : USUAL_ROOM;
    uint32_t most_levels = (uint32_t)MIN(room / 2 / strlen(guide_pieces.blank), 64);
    SCOPED(free_guard) char *guide = outline_guide(row, &guide_pieces, most_levels);
    room -= MIN(strlen(guide), room - 8);
    SCOPED(free_guard)
    char *chain = describe_chain(
        &(struct chain_style){ &report->query->names, is_own, tree->direction, .width = room },
        &names);
    SCOPED(free_guard) char *fitted = text_fit(chain, report->width ? room : SIZE_MAX);
    print_as(report, FAINT, "  %s", guide);
    print_line_as(report, PLAIN, "%s", fitted);
}

/** Whether it is long, and mostly a library's. */
static bool buries_own_code(const struct call_tree *tree, const struct outline *rows,
                            const bool *is_own)
{
    size_t foreign = 0;
    vector_for_each (row, rows)
        foreign += !name_is_own(&tree->query->names, tree->nodes.items[row->last].name, is_own);
    return rows->count > ONE_SCREEN && foreign > rows->count / 2;
}

static void print_rows(const struct report *report, const struct call_tree *tree,
                       const struct outline *rows, size_t shown)
{
    struct query *query = report->query;
    SCOPED(free_guard) bool *is_own = query_own_functions(query);
    bool is_buried = buries_own_code(tree, rows, is_own);
    if (is_buried && tree->direction == TOP_DOWN && !report->unfolds)
        print_own_path(report);
    print_headings(report, layout_of(query));
    if (query_has_call_counts(query)) // they leave less room
        print_line_as(report, HEADING, "  Function and %s",
                      tree->direction == TOP_DOWN ? "callees" : "callers");
    else
        print_line_as(report, HEADING, "  Function, and under it %s",
                      tree->direction == TOP_DOWN ? "what it calls" : "who calls it");
    for (size_t i = 0; i < shown && !ferror(report->out); i++)
        print_row(report, tree, &rows->items[i], is_own);
    if (shown < rows->count)
        print_left_out(report, shown, rows->count, "row");
    else if (rows->leaves_out)
        print_line_as(report, FAINT, "Calls under %g%% are left out: --min 0 shows all.",
                      100 * report->least_share);
    if (is_buried)
        print_line_as(report, FAINT, "--mine shows only the program's own functions.");
}

static void write_rows(const struct report *report, const struct call_tree *tree,
                       const struct outline *rows, size_t shown)
{
    SCOPED(json_table_deinit) struct json_table table;
    json_table_init(&table, report);
    for (size_t i = 0; i < shown && !ferror(report->out); i++) {
        const struct tree_node *node = &tree->nodes.items[rows->items[i].node];
        json_row_begin(&table);
        json_put_function(&table, node->name, 0);
        json_put_figures(&table,
                         (struct figures){ .weights = node->weights, .calls = node->calls });
        json_children_begin(&table);
        uint32_t next_level = i + 1 < shown ? rows->items[i + 1].level : 0;
        for (uint32_t open = rows->items[i].level + 1; open > next_level; open--)
            json_children_end(&table);
    }
}

static void show_tree(const struct report *report, enum tree_direction direction)
{
    SCOPED(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, report->query, direction);
    SCOPED(vector_guard) struct outline rows = { 0 };
    bool folds = !report->json && !report->unfolds;
    outline_tree(&tree,
                 &(struct outline_style){ least_child, folds ? end_of_row : NULL, report,
                                          .indents_all = true },
                 &rows);
    size_t shown = is_past_limit(report, rows.count) ? report->row_limit : rows.count;
    (report->json ? write_rows : print_rows)(report, &tree, &rows, shown);
}

void report_tree(const struct report *report)
{
    show_tree(report, TOP_DOWN);
}

void report_callers(const struct report *report)
{
    show_tree(report, BOTTOM_UP);
}
