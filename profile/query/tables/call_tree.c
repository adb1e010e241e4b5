#include "profile/query/tables/call_tree.h"

#include "base/alloc.h"
#include "base/hash.h"

enum {
    /** Sorting costs about so many steps of climbing for each path. */
    STEPS_TO_SORT = 64,
    /** So few climb a step as fast as sorted ones are searched. */
    FEW_CLIMBERS = 32,
};

void call_tree_init(struct call_tree *tree, const struct query *query,
                    enum tree_direction direction)
{
    *tree = (struct call_tree){ .query = query, .direction = direction };
    vector_extend_to(&tree->child_of_name, query->names.all.count);
    vector_push(&tree->members, { PATH_ROOT, 0 });
    if (direction == BOTTOM_UP) {
        for (path_id path = 1; path < query->weights.count; path++)
            if (query->weights.items[path].self)
                vector_push(&tree->climbers, (struct climber){
                                                 .next = path,
                                                 .origin = path,
                                             });
    }
    vector_push(&tree->nodes, (struct tree_node){ .weights.total = query->weight,
                                                  .has_children = query->weight > 0,
                                                  .count = (uint32_t)tree->climbers.count });
}

void call_tree_deinit(struct call_tree *tree)
{
    vector_deinit(&tree->nodes);
    vector_deinit(&tree->members);
    vector_deinit(&tree->climbers);
    vector_deinit(&tree->spare_climbers);
    vector_deinit(&tree->child_of_name);
    ancestry_deinit(&tree->ancestry);
    vector_deinit(&tree->sums);
}

/** Among the children that are being added. */
static inline struct tree_node *child_named(struct call_tree *tree, name_id name)
{
    node_id *child = &tree->child_of_name.items[name];
    if (!*child) {
        *child = (node_id)tree->nodes.count;
        vector_push(&tree->nodes, { .name = name });
    }
    return &tree->nodes.items[*child];
}

static void add_callees(struct call_tree *tree, uint32_t member)
{
    const struct query *query = tree->query;
    do {
        path_for_each_child (path, &query->paths, tree->members.items[member].path) {
            struct weights weights = query_weights(query, path);
            if (!weights.total)
                continue;
            struct tree_node *child = child_named(tree, query->paths.items[path].name);
            child->weights.self += weights.self;
            child->weights.total += weights.total;
            child->has_children |= weights.total > weights.self;
            call_stats_add(&child->calls, query_calls(query, path));
            vector_push(&tree->members, { path, child->first });
            child->first = (uint32_t)tree->members.count - 1;
        }
    } while ((member = tree->members.items[member].next));
}

/** Moves each climber up a step, and adds it to the child of that name. Returns those left. */
static uint32_t climb(struct call_tree *tree, struct climber *climbers, uint32_t count)
{
    const struct path *paths = tree->query->paths.items;
    uint32_t left = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct path *path = &paths[climbers[i].next];
        struct tree_node *child = child_named(tree, path->name);
        path_id origin = climbers[i].origin;
        child->weights.total += tree->query->weights.items[origin].self;
        call_stats_add(&child->calls, query_calls(tree->query, origin));
        if (path->parent) {
            child->count++;
            climbers[left++] = (struct climber){ path->parent, path->name, origin };
        }
    }
    return left;
}

/** The children share out the parent's part of `climbers`, so the tree needs no more of them. */
static void climb_to_callers(struct call_tree *tree, node_id parent)
{
    size_t first_child = tree->nodes.count;
    uint32_t first = tree->nodes.items[parent].first;
    struct climber *climbers = tree->climbers.items;
    uint32_t left = climb(tree, climbers + first, tree->nodes.items[parent].count);
    tree->spare_climbers.count = 0;
    vector_append(&tree->spare_climbers, climbers + first, left);

    struct tree_node *nodes = tree->nodes.items;
    for (size_t child = first_child; child < tree->nodes.count; child++) {
        first += nodes[child].count;
        nodes[child].first = first;
    }
    vector_for_each (climber, &tree->spare_climbers)
        climbers[--nodes[tree->child_of_name.items[climber->name]].first] = *climber;
}

static int compare_climbers(const void *left, const void *right, void *ranks)
{
    const struct climber *a = left, *b = right;
    const uint32_t *rank = ranks;
    return COMPARE(rank[a->origin], rank[b->origin]);
}

static void add_sum(struct climber_sum *sum, struct climber_sum added)
{
    sum->weight += added.weight;
    call_stats_add(&sum->calls, added.calls);
}

