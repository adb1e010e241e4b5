// Makes the paths of all stacks in one depth-first pass, for a profile that is seen under one rule
// after another. It searches no index, so it may make doubles: paths with the same names.
#pragma once

#include "profile/query/paths/resolver.h"

struct stack_visit {
    stack_id stack;
    frame_id frame;
    /** 1 for a stack of one frame. */
    uint32_t level;
};

/** A profile's stacks, depth first. Start it zeroed. */
struct sweep {
    VECTOR(struct stack_visit) visits;
    uint32_t deepest;
};

void sweep_deinit(struct sweep *sweep);
/** In place of resolver_resolve_all(). The profile's stacks must never change. */
void sweep_resolve_all(struct sweep *sweep, struct resolver *resolver);
