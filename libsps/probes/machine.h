// What the probes know of the architecture. Any other one works too, if a little less well.
#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>

/** A frame, at a call that it makes. */
struct probed_frame {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
};

/** The frame that called the function in which this stands. */
#define CALLING_FRAME()                                                                            \
    ((struct probed_frame){ (uintptr_t)__builtin_return_address(0),                                \
                            (uintptr_t)__builtin_dwarf_cfa(),                                      \
                            *(uintptr_t *)__builtin_frame_address(0) })

/** Stores `value` if `word` still holds `old`, in a step that no signal handler can cut in two. */
static inline bool replace_word(uint64_t *word, uint64_t old, uint64_t value)
{
#ifdef __x86_64__
    // With no lock prefix, which would cost more than all the rest of a probe.
    bool done;
    __asm__ volatile("cmpxchgq %3, %1"
                     : "=@ccz"(done), "+m"(*word), "+a"(old)
                     : "r"(value)
                     : "memory");
    return done;
#else
    return __atomic_compare_exchange_n(word, &old, value, false, __ATOMIC_RELEASE,
                                       __ATOMIC_RELAXED);
#endif
}

#if defined __x86_64__ && defined __GLIBC__

/** glibc keeps the pointers in a jmp_buf mixed with a secret from the thread's control block. */
static inline uintptr_t unmangle(long stored)
{
    uintptr_t secret, word = (uintptr_t)stored;
    __asm__("movq %%fs:0x30, %0" : "=r"(secret));
    return (word >> 17 | word << 47) ^ secret;
}

static inline struct probed_frame jump_target(const jmp_buf target)
{
    const long *saved = target->__jmpbuf;
    return (struct probed_frame){ unmangle(saved[7]), unmangle(saved[6]), unmangle(saved[1]) };
}

#elif defined __aarch64__ && defined __GLIBC__

/** glibc mixes the return address and sp with a secret, which a jmp_buf of our own gives away. */
static __attribute__((noinline, unused)) struct probed_frame jump_target(const jmp_buf target)
{
    jmp_buf own;
    uintptr_t sp;
    (void)_setjmp(own);
    __asm__ volatile("mov %0, sp" : "=r"(sp));
    uintptr_t secret = own->__jmpbuf[13] ^ sp;
    const unsigned long long *saved = target->__jmpbuf;
    return (struct probed_frame){ saved[11] ^ secret, saved[13] ^ secret, saved[10] };
}

#else

/** Unknown: the calls that a jump has left then end at the next probe. */
static inline struct probed_frame jump_target(const jmp_buf target)
{
    (void)target;
    return (struct probed_frame){ 0 };
}

#endif
