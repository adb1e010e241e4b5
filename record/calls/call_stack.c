#include "record/calls/call_stack.h"

static bool logs_at_once(const struct call_stack *stack)
{
    return !stack->limits->least_ns && !stack->is_paused;
}

void call_stack_init(struct call_stack *stack, const struct trace_limits *limits,
                     struct call_log log, uint64_t time)
{
    *stack = (struct call_stack){ .limits = limits, .log = log, .time = time };
    stack->has_limits = limits->depth || limits->functions.patterns.count;
    vector_for_each (pattern, &limits->functions.patterns)
        stack->has_focus |= !pattern->ignore;
}

void call_stack_deinit(struct call_stack *stack)
{
    call_log_deinit(&stack->log);
    vector_deinit(&stack->open);
}

static struct profile_facts *facts_of(const struct call_stack *stack)
{
    return &stack->log.profile->facts;
}

static uint64_t own_time(const struct call_stack *stack)
{
    return stack->time - stack->skipped;
}

static inline void log_gaps(struct call_stack *stack, uint64_t skipped)
{
    if (UNLIKELY(skipped > stack->logged_skipped)) {
        call_log_skip(&stack->log, skipped - stack->logged_skipped);
        stack->logged_skipped = skipped;
    }
}

static void log_open_calls(struct call_stack *stack)
{
    for (; stack->settled < stack->open.count; stack->settled++) {
        const struct open_call *call = &stack->open.items[stack->settled];
        if (!call->is_shown)
            continue;
        log_gaps(stack, call->skipped);
        call_log_enter(&stack->log, call->frame, call->start, call->is_inherited);
        if (UNLIKELY(call->began_paused))
            facts_of(stack)->missing_entries++;
    }
}

void call_stack_inherit(struct call_stack *stack, const struct open_calls *calls, int64_t shift)
{
    vector_append(&stack->open, calls->items, calls->count);
    vector_for_each (call, &stack->open) {
        call->cfa += call->cfa > -ALTSTACK_DEPTH / 2 ? shift : 0;
        call->start = own_time(stack);
        call->skipped = stack->skipped;
        call->is_inherited = true;
        call->began_paused = false;
    }
    if (logs_at_once(stack))
        log_open_calls(stack);
}

void call_stack_pause(struct call_stack *stack)
{
    stack->is_paused = true;
}

void call_stack_end_step(struct call_stack *stack)
{
    // Behind a call that is not logged yet, the gap comes a little early.
    if (stack->settled == stack->open.count || !stack->limits->least_ns) {
        log_gaps(stack, stack->skipped);
        call_log_advance(&stack->log, own_time(stack));
    }
}

void call_stack_skip(struct call_stack *stack, uint64_t time)
{
    call_stack_end_step(stack);
    if (time > stack->time) {
        stack->skipped += time - stack->time;
        stack->time = time;
    }
    struct open_call *open = stack->open.items;
    for (size_t i = stack->open.count; i > stack->settled && open[i - 1].start == own_time(stack);
         i--)
        open[i - 1].skipped = stack->skipped;
    stack->is_paused = false;
    if (logs_at_once(stack)) {
        log_open_calls(stack);
        log_gaps(stack, stack->skipped);
    }
}

static void leave(struct call_stack *stack, bool is_repaired)
{
    const struct open_call *call = &vector_last(&stack->open);
    bool is_logged = call->is_shown;
    if (UNLIKELY(stack->open.count > stack->settled) && is_logged) {
        is_logged = own_time(stack) - call->start >= MAX(stack->limits->least_ns, 1);
        if (is_logged)
            log_open_calls(stack);
    }
    stack->open.count--;
    stack->settled = MIN(stack->settled, stack->open.count);
    if (LIKELY(is_logged)) {
        if (UNLIKELY(is_repaired))
            facts_of(stack)->missing_exits++;
        log_gaps(stack, stack->skipped);
        call_log_leave(&stack->log, own_time(stack), is_repaired);
    } else if (!call->began_paused && !call->is_inherited) {
        facts_of(stack)->omitted_calls++;
    }
}

void call_stack_abandon(struct call_stack *stack, size_t count)
{
    while (count--)
        leave(stack, true);
}

void call_stack_suspend(struct call_stack *stack)
{
    while (stack->open.count)
        leave(stack, false);
}

