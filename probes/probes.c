// The hot path: the two probes that -finstrument-functions puts into every function.
//
// A signal handler may write events of its own at any point of a probe, and may never return. So a
// probe holds nothing: it replaces each word only if that is as it was, then the head likewise, and
// starts again if a handler came first.
#include "probes/probes.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define TIMING_ROUNDS 8

__thread struct probed_thread this_thread;

struct event {
    enum trace_event kind;
    uintptr_t caller;
    /** All but the first. */
    uint64_t words[3];
};

ALWAYS_INLINE bool try_append(struct trace_slot *slot, uint64_t head, struct event event,
                              bool is_timed)
{
    struct trace_ring ring = this_thread.ring;
    unsigned count = trace_event_words(event.kind);
    uint64_t clock = is_timed ? read_clock(this_thread.uses_ticks) : 0;
    uint64_t caller = event.caller % (1U << TRACE_CALLER_BITS);
    uint64_t words[] = { clock << TRACE_CLOCK_SHIFT | caller << TRACE_KIND_BITS | event.kind,
                         event.words[0], event.words[1], event.words[2] };
    uint64_t old[ARRAY_SIZE(words)];
#pragma GCC unroll 4
    for (unsigned i = 0; i < count; i++)
        old[i] = ring.words[(head + i) & ring.mask];
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(slot->head != head))
        return false;
#pragma GCC unroll 4
    for (unsigned i = 0; i < count; i++)
        replace_word(&ring.words[(head + i) & ring.mask], old[i], words[i] ^ trace_salt(head));
    return replace_word(&slot->head, head, head + count);
}

#define RELAXED(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)

/** `pc` is code that sps has to know of, or 0. */
ALWAYS_INLINE bool try_event(struct event event, uintptr_t pc, bool needs_clock)
{
    struct trace_slot *slot = this_thread.slot;
    if (UNLIKELY(!slot))
        return false;
    uint64_t head = slot->head;
    atomic_signal_fence(memory_order_seq_cst);
    struct probed_image *image = RELAXED(this_image);
    uint64_t page = pc >> CODE_PAGE_SHIFT;
    if (UNLIKELY(head >= this_thread.limit || this_thread.image != RELAXED(image->serial) ||
                 this_thread.pause != RELAXED(*this_thread.pause_now) ||
                 (pc && RELAXED(image->pages[page % KNOWN_PAGES]) != page)))
        return false;
    return try_append(slot, head, event, needs_clock || !trace_is_paused(this_thread.pause));
}

static void append_slowly(struct event event, uintptr_t pc, bool needs_clock)
{
    while (prepare(pc) && !try_event(event, pc, needs_clock)) {
    }
}

ALWAYS_INLINE struct event frame_event(enum trace_event kind, struct probed_frame frame,
                                       uintptr_t function, uintptr_t caller)
{
    uint64_t frame_size = MIN((frame.fp - frame.sp) / 8, TRACE_NO_FRAME_POINTER);
    return (struct event){ kind,
                           caller,
                           { stack_position(frame.sp) | (uint32_t)(function - frame.pc),
                             frame_size << TRACE_ADDRESS_BITS | frame.pc, function } };
}

static bool is_near(uintptr_t function, uintptr_t pc)
{
    return (intptr_t)(function - pc) == (int32_t)(function - pc);
}

__attribute__((noinline)) static void enter_slowly(uintptr_t function, uintptr_t caller,
                                                   uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    enum trace_event kind = is_near(function, pc) ? TRACE_ENTER : TRACE_ENTER_FAR;
    append_slowly(frame_event(kind, (struct probed_frame){ pc, sp, fp }, function, caller), pc,
                  false);
}

void __cyg_profile_func_enter(void *function, void *caller)
{
    struct probed_frame frame = CALLING_FRAME();
    struct event event = frame_event(TRACE_ENTER, frame, (uintptr_t)function, (uintptr_t)caller);
    if (UNLIKELY(!is_near((uintptr_t)function, frame.pc) || !try_event(event, frame.pc, false)))
        enter_slowly((uintptr_t)function, (uintptr_t)caller, frame.pc, frame.sp, frame.fp);
}

__attribute__((noinline)) static void exit_slowly(uint64_t word)
{
    append_slowly((struct event){ TRACE_EXIT, .words = { word } }, 0, false);
}

void __cyg_profile_func_exit(void *function, void *caller)
{
    // After a tail call the function's frame is gone, but the position has to be in it.
    uintptr_t sp =
        (uintptr_t)__builtin_dwarf_cfa() - (__builtin_return_address(0) == caller ? 8 : 0);
    uint64_t word = stack_position(sp) | (uint32_t)(uintptr_t)function;
    if (UNLIKELY(!try_event((struct event){ TRACE_EXIT, .words = { word } }, 0, false)))
        exit_slowly(word);
}

void tell(enum trace_event kind, uint64_t word)
{
    if (this_thread.slot)
        append_slowly((struct event){ kind, .words = { word } }, 0, true);
}

void tell_of_frame(enum trace_event kind, struct probed_frame frame)
{
    if (this_thread.slot && frame.pc)
        append_slowly(frame_event(kind, frame, frame.pc, 0), frame.pc, true);
}

void tell_now(enum trace_event kind, uint64_t word)
{
    struct trace_slot *slot = this_thread.slot;
    try_append(slot, slot->head, (struct event){ kind, .words = { word } }, true);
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
