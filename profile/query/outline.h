// A call tree as rows. Only a fork is indented, so that a chain of 300 calls stays on the screen.
#pragma once

#include "profile/query/call_tree.h"

enum branch {
    BRANCH_NONE, // the only child shown: it stands right under its parent
    BRANCH_MIDDLE,
    BRANCH_LAST,
};

struct outline_row {
    node_id node;
    /** The forks above it, its own included. */
    uint32_t level;
    /** Bit n is set if more rows follow at the fork n levels further out. */
    uint64_t continuing;
    enum branch branch;
    bool is_open;
};

struct outline {
    VECTOR_FIELDS(struct outline_row);
};

struct outline_rules {
    /** Lighter nodes get no row. */
    uint64_t least_weight;
    /** NULL opens every node. */
    bool (*is_open)(const struct tree_node *node, const void *context);
    const void *context;
};

/** Each of the same width. */
struct guide_pieces {
    const char *middle;
    const char *last;
    const char *passing;
    const char *blank;
};

/** Replaces the content of `ret`. */
void outline_tree(struct call_tree *tree, const struct outline_rules *rules, struct outline *ret);
/**
 * The lines that lead to the row's name. After each `most_levels`, which is 2 to 64, they start
 * again from the left behind a count of the levels left out. The caller frees it.
 */
char *outline_guide(const struct outline_row *row, const struct guide_pieces *pieces,
                    uint32_t most_levels);
