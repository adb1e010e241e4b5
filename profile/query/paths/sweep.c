#include "profile/query/paths/sweep.h"

#include "base/alloc.h"
#include "base/hash.h"

enum {
    /** Enough to merge most of an ordinary profile, and few enough to stay in a cache. */
    RECENT_CHILDREN = 1 << 13,
};

/** A place that the shape may show. */
struct call {
    name_id name;
    /** NO_ROW for a frame that has no such place. */
    function_id function;
    /** The next of its frame; 0 for none. */
    uint32_t next;
};

struct child {
    path_id parent;
    path_id path;
};

struct position {
    path_id path;
    uint32_t depth;
};

struct walk {
    struct paths *paths;
    bool collapses;
    /** By depth, the path that was entered last and those that lead to it; and their names. */
    struct u32_vector trail;
    struct u32_vector names;
    uint32_t trail_depth;
    /** By name: its least depth on the trail. Where the trail has another there, it has none. */
    uint32_t *depth_of_name;
    /** By the hash of its parent and its name. */
    struct child *recent_children;
};

void sweep_deinit(struct sweep *sweep)
{
    vector_deinit(&sweep->visits);
}

static void order_stacks(struct sweep *sweep, const struct profile_stacks *stacks)
{
    SCOPED(free_guard) struct tree_turn *turns = TURNS_OF(stacks);
    vector_extend_to(&sweep->visits, stacks->count);
    struct stack_visit *visits = sweep->visits.items;
    for (stack_id id = STACK_ROOT + 1; id < stacks->count; id++) {
        uint32_t level = visits[turns[stacks->items[id].parent].own].level + 1;
        visits[turns[id].own] = (struct stack_visit){ id, stacks->items[id].frame, level };
        sweep->deepest = MAX(sweep->deepest, level);
    }
}

/** Puts a path on the trail, and returns whether its name is further out too. */
static inline bool step_on(struct walk *walk, uint32_t depth, name_id name)
{
    uint32_t least = MIN(walk->depth_of_name[name], depth);
    walk->names.items[depth] = name;
    least = walk->names.items[least] == name ? least : depth;
    walk->depth_of_name[name] = least;
    return least < depth;
}

/** Collapsing leads back up the trail, and then off it: the stack's next sibling needs it again. */
static void restore_trail(struct walk *walk, struct position to)
{
    const struct path *all = walk->paths->items;
    uint32_t depth = to.depth;
    for (path_id path = to.path; depth > walk->trail_depth || walk->trail.items[depth] != path;
         path = all[path].parent)
        walk->trail.items[depth--] = path;
    while (depth++ < to.depth)
        step_on(walk, depth, all[walk->trail.items[depth]].name);
}

/** How many names at the end of the trail repeat those before them; see paths_child_collapsed(). */
static uint32_t find_cycle(const struct walk *walk, uint32_t depth)
{
    const name_id *last = &walk->names.items[depth];
    for (uint32_t length = 1; length <= MIN(depth / 2, LONGEST_CYCLE); length++) {
        const name_id *earlier = last - length;
        if ((earlier[0] ^ last[0]) | (length > 1 ? earlier[-1] ^ last[-1] : 0))
            continue;
        if (memcmp(earlier - length + 1, earlier + 1, length * sizeof *last) == 0)
            return length;
    }
    return 0;
}

static inline path_id find_or_add(struct walk *walk, path_id parent, name_id name, bool recurs)
{
    struct paths *paths = walk->paths;
    path_id first = paths->items[parent].first_child;
    if (first) {
        if (paths->items[first].name == name)
            return first;
        struct child *recent =
            &walk->recent_children[hash_u64((uint64_t)parent << 32 | name) % RECENT_CHILDREN];
        if (recent->parent == parent && recent->path && paths->items[recent->path].name == name)
            return recent->path;
        *recent = (struct child){ parent, (path_id)paths->count };
    }
    vector_push(&paths->recurs, recurs);
    return paths_add(paths, parent, name);
}

