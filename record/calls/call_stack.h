// A thread's open calls. It repairs missing exits, applies the limits, and logs what is left.
//
// A position is a place on the thread's stack, in words; a callee's is lower than its caller's.
// Times are the profile's.
#pragma once

#include "profile/call_log.h"
#include "record/calls/sites.h"

/** Positions on the stack for signal handlers are this much lower than any other. */
#define ALTSTACK_DEPTH (INT64_C(1) << 40)

/** No two stacks have their frames this near to each other. */
#define NEAR_WORDS 512

/** Zeroed ones keep all. */
struct trace_limits {
    /** The most levels of calls. */
    unsigned depth;
    uint64_t least_ns;
    /** Its patterns: keep only what a focus calls, and drop all that an ignored function calls. */
    struct filter functions;
};

/** Of the calls that are open in one frame, up to a given one. */
struct frame_summary {
    /** A bit for the probe of each; see probe_bit(). */
    uint64_t probes;
    /** That of the outermost. */
    uint32_t function;
};

struct open_call {
    /** Inlined calls share that of their frame. */
    int64_t cfa;
    struct frame_summary in_frame;
    /** Until it is settled: on the thread's own clock, and how far that was behind. */
    uint64_t start;
    uint64_t skipped;
    /** The low bits of the addresses of its probe, its function, and its frame's caller. */
    uint32_t pc;
    uint32_t function;
    uint16_t caller;
    bool is_shown;
    /** Under an ignored function, or too deep. */
    bool is_cut_off;
    bool is_inherited;
    bool began_paused;
    /** `cfa` is only a place inside its frame. */
    bool may_reach_higher;
    frame_id frame;
    /** With limits: the calls that are shown, from the root up to this one. */
    uint32_t depth;
};

struct open_calls {
    VECTOR_FIELDS(struct open_call);
};

struct call_stack {
    const struct trace_limits *limits;
    struct call_log log;
    /** The outermost first. */
    struct open_calls open;
    /** Of the last event. While paused it stands still. */
    uint64_t time;
    /** Only to be read. */
    bool is_paused;
    /** Likewise: the time that was taken out of the calls, so how far their own clock is behind. */
    uint64_t skipped;

    // Private.
    bool has_limits;
    bool has_focus;
    /** A call is logged once it is known to count. The open calls below this are, or are hidden. */
    size_t settled;
    /** How much of `skipped` the log has. */
    uint64_t logged_skipped;
};

/** Takes over `log`. */
void call_stack_init(struct call_stack *stack, const struct trace_limits *limits,
                     struct call_log log, uint64_t time);
void call_stack_deinit(struct call_stack *stack);
/** With no call open: goes on in those of a parent or a fiber. `shift` is added to positions. */
void call_stack_inherit(struct call_stack *stack, const struct open_calls *calls, int64_t shift);
/** Ends the open calls for now: the thread turns to another stack. */
void call_stack_suspend(struct call_stack *stack);

/** What follows happens at `time`. */
static inline void call_stack_advance(struct call_stack *stack, int64_t time)
{
    if (LIKELY(!stack->is_paused && time > (int64_t)stack->time))
        stack->time = (uint64_t)time;
}

/** Logs the time so far, so that no step goes on past this moment. */
void call_stack_end_step(struct call_stack *stack);
void call_stack_pause(struct call_stack *stack);
/** Moves on to `time`, and gives the time until then to no call. Ends a pause. */
void call_stack_skip(struct call_stack *stack, uint64_t time);

/** The thread is back in the frame at `cfa`. Returns whether that ends any call. */
bool call_stack_unwind(struct call_stack *stack, int64_t cfa);
/** How many of the innermost calls are in the frame at `cfa`. */
size_t call_stack_calls_in_frame(const struct call_stack *stack, int64_t cfa);
/** Ends the innermost calls, whose exits will never come. */
void call_stack_abandon(struct call_stack *stack, size_t count);

/** What an entry's event and its site say. */
struct call_entry {
    const struct trace_site *site;
    int64_t cfa;
    /** `cfa` is from CFI, and not just a position inside the frame. */
    bool is_exact;
    uint16_t caller;
};

void call_stack_enter(struct call_stack *stack, struct call_entry entry);
/** Returns false, and does nothing, if no such call is open. */
bool call_stack_exit(struct call_stack *stack, uint32_t function, int64_t position);

static inline uint64_t probe_bit(const struct trace_site *site)
{
    return UINT64_C(1) << site->pc / 8 % 64;
}

/** `outer` is the call before it, if that is in the same frame. */
ALWAYS_INLINE void open_call_init(struct open_call *call, struct call_entry entry,
                                  const struct open_call *outer)
{
    const struct trace_site *site = entry.site;
    struct frame_summary in_frame =
        outer ? outer->in_frame : (struct frame_summary){ 0, (uint32_t)site->function };
    in_frame.probes |= probe_bit(site);
    call->cfa = entry.cfa;
    call->in_frame = in_frame;
    call->pc = (uint32_t)site->pc;
    call->function = (uint32_t)site->function;
    call->frame = site->frame;
    call->caller = entry.caller;
    call->may_reach_higher = !entry.is_exact || site->is_realigned;
    call->is_shown = true;
    call->is_cut_off = call->is_inherited = call->began_paused = false;
}

/**
 * The fast path: a run of entries and exits that need no repair and have no limit, in a state small
 * enough for registers. Its times are on the thread's own clock.
 */
struct call_run {
    struct open_call *innermost;
    struct log_tip tip;
};

/** Returns false where there can be no run. It may have `length` events at most. */
bool call_run_begin(struct call_stack *stack, size_t length, struct call_run *ret);
/** `time`: that of its last event, on the profile's clock. */
void call_run_end(struct call_stack *stack, struct call_run run, int64_t time);

static inline bool is_surely_inlined(struct call_entry entry, const struct open_call *outer)
{
    const struct trace_site *site = entry.site;
    return outer->cfa == entry.cfa && outer->caller == entry.caller &&
           !(outer->in_frame.probes & probe_bit(site)) &&
           (!site->is_in_own_code || outer->in_frame.function == (uint32_t)site->function);
}

static inline bool is_just_below(int64_t position, int64_t cfa)
{
    return (uint64_t)(cfa - 1 - position) < NEAR_WORDS - 1;
}

/** Both return false, and do nothing, where the run has to end. */
ALWAYS_INLINE bool call_run_enter(const struct call_stack *stack, struct call_run *run,
                                  struct call_entry entry, int64_t time)
{
    const struct open_call *last = run->innermost;
    struct call_node *callee =
        call_log_find_callee(&stack->log, run->tip.innermost->node, entry.site->frame);
    if (UNLIKELY(!callee))
        return false;
    if (is_just_below(entry.cfa, last->cfa))
        open_call_init(++run->innermost, entry, NULL);
    else if (LIKELY(is_surely_inlined(entry, last)))
        open_call_init(++run->innermost, entry, last);
    else
        return false;
    log_tip_enter(&run->tip, callee, time, false);
    return true;
}

ALWAYS_INLINE bool call_run_exit(const struct call_stack *stack, struct call_run *run,
                                 uint32_t function, int64_t position, int64_t time)
{
    const struct open_call *last = run->innermost;
    if (UNLIKELY(last->function != function) || UNLIKELY(!is_just_below(position, last->cfa)) ||
        UNLIKELY(last == stack->open.items))
        return false;
    run->innermost--;
    log_tip_leave(&run->tip, time, false);
    return true;
}
