// Fibers that switch by code of their own, which has no CFI. -DENDING chooses what their first
// function returns to, and -DIN_FRAME puts their stacks into a frame of the thread.
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#include "burn.h"

#define STACK_WORDS 4096
#define UNTRACED __attribute__((no_instrument_function))

void switch_stacks(void **saved, void *target);
extern char by_stub[], by_call[], by_mark[];

// A new stack has six registers, the last of them rbx, and then one of the three starts.
__asm__(".text\n"
        "switch_stacks: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n"
        "by_mark: movabs $0xdeaddeaddeaddead, %rax; push %rax; jmp *%rbx\n"
        "by_call: call *%rbx; ud2\n"
        "by_stub: lea 1f(%rip), %rax; push %rax; nop; nop; nop; nop; nop; jmp *%rbx\n"
        "1: xor %edi, %edi; call _exit@PLT; hlt\n");

#ifndef ENDING
#define ENDING by_stub
#endif

static void *scheduler, *fibers[2];

KEEP void yield(int fiber)
{
    switch_stacks(&fibers[fiber], scheduler);
    NO_TAIL_CALL();
}

KEEP void leaf(void)
{
    spin(TURNS / 10);
}

KEEP void ping(void)
{
    for (;;) {
        leaf();
        yield(0);
    }
}

KEEP void pong(void)
{
    for (;;) {
        yield(1);
        leaf();
    }
}

KEEP void *resume(void *fiber)
{
    switch_stacks(&scheduler, *(void **)fiber);
    NO_TAIL_CALL();
    return NULL;
}

/** The stack seems to have been used before: it is full of return addresses. */
KEEP UNTRACED static void *prepare(void **stack, void (*function)(void))
{
    for (int i = 0; i < STACK_WORDS; i++)
        stack[i] = __builtin_return_address(0);
    void **top = stack + STACK_WORDS - 64;
    top[-1] = ENDING;
    top[-2] = (void *)function;
    top[-3] = NULL;
    return top - 7;
}

int main(int argc, char **argv)
{
    (void)argv;
#ifdef IN_FRAME
    _Alignas(16) void *stacks[3 * STACK_WORDS];
#else
    uintptr_t far_below = ((uintptr_t)&argc - (UINT64_C(2) << 30)) & -UINT64_C(4096);
    void **stacks = mmap((void *)far_below, 3 * STACK_WORDS * sizeof(void *), // NOLINT
                         PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#endif
    fibers[0] = prepare(stacks + STACK_WORDS, ping);
    fibers[1] = prepare(stacks, pong);
    for (int i = 0; i < 6; i++)
        resume(&fibers[i % 2]);
    pthread_t thread;
    return argc > 1 &&
           (pthread_create(&thread, NULL, resume, &fibers[1]) || pthread_join(thread, NULL));
}
