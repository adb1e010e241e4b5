// A thread's open calls. It repairs missing exits, applies the limits, and logs what is left.
//
// A position is a place on the thread's stack, in words; a callee's is lower than its caller's.
// Times are the profile's.
#pragma once

#include "profile/call_log.h"
#include "record/trace/sites.h"

/** Positions on the stack for signal handlers are this much lower than any other. */
#define ALTSTACK_DEPTH (INT64_C(1) << 40)

/** Zeroed ones keep all. */
struct trace_limits {
    /** The most levels of calls. */
    unsigned depth;
    uint64_t least_ns;
    /** Its patterns: keep only what a focus calls, and drop all that an ignored function calls. */
    struct filter functions;
};

struct open_call {
    /** Inlined calls share that of their frame. */
    int64_t cfa;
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

    // Private.
    /** With no limit and no pause, each event goes straight into the log. */
    bool is_plain;
    bool has_limits;
    bool has_focus;
    /** A call is logged once it is known to count. The open calls below this are, or are hidden. */
    size_t settled;
    /** The time that was taken out of the calls, and how much of that the log has. */
    uint64_t skipped;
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

void call_stack_pause(struct call_stack *stack);
/** Moves on to `time`, and gives the time until then to no call. Ends a pause. */
void call_stack_skip(struct call_stack *stack, uint64_t time);

/** The thread is back in the frame at `cfa`. Returns whether that ends any call. */
bool call_stack_unwind(struct call_stack *stack, int64_t cfa);
/** How many of the innermost calls are in the frame at `cfa`. */
size_t call_stack_calls_in_frame(const struct call_stack *stack, int64_t cfa);
/** Ends the innermost calls, whose exits will never come. */
void call_stack_abandon(struct call_stack *stack, size_t count);

// Entries and exits. The usual cases are inline; these take the others.

/** Ends the calls that an entry shows to be over. Returns the entry's `cfa`, made more exact. */
int64_t call_stack_make_way(struct call_stack *stack, const struct trace_site *site, int64_t cfa,
                            bool is_exact, uint16_t caller);
void call_stack_limit_entry(struct call_stack *stack, const struct trace_site *site);
void call_stack_exit_slowly(struct call_stack *stack, uint32_t function, int64_t position);

/** `is_exact`: `cfa` is from CFI, and not just a position inside the frame. */
__attribute__((always_inline)) static inline void call_stack_enter(struct call_stack *stack,
                                                                   const struct trace_site *site,
                                                                   int64_t cfa, bool is_exact,
                                                                   uint16_t caller)
{
    if (LIKELY(stack->open.count) && vector_last(&stack->open).cfa <= cfa)
        cfa = call_stack_make_way(stack, site, cfa, is_exact, caller);
    vector_reserve(&stack->open, 1);
    struct open_call *call = &stack->open.items[stack->open.count++];
    call->cfa = cfa;
    call->pc = (uint32_t)site->pc;
    call->function = (uint32_t)site->function;
    call->frame = site->frame;
    call->caller = caller;
    call->is_shown = true;
    call->is_cut_off = call->is_inherited = call->began_paused = false;
    if (UNLIKELY(!stack->is_plain)) {
        call_stack_limit_entry(stack, site);
        return;
    }
    stack->settled++;
    call_log_enter(&stack->log, site->frame, stack->time - stack->skipped, false);
}

static inline void call_stack_exit(struct call_stack *stack, uint32_t function, int64_t position)
{
    if (UNLIKELY(!stack->is_plain) || UNLIKELY(!stack->open.count) ||
        UNLIKELY(vector_last(&stack->open).function != function) ||
        UNLIKELY(vector_last(&stack->open).cfa <= position)) {
        call_stack_exit_slowly(stack, function, position);
        return;
    }
    stack->settled = --stack->open.count;
    call_log_leave(&stack->log, stack->time - stack->skipped, false);
}