bool call_stack_unwind(struct call_stack *stack, int64_t cfa)
{
    size_t before = stack->open.count;
    while (stack->open.count && vector_last(&stack->open).cfa < cfa)
        leave(stack, true);
    return stack->open.count < before;
}

size_t call_stack_calls_in_frame(const struct call_stack *stack, int64_t cfa)
{
    size_t first = stack->open.count;
    while (first && stack->open.items[first - 1].cfa == cfa)
        first--;
    return stack->open.count - first;
}

/**
 * An entry in the place of open calls is one inlined into them, or shows that they have ended.
 * Returns its `cfa`, made more exact.
 */
static int64_t make_way(struct call_stack *stack, struct call_entry entry)
{
    const struct trace_site *site = entry.site;
    int64_t cfa = entry.cfa;
    // The stack pointer may move within a frame.
    if (UNLIKELY(!entry.is_exact) && vector_last(&stack->open).caller == entry.caller &&
        vector_last(&stack->open).pc != (uint32_t)site->pc)
        cfa = vector_last(&stack->open).cfa;
    if (vector_last(&stack->open).cfa < cfa)
        call_stack_unwind(stack, cfa);
    const struct open_call *end = stack->open.items + stack->open.count, *call = end;
    const struct open_call *again = NULL;
    while (call > stack->open.items && call[-1].cfa == cfa) {
        call--;
        // In one frame, a probe can't be passed twice with no exit between.
        if (call->pc == (uint32_t)site->pc && call->function == (uint32_t)site->function)
            again = call;
    }
    if (call < end && (call->caller != entry.caller ||
                       (site->is_in_own_code && call->function != (uint32_t)site->function)))
        again = call;
    if (UNLIKELY(again))
        call_stack_abandon(stack, (size_t)(end - again));
    return cfa;
}

static void apply_limits(const struct call_stack *stack, const struct trace_site *site,
                         struct open_call *call)
{
    static const struct open_call root;
    const struct open_call *caller = call > stack->open.items ? call - 1 : &root;
    call->is_cut_off = caller->is_cut_off || site->is_ignored ||
                       (stack->limits->depth && caller->depth >= stack->limits->depth);
    call->is_shown = !call->is_cut_off && (!stack->has_focus || site->is_focus || caller->depth);
    call->depth = caller->depth + call->is_shown;
}

void call_stack_enter(struct call_stack *stack, struct call_entry entry)
{
    if (stack->open.count && vector_last(&stack->open).cfa <= entry.cfa)
        entry.cfa = make_way(stack, entry);
    vector_reserve(&stack->open, 1);
    struct open_call *call = &stack->open.items[stack->open.count++];
    open_call_init(call, entry,
                   call > stack->open.items && call[-1].cfa == entry.cfa ? call - 1 : NULL);
    call->start = own_time(stack);
    call->skipped = stack->skipped;
    call->began_paused = stack->is_paused;
    if (stack->has_limits)
        apply_limits(stack, entry.site, call);
    if (logs_at_once(stack))
        log_open_calls(stack);
}

/** Ends the calls above the one that exits. Returns false if there is no such call. */
static bool find_exiting_call(struct call_stack *stack, uint32_t function, int64_t position)
{
    const struct open_call *open = stack->open.items;
    size_t below = stack->open.count;
    while (below && open[below - 1].cfa <= position)
        below--;
    if (below < stack->open.count && open[below].may_reach_higher)
        position = open[below].cfa - 1;
    for (size_t i = stack->open.count; i--;) {
        if (open[i].function == function && open[i].cfa > position) {
            call_stack_abandon(stack, stack->open.count - 1 - i);
            return true;
        }
    }
    return stack->open.count && vector_last(&stack->open).function == function;
}

bool call_stack_exit(struct call_stack *stack, uint32_t function, int64_t position)
{
    if (!find_exiting_call(stack, function, position))
        return false;
    leave(stack, false);
    return true;
}

bool call_run_begin(struct call_stack *stack, size_t length, struct call_run *ret)
{
    if (!logs_at_once(stack) || stack->has_limits || !stack->open.count)
        return false;
    vector_reserve(&stack->open, length);
    call_log_reserve(&stack->log, length);
    *ret = (struct call_run){ &vector_last(&stack->open), stack->log.tip };
    return true;
}

void call_run_end(struct call_stack *stack, struct call_run run, int64_t time)
{
    stack->settled = stack->open.count = (size_t)(run.innermost - stack->open.items) + 1;
    stack->log.tip = run.tip;
    call_stack_advance(stack, time);
}
