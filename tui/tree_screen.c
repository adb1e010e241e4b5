// The call tree, top-down or bottom-up, with nodes that fold.
#include "base/map.h"
#include "profile/query/tables/outline.h"
#include "tui/search.h"

// What the user has not folded or unfolded is ajar if it is this heavy.
#define AJAR_SHARE 0.2
// A node that is ajar shows only children this heavy, since each fork costs an indent.
#define AJAR_CHILD_SHARE 0.005
// "All" stops here: the rest of a large profile would be millions of rows.
#define OPEN_ALL_SHARE 0.001

enum fold {
    FOLDED,
    AJAR,
    UNFOLDED
};

struct state {
    struct list list;
    struct call_tree tree;
    enum tree_direction direction;
    struct outline rows;
    /** By a node's key: an item of `folds`. */
    struct map choices;
    enum {
        OPEN_HEAVY,
        OPEN_ALL,
        OPEN_NONE
    } opening;
};

static enum fold folds[] = { FOLDED, AJAR, UNFOLDED };

static void deinit(void *opaque)
{
    struct state *state = opaque;
    call_tree_deinit(&state->tree);
    vector_deinit(&state->rows);
    map_deinit(&state->choices);
}

static node_id selected_node(const struct state *state)
{
    return state->list.selected < state->rows.count ? state->rows.items[state->list.selected].node
                                                    : NODE_ROOT;
}

static name_id function(const void *opaque)
{
    const struct state *state = opaque;
    return state->rows.count ? state->tree.nodes.items[selected_node(state)].name : NO_NAME;
}

static uint64_t least_when_ajar(const struct state *state)
{
    return (uint64_t)(AJAR_CHILD_SHARE * (double)state->tree.query->weight);
}

static enum fold fold_of(const struct state *state, const struct tree_node *node)
{
    const enum fold *choice = map_get(&state->choices, node->key);
    if (choice)
        return *choice;
    double share = share_of(node->weights.total, state->tree.query->weight);
    if (!node->name || (state->opening == OPEN_ALL && share >= OPEN_ALL_SHARE))
        return UNFOLDED;
    bool is_ajar =
        state->opening == OPEN_HEAVY && state->direction == TOP_DOWN && share >= AJAR_SHARE;
    return is_ajar ? AJAR : FOLDED;
}

static uint64_t least_child(const struct tree_node *node, const void *opaque)
{
    const struct tui *tui = opaque;
    const struct state *state = tui->states[SCREEN_TREE];
    enum fold fold = fold_of(state, node);
    if (fold == FOLDED)
        return OUTLINE_FOLDED;
    return MAX(tui_least_weight(tui), fold == AJAR ? least_when_ajar(state) : 0);
}

/** Lists the rows, and selects `node` or else the nearest row above it. */
static void outline(const struct tui *tui, struct state *state, node_id node)
{
    outline_tree(&state->tree, &(struct outline_style){ least_child, .context = tui },
                 &state->rows);
    state->list.count = state->rows.count;
    state->list.selected = 0;
    for (; node != NODE_ROOT; node = state->tree.nodes.items[node].parent) {
        for (size_t row = 0; row < state->rows.count; row++) {
            if (state->rows.items[row].node == node) {
                state->list.selected = row;
                return;
            }
        }
    }
}

static void build(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    SCOPED(vector_guard) struct u32_vector trail = { 0 };
    call_tree_trail(&state->tree, selected_node(state), &trail);
    call_tree_deinit(&state->tree);
    call_tree_init(&state->tree, &tui->query, state->direction);
    outline(tui, state, call_tree_follow(&state->tree, &trail));
}

static void choose(struct state *state, node_id node, enum fold fold)
{
    map_put(&state->choices, state->tree.nodes.items[node].key, &folds[fold]);
}

static void reveal(const struct tui *tui, struct state *state, node_id node)
{
    const struct tree_node *nodes = state->tree.nodes.items;
    for (node_id link = node; nodes[link].parent != NODE_ROOT; link = nodes[link].parent) {
        enum fold needed = nodes[link].weights.total < least_when_ajar(state) ? UNFOLDED : AJAR;
        choose(state, nodes[link].parent, MAX(needed, fold_of(state, &nodes[nodes[link].parent])));
    }
    outline(tui, state, node);
}

