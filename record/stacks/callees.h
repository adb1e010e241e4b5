// Adds to a stack what each call tells of the frame below it: the functions between them that left
// by tail calls, and which of several functions with the same code it is.
#pragma once

#include "record/mappings/module_table.h"
#include "record/names/frame_table.h"
#include "unwind/walk.h"

/** What is known of the call that a frame makes. */
struct call_facts {
    /** The `function` of the last callee that needed nothing added. */
    uint32_t plain_callee;
    enum {
        CALL_UNREAD,
        CALL_SILENT, // it tells nothing, as through a pointer
        CALL_DIRECT,
    } state;
};

/** Start with a zeroed one, and set the first three fields. */
struct callees {
    struct profile *profile;
    struct module_table *modules;
    struct frame_table *frames;

    /** By frame. */
    VECTOR(struct call_facts) facts;
    /** For pairs of a caller and a function that need something added. */
    VECTOR(struct known_pair) pairs;
    struct id_index pair_index;
    /** Many calls share one. */
    VECTOR(struct known_route) routes;
    struct id_index route_index;
    /** Frames in folded code, by their caller. */
    VECTOR(struct twin_frame) twins;
    struct id_index twin_index;
};

/** It can be used again, as it must be once the profile's rows have new ids. */
void callees_forget(struct callees *callees);

/** Private to callees_enter(). */
stack_id callees_enter_slowly(struct callees *callees, stack_id stack, frame_id caller,
                              const struct unwind_frame *callee);

/** `stack`, whose last frame is `caller`, with `callee` under it. That one's tag is a frame_id. */
static inline stack_id callees_enter(struct callees *callees, stack_id stack, frame_id caller,
                                     const struct unwind_frame *callee)
{
    const struct call_facts *facts =
        caller < callees->facts.count ? &callees->facts.items[caller] : NULL;
    if (LIKELY(facts && (facts->state == CALL_SILENT ||
                         (facts->state == CALL_DIRECT && facts->plain_callee == callee->function))))
        return profile_intern_stack(callees->profile, stack, callee->tag);
    return callees_enter_slowly(callees, stack, caller, callee);
}
