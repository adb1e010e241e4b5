#include "profile/query/tables/outline.h"

#include "base/text.h"

/** Pushes the rows of the children that are shown, the first one last. */
static void push_children(struct call_tree *tree, const struct outline_style *style,
                          struct outline_row parent, struct outline *pending)
{
    uint64_t least = style->rule(&tree->nodes.items[parent.last], style->context);
    if (least > tree->nodes.items[parent.last].weights.total)
        return;
    const struct tree_node *node = call_tree_expand(tree, parent.last);
    const struct tree_node *children = &tree->nodes.items[node->first_child];
    uint32_t shown = 0;
    while (shown < node->child_count && children[shown].weights.total >= least)
        shown++;

    bool is_root = parent.last == NODE_ROOT;
    for (uint32_t i = shown; i-- > 0;) {
        struct outline_row row = { .node = node->first_child + i,
                                   .level = parent.level,
                                   .continuing = parent.continuing,
                                   .branch = is_root ? BRANCH_ROOT : BRANCH_ONLY };
        if (style->indents_all ? !is_root : shown > 1) {
            row.branch = i + 1 < shown ? BRANCH_MIDDLE : BRANCH_LAST;
            row.level++;
            row.continuing = row.continuing << 1 | (row.branch == BRANCH_MIDDLE);
        }
        vector_push(pending, row);
    }
}

void outline_tree(struct call_tree *tree, const struct outline_style *style, struct outline *ret)
{
    ret->count = 0;
    SCOPED(vector_guard) struct outline pending = { 0 };
    push_children(tree, style, (struct outline_row){ .last = NODE_ROOT }, &pending);
    size_t nodes = 1;
    while (pending.count) {
        struct outline_row row = pending.items[--pending.count];
        row.last = style->end_of_row ? style->end_of_row(tree, row.node, style->context) : row.node;
        for (node_id link = row.last; link != row.node; link = tree->nodes.items[link].parent)
            nodes++;
        size_t before = pending.count;
        push_children(tree, style, row, &pending);
        row.is_open = pending.count > before;
        vector_push(ret, row);
    }
    ret->leaves_out = nodes + ret->count < tree->nodes.count;
}

char *outline_guide(const struct outline_row *row, const struct guide_pieces *pieces,
                    uint32_t most_levels)
{
    uint32_t left_out = row->level ? (row->level - 1) / most_levels * most_levels : 0;
    size_t widest = MAX(MAX(strlen(pieces->middle), strlen(pieces->last)), strlen(pieces->passing));
    size_t size = sizeof "+4294967295 " + most_levels * widest;
    char *guide = xcalloc(size, 1);
    char *end = guide + (left_out ? snprintf(guide, size, "+%u ", left_out) : 0);
    for (uint32_t out = row->level - left_out; out-- > 0;) {
        const char *piece = row->continuing >> out & 1 ? pieces->passing : pieces->blank;
        if (out == 0 && row->branch >= BRANCH_MIDDLE)
            piece = row->branch == BRANCH_MIDDLE ? pieces->middle : pieces->last;
        end = mempcpy(end, piece, strlen(piece));
    }
    return guide;
}