static inline struct position enter(struct walk *walk, struct position from, name_id name)
{
    if (walk->collapses &&
        UNLIKELY(from.depth > walk->trail_depth || walk->trail.items[from.depth] != from.path))
        restore_trail(walk, from);
    uint32_t depth = from.depth + 1;
    if (UNLIKELY(depth >= walk->trail.count)) {
        vector_extend_to(&walk->trail, depth + 1);
        vector_extend_to(&walk->names, depth + 1);
    }
    bool recurs = step_on(walk, depth, name);
    walk->trail_depth = from.depth;
    uint32_t cycle = walk->collapses && recurs ? find_cycle(walk, depth) : 0;
    if (cycle)
        return (struct position){ walk->trail.items[depth - cycle], depth - cycle };
    path_id path = find_or_add(walk, from.path, name, recurs);
    walk->trail.items[walk->trail_depth = depth] = path;
    return (struct position){ path, depth };
}

/** By frame id its first call, and after those the others. The caller frees it. */
static struct call *list_calls(const struct resolver *resolver)
{
    size_t frames = resolver->places.profile->frames.count, count;
    const uint8_t *roles = resolver->shaper.roles.items;
    VECTOR(struct call) calls = { 0 };
    vector_extend_to(&calls, frames);
    for (frame_id frame = 0; frame < frames; frame++) {
        const struct profile_place *places = places_of_frame(&resolver->places, frame, &count);
        calls.items[frame].function = NO_ROW;
        while (count--) {
            if (roles && roles[places[count].function] == SHAPE_HIDDEN)
                continue;
            uint32_t next = calls.items[frame].function != NO_ROW ? (uint32_t)calls.count : 0;
            if (next)
                vector_push(&calls, calls.items[frame]);
            calls.items[frame] = (struct call){ name_of_place(resolver->names, &places[count]),
                                                places[count].function, next };
        }
    }
    return calls.items;
}

static struct walk begin_walk(const struct resolver *resolver)
{
    struct walk walk = {
        .paths = resolver->paths,
        .collapses = resolver->collapse_recursion,
        .depth_of_name = xcalloc(resolver->names->all.count, sizeof *walk.depth_of_name),
        .recent_children = xcalloc(RECENT_CHILDREN, sizeof *walk.recent_children),
    };
    vector_extend_to(&walk.trail, 1);
    vector_extend_to(&walk.names, 1);
    vector_extend_to(&walk.paths->recurs, walk.paths->count);
    return walk;
}

static void end_walk(struct walk *walk)
{
    vector_deinit(&walk->trail);
    vector_deinit(&walk->names);
    free(walk->depth_of_name);
    free(walk->recent_children);
}

void sweep_resolve_all(struct sweep *sweep, struct resolver *resolver)
{
    if (!sweep->visits.count)
        order_stacks(sweep, &resolver->places.profile->stacks);
    SCOPED(free_guard) struct call *calls = list_calls(resolver);
    SCOPED(free_guard) struct position *of_level = xcalloc(sweep->deepest + 1, sizeof *of_level);
    SCOPED(end_walk) struct walk walk = begin_walk(resolver);
    // The calls that are always hidden have gone, so most shapes decide only where a path starts.
    bool ends_paths = resolver->shaper.depth || resolver->shaper.ends_at_root;
    path_id *path_of_stack = resolver->path_of_stack.items;

    const struct stack_visit *end = sweep->visits.items + sweep->visits.count;
    for (const struct stack_visit *visit = sweep->visits.items + 1; visit < end; visit++) {
        if (end - visit > ROWS_AHEAD) {
            __builtin_prefetch(&path_of_stack[visit[ROWS_AHEAD].stack], 1);
            __builtin_prefetch(&calls[visit[ROWS_AHEAD].frame]);
        }
        struct position at = of_level[visit->level - 1];
        for (const struct call *call = &calls[visit->frame]; call->function != NO_ROW;
             call = &calls[call->next]) {
            if ((at.depth && !ends_paths) ||
                resolver_shows(resolver, at.path, at.depth, call->function))
                at = enter(&walk, at, call->name);
            if (!call->next)
                break;
        }
        of_level[visit->level] = at;
        path_of_stack[visit->stack] = at.path ?: resolver->hidden_path;
    }
}
