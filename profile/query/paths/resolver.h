// Finds the path of each stack: which of its frames are shown, and by what names.
#pragma once

#include "profile/query/paths/paths.h"
#include "profile/query/paths/places.h"
#include "profile/query/shape/shape.h"

/** All that decides the path of a stack. */
struct path_rules {
    const struct shape *shape;
    bool no_inline;
    bool keeps_machinery;
    bool collapse_recursion;
    bool hides_allocators;
};

struct resolver {
    struct names *names;
    struct paths *paths;

    // After resolver_prepare().
    struct frame_places places;
    struct shaper shaper;
    /** Of the stacks that the shaper leaves no frame of; PATH_ROOT if it shows all. */
    path_id hidden_path;
    bool collapse_recursion;
    /** By stack id; 0 until it is needed. */
    struct u32_vector path_of_stack;

    // Private.
    struct u32_vector unresolved;
    /** By frame id: its name if it has only one, else 0. It spares three loads a stack. */
    struct u32_vector only_names;
    /** By path, as far as the shaper has asked. */
    struct u32_vector depths;
    /** What the paths were made with. */
    char *shape_text;
    size_t place_count;
};

/** Borrows both, and adds to them. */
void resolver_init(struct resolver *resolver, struct names *names, struct paths *paths);
void resolver_deinit(struct resolver *resolver);
/** Drops all paths. */
void resolver_forget(struct resolver *resolver);
/**
 * Catches up with the profile, and keeps the earlier paths if they would come out the same under
 * `rules`. Returns whether it starts afresh.
 */
bool resolver_prepare(struct resolver *resolver, struct path_rules rules);

/**
 * When all stacks will be needed, taking them in order lets their loads overlap. `is_light` is
 * NULL, or by frame id whether a path may end there.
 */
void resolver_resolve_all(struct resolver *resolver, const bool *is_light);
/** The slow part of resolver_path(). */
path_id resolver_resolve(struct resolver *resolver, stack_id stack);

static inline path_id resolver_path(struct resolver *resolver, stack_id stack)
{
    return resolver->path_of_stack.items[stack] ?: resolver_resolve(resolver, stack);
}

/** Whether a call of `callee` is shown after `path`, which has `depth` names. */
static inline bool resolver_shows(const struct resolver *resolver, path_id path, uint32_t depth,
                                  function_id callee)
{
    name_id caller = resolver->paths->items[path].name;
    return shaper_shows(&resolver->shaper, depth, resolver->names->all.items[caller].function,
                        callee);
}

/** Whether the last frame of a stack is on its path. If not, nor is a call that ends there. */
bool resolver_shows_call(struct resolver *resolver, stack_id stack);

static inline struct spelling name_spelling(const struct names *names, name_id name)
{
    return (struct spelling){ name_text(names, name), name_plain_text(names, name) };
}

/** By function id: whether --mine would show it. The caller frees it. */
bool *names_own_functions(const struct names *names);
