// An assembly leaf that pushes registers and has no unwind information.
#include "burn.h"

void bare_loop(long turns);
#ifdef __aarch64__
__asm__(".text\n"
        ".globl bare_loop\n"
        ".type bare_loop, %function\n"
        "bare_loop:\n"
        "    stp x29, x19, [sp, #-32]!\n"
        "    str x30, [sp, #24]\n"
        "    mov x29, #1\n"
        "1:  mul x30, x29, x29\n"
        "    subs x0, x0, #1\n"
        "    b.ne 1b\n"
        "    ldr x30, [sp, #24]\n"
        "    ldp x29, x19, [sp], #32\n"
        "    ret\n"
        ".size bare_loop, . - bare_loop\n");
#else
__asm__(".text\n.globl bare_loop\n.type bare_loop,@function\nbare_loop:\n"
        "push %rbx\npush %rbp\nmov $1,%ebp\n1: imul %rbp,%rbp\ndec %rdi\njnz 1b\n"
        "pop %rbp\npop %rbx\nret\n.size bare_loop,.-bare_loop\n");
#endif

KEEP void outer(void)
{
    bare_loop(TURNS);
    NO_TAIL_CALL();
}
int main(void)
{
    outer();
    NO_TAIL_CALL();
    return 0;
}
