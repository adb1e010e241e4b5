// Runs a function on a stack of its own. Its CFI finds the old stack through a record below that.
#include "burn.h"

void run_on(void *stack_end, void **record, void (*function)(void));

// The expression is *(*rsp) + 8.
__asm__(".text; .globl run_on; .type run_on, @function; run_on: .cfi_startproc;"
        "mov %rsp, (%rsi); mov %rsi, -16(%rdi); lea -16(%rdi), %rsp;"
        ".cfi_escape 0x0f, 6, 0x77, 0, 0x06, 0x06, 0x23, 8;"
        "call *%rdx; mov (%rsp), %rsi; mov (%rsi), %rsp;"
        ".cfi_def_cfa %rsp, 8; ret; .cfi_endproc; .size run_on, . - run_on");

KEEP void in_fiber(void)
{
    burn(TURNS);
    NO_TAIL_CALL();
}

int main(void)
{
    static void *memory[8192] __attribute__((aligned(16)));
    run_on(memory + 8192, memory, in_fiber);
    return 0;
}
