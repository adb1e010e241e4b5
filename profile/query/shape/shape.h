// Which of a stack's frames a view shows: --root, --mine, --hide, --hide-module and --depth.
#pragma once

#include "profile/profile.h"
#include "profile/query/shape/pattern.h"

/** What is left of a stack whose frames are all hidden. */
#define HIDDEN_NAME "[hidden]"

/** A zeroed shape shows every frame. */
struct shape {
    /** A stack starts at its outermost match of any of these, which is never hidden. */
    struct patterns roots;
    struct patterns hidden;
    /** Each is matched with the name of a module's file; with its path if it has a '/'. */
    struct patterns hidden_modules;
    /** Hide all but the program's own code. See ownership.h. */
    bool mine;
    /** The most frames that a stack keeps; 0 for all. */
    unsigned depth;
    /**
     * For a tree of callers: a stack ends at its root, and `depth` counts from there. That is left
     * to the tree, since it can't be told on the way in.
     */
    bool is_bottom_up;
};

void shape_deinit(struct shape *shape);
/** Appends its parts to a list such as "thread main, mine", which is on the heap. */
void shape_describe(const struct shape *shape, char **text);

static inline bool shape_shows_all(const struct shape *shape)
{
    return !shape->roots.count && !shape->hidden.count && !shape->hidden_modules.count &&
           !shape->mine && !shape->depth;
}

enum shape_role {
    SHAPE_SHOWN,
    SHAPE_HIDDEN,
    SHAPE_ROOT,
};

/** A shape, applied to the functions of a profile. A zeroed one shows every frame. */
struct shaper {
    /** By function id: an enum shape_role. Empty if it shows every frame. */
    struct byte_vector roles;
    bool starts_at_root;
    bool ends_at_root;
    /** 0 for no limit. */
    uint32_t depth;
};

/** Both lists are by function id: the names, and with `mine` which are the program's own. */
void shaper_init(struct shaper *shaper, const struct shape *shape, const struct profile *profile,
                 const struct spelling *names, const bool *is_own);
void shaper_deinit(struct shaper *shaper);

/** Whether a call is shown after `depth` others that are, the last of which is of `caller`. */
static inline bool shaper_shows(const struct shaper *shaper, uint32_t depth, function_id caller,
                                function_id callee)
{
    const uint8_t *roles = shaper->roles.items;
    if (!roles)
        return true;
    if (!depth)
        return shaper->starts_at_root ? roles[callee] == SHAPE_ROOT : roles[callee] != SHAPE_HIDDEN;
    return depth != shaper->depth && !(shaper->ends_at_root && roles[caller] == SHAPE_ROOT) &&
           roles[callee] != SHAPE_HIDDEN;
}
