// A call tree in either direction. A node's children are worked out when they are first asked for.
#pragma once

#include "profile/query/query.h"
#include "profile/query/tables/ancestry.h"

/** A node's children have consecutive ids, the heaviest first. */
typedef uint32_t node_id;

enum {
    NODE_ROOT
};

enum tree_direction {
    TOP_DOWN,  // from the threads' roots to their callees
    BOTTOM_UP, // from the functions that samples end in to their callers
};

struct tree_node {
    name_id name;
    node_id parent;
    /** 0 for NODE_ROOT. */
    uint32_t level;
    /** Bottom-up, `self` is set in the first level alone. */
    struct weights weights;
    /** For a trace. Bottom-up, they are the calls of the first level's function that came so. */
    struct call_stats calls;
    /** A hash of the names that lead here: it finds the node again in a later tree. */
    uint64_t key;
    bool has_children;

    // After call_tree_expand().
    node_id first_child;
    uint32_t child_count;

    // Private: top-down, the first of its `members`; else its part of `climbers`.
    uint32_t first;
    uint32_t count;
};

/** The samples that end in one path, on their way up it. */
struct climber {
    path_id next;
    name_id name;
    /** The path that they end in. */
    path_id origin;
};

/** One of the paths that make up a node, which has several only where they are doubles. */
struct member {
    path_id path;
    /** 0 for none. */
    uint32_t next;
};

struct climber_sum {
    uint64_t weight;
    struct call_stats calls;
};

struct call_tree {
    const struct query *query;
    enum tree_direction direction;
    VECTOR(struct tree_node) nodes;

    // Private.
    VECTOR(struct member) members;
    VECTOR(struct climber) climbers;
    VECTOR(struct climber) spare_climbers;
    /** By name; all 0 between calls. */
    struct u32_vector child_of_name;
    uint64_t steps_climbed;
    /** Once climbing has taken too long, the climbers are sorted, and move no more. */
    struct ancestry ancestry;
    /** Then a segment tree over them: sum `i` is of `2i` and `2i + 1`, and the leaves come last. */
    VECTOR(struct climber_sum) sums;
};

/** Borrows `query`, and is valid until its next run. */
void call_tree_init(struct call_tree *tree, const struct query *query,
                    enum tree_direction direction);
void call_tree_deinit(struct call_tree *tree);
/** The node, with its children known. Pointers to nodes last until the next call. */
const struct tree_node *call_tree_expand(struct call_tree *tree, node_id node);
/** Replaces the content of `ret` with the names from `node` up to the root. */
void call_tree_trail(const struct call_tree *tree, node_id node, struct u32_vector *ret);
/** The node that a trail leads to, or else the last one on its way that this tree has. */
node_id call_tree_follow(struct call_tree *tree, const struct u32_vector *trail);
/** The heaviest node that `accept` takes the name of, or NODE_ROOT. */
node_id call_tree_find(struct call_tree *tree, bool (*accept)(name_id name, const void *context),
                       const void *context);
/** Follows the heaviest child for as long as it outweighs its parent's self, and has 1% of `from`.
 */
node_id call_tree_hottest(struct call_tree *tree, node_id from);