static void sort_climbers(struct call_tree *tree)
{
    const struct query *query = tree->query;
    struct climber *climbers = tree->climbers.items;
    ancestry_init(&tree->ancestry, &query->paths);
    vector_for_each (node, &tree->nodes)
        if (!node->child_count)
            qsort_r(climbers + node->first, node->count, sizeof *climbers, compare_climbers,
                    tree->ancestry.ranks);

    size_t count = tree->climbers.count;
    vector_extend_to(&tree->sums, 2 * count);
    struct climber_sum *sums = tree->sums.items;
    for (size_t i = 0; i < count; i++)
        sums[count + i] = (struct climber_sum){ query_weights(query, climbers[i].origin).self,
                                                query_calls(query, climbers[i].origin) };
    for (size_t i = 2 * count; i-- > 2;)
        add_sum(&sums[i / 2], sums[i]);
}

static struct climber_sum sum_climbers(const struct call_tree *tree, size_t first, size_t end)
{
    struct climber_sum sum = { 0 };
    size_t leaves = tree->climbers.count;
    for (first += leaves, end += leaves; first < end; first /= 2, end /= 2) {
        if (first % 2)
            add_sum(&sum, tree->sums.items[first++]);
        if (end % 2)
            add_sum(&sum, tree->sums.items[--end]);
    }
    return sum;
}

static name_id name_above(const struct call_tree *tree, uint32_t climber, uint32_t steps)
{
    const struct paths *paths = &tree->query->paths;
    path_id origin = tree->climbers.items[climber].origin;
    return paths->items[ancestry_up(&tree->ancestry, paths, origin, steps)].name;
}

/** The sorted climbers of each child lie together, and those that end there come first. */
static void search_for_callers(struct call_tree *tree, struct tree_node parent)
{
    for (uint32_t first = parent.first, end; first < parent.first + parent.count; first = end) {
        name_id name = name_above(tree, first, parent.level);
        end = parent.first + parent.count;
        for (uint32_t last = first; last + 1 < end;) {
            uint32_t middle = last + (end - last) / 2;
            *(name_above(tree, middle, parent.level) == name ? &last : &end) = middle;
        }
        struct climber_sum sum = sum_climbers(tree, first, end);
        while (first < end &&
               tree->ancestry.depths[tree->climbers.items[first].origin] == parent.level + 1)
            first++;
        vector_push(&tree->nodes, { .name = name,
                                    .weights.total = sum.weight,
                                    .calls = sum.calls,
                                    .first = first,
                                    .count = end - first });
    }
}

/** Climbing is quickest, but for a recursion with samples at every depth: that is quadratic. */
static void add_callers(struct call_tree *tree, node_id id)
{
    struct tree_node parent = tree->nodes.items[id];
    size_t first_child = tree->nodes.count;
    tree->steps_climbed += parent.count > FEW_CLIMBERS ? parent.count : 0;
    if (!tree->sums.count && tree->steps_climbed > STEPS_TO_SORT * tree->query->paths.count)
        sort_climbers(tree);
    if (tree->sums.count)
        search_for_callers(tree, parent);
    else
        climb_to_callers(tree, id);

    const struct shape *shape = &tree->query->filter->shape;
    bool is_last = shape->is_bottom_up && shape->depth && parent.level + 1 >= shape->depth;
    for (size_t i = first_child; i < tree->nodes.count; i++) {
        struct tree_node *child = &tree->nodes.items[i];
        child->weights.self = id == NODE_ROOT ? child->weights.total : 0;
        child->has_children = child->count > 0 && !is_last;
    }
}

static int compare_nodes(const void *left, const void *right)
{
    const struct tree_node *a = left, *b = right;
    return a->weights.total != b->weights.total ? COMPARE(b->weights.total, a->weights.total)
                                                : COMPARE(a->name, b->name);
}

const struct tree_node *call_tree_expand(struct call_tree *tree, node_id node)
{
    struct tree_node *parent = &tree->nodes.items[node];
    if (parent->child_count || !parent->has_children)
        return parent;
    size_t first_child = tree->nodes.count;
    if (tree->direction == TOP_DOWN)
        add_callees(tree, parent->first);
    else
        add_callers(tree, node);

    parent = &tree->nodes.items[node];
    parent->first_child = (node_id)first_child;
    parent->child_count = (uint32_t)(tree->nodes.count - first_child);
    struct tree_node *children = &tree->nodes.items[first_child];
    qsort(children, parent->child_count, sizeof *children, compare_nodes);
    for (uint32_t i = 0; i < parent->child_count; i++) {
        tree->child_of_name.items[children[i].name] = 0;
        children[i].parent = node;
        children[i].level = parent->level + 1;
        children[i].key = hash_combine(parent->key, children[i].name);
    }
    return parent;
}

