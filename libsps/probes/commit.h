// How an event gets into a ring that the thread's signal handlers write to as well.
//
// A handler may come at any point of a probe, and may never return. So a probe holds nothing. It
// stores its words and moves the head only if no handler came first, and else starts again.
#pragma once

#include "libsps/probes/machine.h"
#include "libsps/probes/memory.h"

struct packed_event {
    uint64_t words[4];
    unsigned count;
};

/** Replaces each word only if that is as it was, then the head likewise. */
ALWAYS_INLINE bool commit_by_exchanges(struct trace_slot *slot, uint64_t head, uint64_t *place,
                                       struct packed_event event)
{
    uint64_t old[4] = { 0 };
#pragma GCC unroll 4
    for (unsigned i = 0; i < event.count; i++)
        old[i] = place[i];
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(slot->head != head))
        return false;
#pragma GCC unroll 4
    for (unsigned i = 0; i < event.count; i++)
        replace_word(&place[i], old[i], event.words[i]);
    return replace_word(&slot->head, head, head + event.count);
}

#if defined __x86_64__ && __has_include(<sys/rseq.h>)
#include <sys/rseq.h>

/** A thread can give up the area that glibc registered for it, and its new threads then get none.
 */
ALWAYS_INLINE bool can_commit_quickly(void)
{
    const volatile __seg_fs struct rseq *area = (const __seg_fs struct rseq *)__rseq_offset;
    return (int32_t)area->cpu_id >= 0;
}

/**
 * For up to three words. Plain stores take a third off a probe's time. They are a restartable
 * sequence: where a signal or another thread interrupts them, the kernel goes on at 3. That lies
 * within the function's CFI, since a handler may unwind from there.
 */
ALWAYS_INLINE bool commit_quickly(struct trace_slot *slot, uint64_t head, uint64_t *place,
                                  struct packed_event event)
{
    __asm__ goto(
        ".pushsection .data.rel.ro, \"aw\"\n"
        ".balign 32\n"
        "0: .quad 0, 1f, 2f - 1f, 3f\n" // a struct rseq_cs
        ".popsection\n"
        "lea 0b(%%rip), %%rax\n"
        "mov %%rax, %%fs:%c[current](%[area])\n"
        "1: cmp %[head], %[shared_head]\n"
        "jne %l[failed]\n"
        "mov %[first], (%[place])\n"
        "mov %[second], 8(%[place])\n"
        "mov %[last], 16(%[place])\n" // or one to spare
        "mov %[new_head], %[shared_head]\n"
        "2: jmp 4f\n"
        "ud1 %c[signature](%%rip), %%edi\n"
        "3: jmp %l[failed]\n"
        "4:"
        :
        : [area] "r"(__rseq_offset), [current] "i"(offsetof(struct rseq, rseq_cs)),
          [signature] "i"(RSEQ_SIG), [shared_head] "m"(slot->head), [head] "r"(head),
          [new_head] "r"(head + event.count), [place] "r"(place), [first] "r"(event.words[0]),
          [second] "r"(event.words[1]), [last] "r"(event.words[event.count - 1])
        : "rax", "cc", "memory"
        : failed);
    return true;
failed:
    return false;
}

#else

static inline bool can_commit_quickly(void)
{
    return true;
}

#define commit_quickly commit_by_exchanges

#endif