static void draw_row(const struct tui *tui, const struct state *state, size_t index)
{
    const struct outline_row *row = &state->rows.items[index];
    const struct tree_node *node = &state->tree.nodes.items[row->node];
    struct pen pen = list_pen(&state->list, index);
    pen_figures(&pen, &tui->query, function_layout(&tui->query, BY_TOTAL),
                (struct figures){ .weights = node->weights, .calls = node->calls });

    struct guide_pieces pieces = { glyphs->middle, glyphs->last, glyphs->passing, "  " };
    SCOPED(free_guard)
    char *guide = outline_guide(row, &pieces, (uint32_t)MIN(pen_room(&pen) / 5, 64));
    pen_put(&pen, STYLE_FAINT, " %s%s", guide, row->branch == BRANCH_ONLY ? glyphs->only : "");
    const char *fold = row->is_open ? "-" : "+";
    pen_put(&pen, row->is_open ? STYLE_FAINT : STYLE_STRONG, "%s ",
            node->has_children ? fold : " ");
    pen_name(&pen, tui, node->name, pen_room(&pen));
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    struct state *state = opaque;
    struct pen pen = pen_at(area.y, STYLE_HEADING);
    pen.x++;
    pen_headings(&pen, &tui->query, function_layout(&tui->query, BY_TOTAL));
    pen_put(&pen, STYLE_PLAIN, " %s",
            state->direction == TOP_DOWN ? "Top-down: callees under callers"
                                         : "Bottom-up: callers under callees");
    list_place(&state->list, (struct area){ area.y + 1, area.height - 1 });
    list_for_each_shown (row, &state->list)
        draw_row(tui, state, row);
}

static const char *row_text(const struct tui *tui, const void *opaque, size_t row)
{
    const struct state *state = opaque;
    return tui_name(tui, state->tree.nodes.items[state->rows.items[row].node].name);
}

static bool find(struct tui *tui, void *opaque, int step)
{
    struct state *state = opaque;
    node_id node = step ? NODE_ROOT : call_tree_find(&state->tree, search_accepts, tui);
    if (node == NODE_ROOT)
        return search_rows(tui, step);
    reveal(tui, state, node);
    return true;
}

static void fold(struct tui *tui, enum fold choice)
{
    struct state *state = tui_state(tui);
    node_id node = selected_node(state);
    if (node == NODE_ROOT)
        return;
    choose(state, node, choice);
    // A chain of single calls opens at once.
    for (node_id link = node;
         choice == UNFOLDED && call_tree_expand(&state->tree, link)->child_count == 1;) {
        link = state->tree.nodes.items[link].first_child;
        choose(state, link, UNFOLDED);
    }
    outline(tui, state, node);
}

static bool selected_is_open(const struct tui *tui)
{
    const struct state *state = tui_state(tui);
    return state->rows.count && state->rows.items[state->list.selected].is_open;
}

static void toggle_node(struct tui *tui)
{
    const struct state *state = tui_state(tui);
    if (state->tree.nodes.items[selected_node(state)].has_children)
        fold(tui, selected_is_open(tui) ? FOLDED : UNFOLDED);
    else
        show_source(tui);
}

static void go_in(struct tui *tui)
{
    const struct state *state = tui_state(tui);
    if (fold_of(state, &state->tree.nodes.items[selected_node(state)]) == UNFOLDED)
        list_move(tui_list(tui), 1);
    else
        fold(tui, UNFOLDED);
}

static void go_out(struct tui *tui)
{
    struct state *state = tui_state(tui);
    node_id parent = state->tree.nodes.items[selected_node(state)].parent;
    if (selected_is_open(tui))
        fold(tui, FOLDED);
    else if (parent != NODE_ROOT)
        outline(tui, state, parent);
}

static void open_hottest(struct tui *tui)
{
    struct state *state = tui_state(tui);
    reveal(tui, state, call_tree_hottest(&state->tree, selected_node(state)));
}

static void toggle_all(struct tui *tui)
{
    struct state *state = tui_state(tui);
    state->opening = state->opening == OPEN_ALL ? OPEN_NONE : OPEN_ALL;
    map_deinit(&state->choices);
    outline(tui, state, selected_node(state));
}

static void invert(struct tui *tui)
{
    struct state *state = tui_state(tui);
    enum tree_direction direction = state->direction == TOP_DOWN ? BOTTOM_UP : TOP_DOWN;
    deinit(state);
    *state = (struct state){ .direction = direction };
    tui_rebuild(tui);
}

static const struct binding keys[] = {
    { { '\n' }, "Fold", "fold or unfold; on a leaf, its source", toggle_node, NULL },
    { { KEY_RIGHT, '+' }, NULL, "unfold, with the smallest calls too; or go in", go_in, NULL },
    { { KEY_LEFT, '-' }, NULL, "fold, or go to the parent", go_out, NULL },
    { { 'e' }, "Hottest", "open the hottest path from here", open_hottest, NULL },
    { { 'I' }, "Invert", "top-down or bottom-up", invert, NULL },
    { { '*' }, NULL, "unfold all, or fold all", toggle_all, NULL },
    SOURCE_BINDING('s'),
    { .run = NULL },
};

const struct screen tree_screen = {
    .title = "Tree",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .build = build,
    .draw = draw,
    .function = function,
    .row_text = row_text,
    .find = find,
    .keys = keys,
};
