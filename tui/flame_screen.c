// A flame graph that hangs from its root: a block's width is its share.
#include "base/hash.h"
#include "profile/query/tables/call_tree.h"
#include "tui/search.h"

struct block {
    node_id node;
    size_t depth;
    /** In columns, before rounding. */
    double left;
    double right;
};

struct state {
    /** Its rows are depths. */
    struct list list;
    struct call_tree tree;
    /** It fills the width. */
    node_id zoom;
    node_id selected;
    /** By depth, then from the left. */
    VECTOR(struct block) blocks;
};

static void deinit(void *opaque)
{
    struct state *state = opaque;
    call_tree_deinit(&state->tree);
    vector_deinit(&state->blocks);
}

static name_id function(const void *opaque)
{
    const struct state *state = opaque;
    return state->tree.nodes.count ? state->tree.nodes.items[state->selected].name : NO_NAME;
}

static int column(double x)
{
    return (int)(x + 0.5);
}

static void add_children(struct state *state, struct block parent)
{
    const struct tree_node *node = call_tree_expand(&state->tree, parent.node);
    double left = parent.left;
    for (node_id child = node->first_child; child < node->first_child + node->child_count;
         child++) {
        double width = (parent.right - parent.left) *
                       share_of(state->tree.nodes.items[child].weights.total, node->weights.total);
        if (width < 0.5)
            return;
        if (column(left + width) > column(left))
            vector_push(&state->blocks, { child, parent.depth + 1, left, left + width });
        left += width;
    }
}

static const struct block *find_block(const struct state *state, node_id node)
{
    vector_for_each (block, &state->blocks)
        if (block->node == node)
            return block;
    return NULL;
}

static void select_node(struct state *state, node_id node)
{
    const struct block *block;
    while (!(block = find_block(state, node)))
        node = state->tree.nodes.items[node].parent;
    state->selected = node;
    state->list.selected = block->depth;
}

static void lay_out(struct state *state)
{
    size_t depth = 0;
    for (node_id node = state->zoom; node != NODE_ROOT; node = state->tree.nodes.items[node].parent)
        depth++;
    state->blocks.count = 0;
    vector_extend_to(&state->blocks, depth + 1);
    node_id node = state->zoom;
    for (size_t i = depth + 1; i-- > 0; node = state->tree.nodes.items[node].parent)
        state->blocks.items[i] = (struct block){ node, i, 0, COLS };
    for (size_t i = depth; i < state->blocks.count; i++)
        add_children(state, state->blocks.items[i]);
    state->list.count = vector_last(&state->blocks).depth + 1;
    select_node(state, state->selected);
}

static void build(struct tui *tui, void *opaque)
{
    struct state *state = opaque;
    SCOPED(vector_guard) struct u32_vector zoom = { 0 };
    SCOPED(vector_guard) struct u32_vector selected = { 0 };
    call_tree_trail(&state->tree, state->zoom, &zoom);
    call_tree_trail(&state->tree, state->selected, &selected);
    enum tree_direction direction = state->tree.direction;
    call_tree_deinit(&state->tree);
    call_tree_init(&state->tree, &tui->query, direction);
    state->zoom = call_tree_follow(&state->tree, &zoom);
    state->selected = call_tree_follow(&state->tree, &selected);
    lay_out(state);
}

static const char *block_name(const struct tui *tui, const struct state *state, node_id node)
{
    return node == NODE_ROOT ? "all" : tui_name(tui, state->tree.nodes.items[node].name);
}

static void draw_block(const struct tui *tui, const struct state *state, const struct block *block)
{
    const char *name = block_name(tui, state, block->node);
    enum style style =
        STYLE_FLAME + hash_bytes(name, strlen(name)) % (STYLE_FLAME_LAST - STYLE_FLAME + 1);
    if (search_matches(tui, name))
        style = STYLE_FOUND;
    bool is_selected = block->node == state->selected;
    struct pen pen = { .y = state->list.area.y + (int)(block->depth - state->list.top),
                       .x = column(block->left),
                       .end = column(block->right),
                       .override = is_selected ? STYLE_SELECTED : style };
    pen_fill(&pen);
    pen_put(&pen, STYLE_PLAIN, "%s", is_selected ? ">" : glyphs->edge);
    // In a narrow block, the last part of a qualified name says the most.
    const char *colons = strrchr(name, ':');
    if ((int)text_width(name) > pen_room(&pen) && colons && colons > name && colons[-1] == ':')
        name = colons + 1;
    pen_put(&pen, STYLE_PLAIN, "%s", pen_room(&pen) > 2 ? name : "");
}

/** The general keys move the list: follow it to the block above or below. */
static void follow_list(struct state *state)
{
    const struct block *block = find_block(state, state->selected);
    while (block->depth != state->list.selected) {
        const struct tree_node *node = &state->tree.nodes.items[block->node];
        const struct block *next = NULL;
        if (block->depth > state->list.selected)
            next = find_block(state, node->parent);
        else
            vector_for_each (other, &state->blocks)
                if (!next && other->node &&
                    state->tree.nodes.items[other->node].parent == block->node)
                    next = other;
        if (!next)
            break;
        block = next;
    }
    select_node(state, block->node);
}