static node_id find_child(struct call_tree *tree, node_id node, name_id name)
{
    const struct tree_node *parent = call_tree_expand(tree, node);
    for (node_id child = parent->first_child; child < parent->first_child + parent->child_count;
         child++)
        if (tree->nodes.items[child].name == name)
            return child;
    return NODE_ROOT;
}

void call_tree_trail(const struct call_tree *tree, node_id node, struct u32_vector *ret)
{
    ret->count = 0;
    for (; node != NODE_ROOT; node = tree->nodes.items[node].parent)
        vector_push(ret, tree->nodes.items[node].name);
}

node_id call_tree_follow(struct call_tree *tree, const struct u32_vector *trail)
{
    node_id node = NODE_ROOT, child;
    for (size_t i = trail->count; i > 0 && (child = find_child(tree, node, trail->items[i - 1]));
         i--)
        node = child;
    return node;
}

/** Adds a path to `merged`, with those that lead to it. `known` has their ids there, by path. */
static path_id merge_path(const struct paths *paths, path_id path, path_id *known,
                          struct u32_vector *spare, struct paths *merged)
{
    for (; path && !known[path]; path = paths->items[path].parent)
        vector_push(spare, path);
    path_id at = known[path];
    while (spare->count) {
        path = spare->items[--spare->count];
        at = known[path] = paths_child(merged, at, paths->items[path].name);
    }
    return at;
}

/**
 * The names that lead to the heaviest path with an accepted name, doubles counted as one. Of
 * equals, it takes the one whose stack was seen first.
 */
static void find_heaviest(const struct query *query, const bool *accepted, struct u32_vector *ret)
{
    const struct paths *paths = &query->paths;
    SCOPED(paths_deinit) struct paths merged;
    paths_init(&merged);
    SCOPED(vector_guard) struct u64_vector totals = { 0 }; // by merged path
    SCOPED(vector_guard) struct u32_vector spare = { 0 };
    SCOPED(free_guard) path_id *known = xcalloc(paths->count, sizeof *known);
    // By path: the outermost match on it, as merged. None further in can be heavier.
    SCOPED(vector_guard) struct u32_vector matches = { 0 };
    vector_extend_to(&matches, paths->count);
    vector_push(&totals, 0);
    path_id best = PATH_ROOT;
    for (path_id path = 1; path < query->weights.count; path++) {
        path_id *match = &matches.items[path];
        *match = matches.items[paths->items[path].parent];
        if (*match || !accepted[paths->items[path].name] || !query->weights.items[path].total)
            continue;
        *match = merge_path(paths, path, known, &spare, &merged);
        vector_extend_to(&totals, merged.count);
        totals.items[*match] += query->weights.items[path].total;
        best = totals.items[*match] > totals.items[best] ? *match : best;
    }
    vector_for_each (path, &query->resolver.path_of_stack) {
        if (totals.items[matches.items[*path]] == totals.items[best]) {
            best = matches.items[*path];
            break;
        }
    }
    paths_list_names(&merged, best, ret);
}

node_id call_tree_find(struct call_tree *tree, bool (*accept)(name_id name, const void *context),
                       const void *context)
{
    const struct query *query = tree->query;
    SCOPED(free_guard) bool *accepted = xcalloc(query->names.all.count, sizeof *accepted);
    for (name_id name = 1; name < query->names.all.count; name++)
        accepted[name] = accept(name, context);

    // Bottom-up, only the first level is searched: it has each function that has self weight.
    if (tree->direction == BOTTOM_UP) {
        const struct tree_node *root = call_tree_expand(tree, NODE_ROOT);
        for (uint32_t i = 0; i < root->child_count; i++)
            if (accepted[tree->nodes.items[root->first_child + i].name])
                return root->first_child + i;
        return NODE_ROOT;
    }
    SCOPED(vector_guard) struct u32_vector trail = { 0 };
    find_heaviest(query, accepted, &trail);
    return call_tree_follow(tree, &trail);
}

node_id call_tree_hottest(struct call_tree *tree, node_id from)
{
    uint64_t least = tree->nodes.items[from].weights.total / 100;
    for (;;) {
        const struct tree_node *node = call_tree_expand(tree, from);
        uint64_t self = tree->direction == TOP_DOWN ? node->weights.self : 0;
        if (!node->child_count ||
            tree->nodes.items[node->first_child].weights.total < MAX(self, least))
            return from;
        from = node->first_child;
    }
}
