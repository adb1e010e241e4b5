// A call tree as rows.
#pragma once

#include "profile/query/tables/call_tree.h"

enum branch {
    BRANCH_ROOT,
    BRANCH_ONLY, // the only child shown, which stands right under its parent
    BRANCH_MIDDLE,
    BRANCH_LAST,
};

struct outline_row {
    node_id node;
    /** Where a chain of heaviest children shares the row, its end; else `node`. */
    node_id last;
    /** How often it is indented. */
    uint32_t level;
    /** Bit n is set if more rows follow at the fork n levels further out. */
    uint64_t continuing;
    enum branch branch;
    bool is_open;
};

struct outline {
    VECTOR_FIELDS(struct outline_row);
    /** Some children of the nodes that are open have no row. */
    bool leaves_out;
};

/** The least weight that a child of `node` needs for a row; OUTLINE_FOLDED to show none. */
typedef uint64_t outline_rule(const struct tree_node *node, const void *context);
#define OUTLINE_FOLDED UINT64_MAX

struct outline_style {
    outline_rule *rule;
    /** The `last` of the row that starts with `node`. NULL gives each node a row. */
    node_id (*end_of_row)(struct call_tree *tree, node_id node, const void *context);
    const void *context;
    /** If not, only a fork is indented, so that a chain of 300 calls stays on the screen. */
    bool indents_all;
};

/** Each of the same width. */
struct guide_pieces {
    const char *middle;
    const char *last;
    const char *passing;
    const char *blank;
};

/** Replaces the content of `ret`. */
void outline_tree(struct call_tree *tree, const struct outline_style *style, struct outline *ret);
/**
 * The lines that lead to the row's name. After each `most_levels`, which is 2 to 64, they start
 * again from the left behind a count of the levels left out. The caller frees it.
 */
char *outline_guide(const struct outline_row *row, const struct guide_pieces *pieces,
                    uint32_t most_levels);
