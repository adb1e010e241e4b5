#include "record/stacks/callees.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "module/debug_files.h"
#include "record/stacks/tail_calls.h"

/** A struct route_step in the profile's terms. */
struct known_step {
    /** Of a tail call. */
    frame_id frame;
    bool is_folded;
    bool has_no_line;
    const char *import;
};

struct route_key {
    uint64_t called_svma;
    uint64_t callee_svma;
    module_id caller;
    module_id callee;
};

struct known_route {
    struct route_key key;
    /** The last is the callee. NULL where the route adds nothing. */
    struct known_step *steps;
    size_t count;
};

struct known_pair {
    frame_id caller;
    uint32_t route;
};

struct twin_frame {
    frame_id caller;
    frame_id shared;
    frame_id own;
};

void callees_forget(struct callees *callees)
{
    vector_for_each (route, &callees->routes)
        free(route->steps);
    vector_deinit(&callees->facts);
    vector_deinit(&callees->pairs);
    vector_deinit(&callees->routes);
    vector_deinit(&callees->twins);
    id_index_deinit(&callees->pair_index);
    id_index_deinit(&callees->route_index);
    id_index_deinit(&callees->twin_index);
}

/** NULL unless the frame's code can be read, and is worth it. */
static struct known_module *module_of(const struct callees *callees,
                                      const struct profile_frame *frame)
{
    if (frame->kind != FRAME_KIND_NATIVE || frame->is_machinery)
        return NULL;
    vector_for_each (known, &callees->modules->all)
        if ((*known)->id == frame->module && (*known)->cfi.module)
            return module_table_file(callees->modules, *known) ? *known : NULL;
    return NULL;
}

static frame_id frame_of_tail_call(struct callees *callees, const struct route_step *step)
{
    const struct known_module *known = CONTAINER_OF(step->module, struct known_module, cfi);
    if (step->jump_svma)
        return frame_in_module(callees->frames, known->cfi.module, known->id, step->jump_svma,
                               step->start_svma);
    return frame_table_add(callees->frames, (struct name_request){ known->cfi.module, known->id,
                                                                   .svma = step->start_svma,
                                                                   .start_svma = step->start_svma,
                                                                   .is_whole_function = true });
}

static struct known_route make_route(struct callees *callees, struct route_key key,
                                     const struct route *found)
{
    struct known_route route = { .key = key };
    if (!found->count || (found->count == 1 && !found->steps->is_folded))
        return route;
    route.count = found->count;
    route.steps = xcalloc(route.count, sizeof *route.steps);
    for (size_t i = 0; i < route.count; i++) {
        const struct route_step *step = &found->steps[i];
        bool is_callee = i + 1 == route.count;
        route.steps[i] =
            (struct known_step){ is_callee ? 0 : frame_of_tail_call(callees, step), step->is_folded,
                                 !is_callee && !step->jump_svma, step->import };
    }
    return route;
}

/** NULL where the call tells nothing of this callee. */
static const struct known_route *read_call(struct callees *callees, frame_id caller_id,
                                           struct profile_frame callee)
{
    struct profile_frame caller = callees->profile->frames.items[caller_id];
    struct known_module *from = module_of(callees, &caller);
    struct destination called = { 0 };
    if (from)
        called = call_destination(from->cfi.module->file, caller.svma + 1);
    callees->facts.items[caller_id].state = called.svma ? CALL_DIRECT : CALL_SILENT;
    if (!called.svma)
        return NULL;

    struct route_key key = { called.svma, callee.start_svma, caller.module, callee.module };
    uint64_t hash = hash_bytes(&key, sizeof key);
    id_index_for_each_match (id, &callees->route_index, hash)
        if (memcmp(&callees->routes.items[id].key, &key, sizeof key) == 0)
            return &callees->routes.items[id];
    struct known_module *to = module_of(callees, &callee);
    if (!to)
        return NULL;
    struct route found = find_route(&from->cfi, called, &to->cfi, callee.svma, callee.start_svma);
    id_index_add(&callees->route_index, hash, callees->routes.count);
    vector_push(&callees->routes, make_route(callees, key, &found));
    return &vector_last(&callees->routes);
}

/** NULL where nothing is to be added. */
static const struct known_route *route_of_pair(struct callees *callees, frame_id caller,
                                               frame_id callee_id)
{
    struct profile_frame callee = callees->profile->frames.items[callee_id];
    if (callee.is_machinery) // so are the functions that led to it
        return NULL;
    uint64_t hash = hash_combine(caller, callee.start_svma);
    id_index_for_each_match (id, &callees->pair_index, hash) {
        const struct known_route *route = &callees->routes.items[callees->pairs.items[id].route];
        if (callees->pairs.items[id].caller == caller && route->key.callee == callee.module &&
            route->key.callee_svma == callee.start_svma)
            return route->count ? route : NULL;
    }
    // Most calls have one callee, which their facts remember.
    bool is_first = callees->facts.items[caller].state == CALL_UNREAD;
    const struct known_route *route = read_call(callees, caller, callee);
    if (route && (route->count || !is_first)) {
        id_index_add(&callees->pair_index, hash, callees->pairs.count);
        vector_push(&callees->pairs, { caller, (uint32_t)(route - callees->routes.items) });
    }
    return route && route->count ? route : NULL;
}

/** A frame at the address of `shared` that is named for this caller, if that can tell more. */
static frame_id make_twin_frame(struct callees *callees, frame_id caller_id, frame_id shared,
                                const struct known_step *step)
{
    struct profile_frame caller = callees->profile->frames.items[caller_id];
    struct profile_frame frame = callees->profile->frames.items[shared];
    const struct known_module *known = module_of(callees, &frame);
    if (!known)
        return shared;
    struct name_request request = {
        known->cfi.module,           known->id,
        .svma = frame.svma,          .start_svma = frame.start_svma,
        .call.symbol = step->import, .is_whole_function = step->has_no_line
    };
    if (caller.module == frame.module && module_dwarf_file(request.module))
        request.call.svma = caller.svma;
    bool has_labels = !step->frame && frame_in_module(callees->frames, request.module, known->id,
                                                      frame.svma, frame.start_svma) != shared;
    return has_labels || (!request.call.svma && !request.call.symbol)
               ? shared
               : frame_table_add(callees->frames, request);
}

static frame_id twin_frame(struct callees *callees, frame_id caller, frame_id shared,
                           const struct known_step *step)
{
    uint64_t hash = hash_combine(caller, shared);
    id_index_for_each_match (id, &callees->twin_index, hash)
        if (callees->twins.items[id].caller == caller && callees->twins.items[id].shared == shared)
            return callees->twins.items[id].own;
    id_index_add(&callees->twin_index, hash, callees->twins.count);
    vector_push(&callees->twins,
                { caller, shared, make_twin_frame(callees, caller, shared, step) });
    return vector_last(&callees->twins).own;
}

stack_id callees_enter_slowly(struct callees *callees, stack_id stack, frame_id caller,
                              const struct unwind_frame *callee)
{
    vector_extend_to(&callees->facts, caller + 1);
    const struct known_route *route = route_of_pair(callees, caller, callee->tag);
    if (!route) {
        callees->facts.items[caller].plain_callee = callee->function;
        return profile_intern_stack(callees->profile, stack, callee->tag);
    }
    for (const struct known_step *step = route->steps; step < route->steps + route->count; step++) {
        frame_id frame = step->frame ?: callee->tag;
        caller = step->is_folded ? twin_frame(callees, caller, frame, step) : frame;
        stack = profile_intern_stack(callees->profile, stack, caller);
    }
    return stack;
}
