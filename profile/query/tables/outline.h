// A call tree as rows. Only a fork is indented, so that a chain of 300 calls stays on the screen.
#pragma once

#include "profile/query/tables/call_tree.h"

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

/** The least weight that a child of `node` needs for a row; OUTLINE_FOLDED to show none. */
typedef uint64_t outline_rule(const struct tree_node *node, const void *context);
#define OUTLINE_FOLDED UINT64_MAX

/** Each of the same width. */
struct guide_pieces {
    const char *middle;
    const char *last;
    const char *passing;
    const char *blank;
};

/** Replaces the content of `ret`. */
void outline_tree(struct call_tree *tree, outline_rule *rule, const void *context,
                  struct outline *ret);
/**
 * The lines that lead to the row's name. After each `most_levels`, which is 2 to 64, they start
 * again from the left behind a count of the levels left out. The caller frees it.
 */
char *outline_guide(const struct outline_row *row, const struct guide_pieces *pieces,
                    uint32_t most_levels);