static void draw(struct tui *tui, void *opaque, struct area area)
{
    struct state *state = opaque;
    follow_list(state);
    const struct tree_node *node = &state->tree.nodes.items[state->selected];
    struct pen pen = pen_at(area.y, STYLE_HEADING);
    pen_put(&pen, STYLE_PLAIN, " %s total (%s), %s self",
            format_percent(node->weights.total, tui->query.weight).text,
            format_weight(&tui->query.measure, node->weights.total).text,
            format_percent(node->weights.self, tui->query.weight).text);
    if (node->calls.calls)
        pen_put(&pen, STYLE_PLAIN, ", %s call%s", format_count(node->calls.calls).text,
                plural(node->calls.calls));
    pen_put(&pen, STYLE_PLAIN, "%s: ", state->zoom == NODE_ROOT ? "" : ", zoomed");
    pen_column(&pen, STYLE_PLAIN, block_name(tui, state, state->selected), pen_room(&pen));

    struct list *list = &state->list;
    list_place(list, (struct area){ area.y + 1, area.height - 1 });
    // What the selected block calls is what the user wants to see next.
    size_t height = (size_t)list->area.height;
    size_t wanted = MIN(list->selected + height / 2, list->count - 1);
    list->top = MAX(list->top + height, wanted + 1) - height;
    vector_for_each (block, &state->blocks)
        if (block->depth >= list->top && block->depth < list->top + height)
            draw_block(tui, state, block);
}

static void zoom_to(struct state *state, node_id node)
{
    state->zoom = node;
    lay_out(state);
}

/** Zooms as far as it takes to give the node a block. */
static void reveal(struct state *state, node_id node)
{
    if (!find_block(state, node))
        zoom_to(state, NODE_ROOT);
    if (!find_block(state, node))
        zoom_to(state, node);
    select_node(state, node);
}

static const char *block_text(const struct tui *tui, const void *opaque, size_t block)
{
    const struct state *state = opaque;
    return block_name(tui, state, state->blocks.items[block].node);
}

static bool find(struct tui *tui, void *opaque, int step)
{
    struct state *state = opaque;
    if (!step) {
        node_id node = call_tree_find(&state->tree, search_accepts, tui);
        if (node != NODE_ROOT)
            reveal(state, node);
        return node != NODE_ROOT;
    }
    size_t block = (size_t)(find_block(state, state->selected) - state->blocks.items);
    if (!search_items(tui, block_text, state->blocks.count, step, &block))
        return false;
    select_node(state, state->blocks.items[block].node);
    return true;
}

static void click(struct tui *tui, void *opaque, struct click click)
{
    (void)tui;
    struct state *state = opaque;
    size_t depth;
    if (click.is_release || !list_row_at(&state->list, click.y, &depth))
        return;
    vector_for_each (block, &state->blocks) {
        if (block->depth != depth || click.x < column(block->left) ||
            click.x >= column(block->right))
            continue;
        if (block->node == state->selected)
            zoom_to(state, block->node);
        else
            select_node(state, block->node);
        return;
    }
}

static void go_sideways(struct state *state, int step)
{
    const struct block *block = find_block(state, state->selected);
    size_t next = (size_t)(block - state->blocks.items + step);
    if (next < state->blocks.count && state->blocks.items[next].depth == block->depth)
        select_node(state, state->blocks.items[next].node);
}

static void go_left(struct tui *tui)
{
    go_sideways(tui_state(tui), -1);
}

static void go_right(struct tui *tui)
{
    go_sideways(tui_state(tui), 1);
}

static void zoom_in(struct tui *tui)
{
    struct state *state = tui_state(tui);
    zoom_to(state, state->selected);
}

static bool is_zoomed(const struct tui *tui)
{
    const struct state *state = tui->states[SCREEN_FLAME];
    return state->zoom != NODE_ROOT;
}

static void zoom_out(struct tui *tui)
{
    zoom_to(tui_state(tui), NODE_ROOT);
}

static void go_to_hottest(struct tui *tui)
{
    struct state *state = tui_state(tui);
    select_node(state, call_tree_hottest(&state->tree, state->selected));
}

static void invert(struct tui *tui)
{
    struct state *state = tui_state(tui);
    state->tree.direction = state->tree.direction == TOP_DOWN ? BOTTOM_UP : TOP_DOWN;
    state->zoom = state->selected = NODE_ROOT;
    tui_rebuild(tui);
}

static const struct binding keys[] = {
    { { '\n', '+' }, "Zoom", "zoom to the selected block", zoom_in, NULL },
    { { KEY_ESCAPE, '-' }, "Unzoom", "zoom out", zoom_out, is_zoomed },
    { { KEY_LEFT }, NULL, "the block to the left", go_left, NULL },
    { { KEY_RIGHT }, NULL, "the block to the right", go_right, NULL },
    { { 'e' }, "Hottest", "follow the hottest path from here", go_to_hottest, NULL },
    { { 'I' }, NULL, "top-down or bottom-up", invert, NULL },
    SOURCE_BINDING('s'),
    { .run = NULL },
};

const struct screen flame_screen = {
    .title = "Flame",
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .build = build,
    .draw = draw,
    .function = function,
    .find = find,
    .click = click,
    .keys = keys,
};
