// The hot path: the two probes that -finstrument-functions puts into every function.
#include "libsps/probes/probes.h"

#define TIMING_ROUNDS 8

__thread struct probed_thread this_thread;

/** What a probe knows. */
struct event {
    enum trace_event kind;
    /** For a kind with no frame. */
    uint64_t word;
    struct probed_frame frame;
    uintptr_t function;
    uintptr_t caller;
};

ALWAYS_INLINE struct packed_event pack(struct event event, uint64_t clock, uint64_t head)
{
    struct probed_frame frame = event.frame;
    uint64_t first = clock << TRACE_CLOCK_SHIFT |
                     event.caller % (1U << TRACE_CALLER_BITS) << TRACE_KIND_BITS | event.kind;
    uint64_t second = event.kind < TRACE_ENTER
                          ? event.word
                          : stack_position(frame.sp) | (uint32_t)(event.function - frame.pc);
    uint64_t third =
        MIN((frame.fp - frame.sp) / 8, TRACE_NO_FRAME_POINTER) << TRACE_ADDRESS_BITS | frame.pc;
    uint64_t salt = trace_salt(head);
    return (struct packed_event){
        { first ^ salt, second ^ salt, third ^ salt, event.function ^ salt },
        trace_event_words(event.kind),
    };
}

#define RELAXED(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)

ALWAYS_INLINE bool try_event(const struct probed_thread *thread, struct event event, bool is_slow)
{
    struct trace_slot *slot = thread->slot;
    if (UNLIKELY(!slot))
        return false;
    uint64_t head = slot->head;
    atomic_signal_fence(memory_order_seq_cst);
    struct probed_image *image = RELAXED(this_image);
    uint64_t page = event.frame.pc >> CODE_PAGE_SHIFT, pause = thread->pause;
    if (UNLIKELY(head >= thread->limit) || UNLIKELY(thread->image != RELAXED(image->serial)) ||
        UNLIKELY(pause != RELAXED(*thread->pause_now)) ||
        UNLIKELY(event.kind >= TRACE_ENTER && RELAXED(image->pages[page % KNOWN_PAGES]) != page &&
                 !(is_slow && range_contains(thread->own_code, event.frame.pc))))
        return false;
    bool is_call = event.kind == TRACE_EXIT || event.kind == TRACE_ENTER;
    bool is_timed = !is_call || LIKELY(!trace_is_paused(pause));
    uint64_t clock = is_timed ? read_clock(!is_slow || thread->uses_ticks) : 0;
    uint64_t *place = trace_event_at(thread->ring, head);
    return is_slow ? commit_by_exchanges(slot, head, place, pack(event, clock, head))
                   : commit_quickly(slot, head, place, pack(event, clock, head));
}

/** It leaves the system's clock to the slow path: with no call, it has fewer registers to save. */
ALWAYS_INLINE bool append_quickly(struct event event)
{
    const struct probed_thread *thread = &this_thread;
    __asm__("" : "+r"(thread)); // or gcc works it out twice
    return LIKELY(thread->uses_ticks && can_commit_quickly()) && try_event(thread, event, false);
}

ALWAYS_INLINE void append_slowly(struct event event)
{
    while (!try_event(&this_thread, event, true) && prepare(event.frame.pc)) {
    }
}

static bool is_near(uintptr_t function, uintptr_t pc)
{
    return (intptr_t)(function - pc) == (int32_t)(function - pc);
}

__attribute__((noinline)) static void enter_slowly(uintptr_t function, uintptr_t caller,
                                                   uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    if (is_near(function, pc))
        append_slowly((struct event){ TRACE_ENTER, 0, { pc, sp, fp }, function, caller });
    else
        append_slowly((struct event){ TRACE_ENTER_FAR, 0, { pc, sp, fp }, function, caller });
}

void __cyg_profile_func_enter(void *function, void *caller)
{
    struct probed_frame frame = CALLING_FRAME();
    struct event event = { TRACE_ENTER, 0, frame, (uintptr_t)function, (uintptr_t)caller };
    if (UNLIKELY(!is_near(event.function, frame.pc) || !append_quickly(event)))
        enter_slowly(event.function, event.caller, frame.pc, frame.sp, frame.fp);
}

__attribute__((noinline)) static void exit_slowly(uint64_t word)
{
    append_slowly((struct event){ TRACE_EXIT, .word = word });
}

void __cyg_profile_func_exit(void *function, void *caller)
{
    // After a tail call the function's frame is gone, but the position has to be in it.
    uintptr_t sp =
        (uintptr_t)__builtin_dwarf_cfa() - (__builtin_return_address(0) == caller ? 8 : 0);
    uint64_t word = stack_position(sp) | (uint32_t)(uintptr_t)function;
    if (UNLIKELY(!append_quickly((struct event){ TRACE_EXIT, .word = word })))
        exit_slowly(word);
}

void tell(enum trace_event kind, uint64_t word)
{
    if (this_thread.slot)
        append_slowly((struct event){ kind, .word = word });
}

void tell_of_frame(enum trace_event kind, struct probed_frame frame)
{
    if (this_thread.slot && frame.pc)
        append_slowly((struct event){ kind, .frame = frame, .function = frame.pc });
}

void tell_now(enum trace_event kind, uint64_t word)
{
    struct trace_slot *slot = this_thread.slot;
    uint64_t head = slot->head, clock = read_clock(this_thread.uses_ticks);
    commit_by_exchanges(slot, head, trace_event_at(this_thread.ring, head),
                        pack((struct event){ kind, .word = word }, clock, head));
}

uint64_t time_probes(void)
{
    static const _Atomic uint64_t never_paused;
    struct probed_thread saved = this_thread;
    this_thread.pause_now = &never_paused;
    this_thread.pause = 0;
    this_thread.limit = UINT64_MAX;
    // A program calls them through pointers too.
    void (*volatile enter)(void *, void *) = __cyg_profile_func_enter;
    void (*volatile leave)(void *, void *) = __cyg_profile_func_exit;
    uint64_t page = (uintptr_t)time_probes >> CODE_PAGE_SHIFT;
    this_image->pages[page % KNOWN_PAGES] = page;
    this_image->pages[(page + 1) % KNOWN_PAGES] = page + 1;

    uint64_t least = UINT64_MAX;
    for (int round = 0; round < TIMING_ROUNDS; round++) {
        uint64_t start = read_clock(saved.uses_ticks);
        for (int call = 0; call < TRACE_TIMED_CALLS; call++) {
            enter((void *)time_probes, NULL);
            leave((void *)time_probes, NULL);
        }
        uint64_t length = read_clock(saved.uses_ticks) - start;
        least = MIN(least, length);
    }
    this_thread = saved;
    return least;
}
