// An assembly leaf that pushes registers and has no unwind information.
#include "burn.h"

void bare_loop(long turns);
__asm__(".text\n.globl bare_loop\n.type bare_loop,@function\nbare_loop:\n"
        "push %rbx\npush %rbp\nmov $1,%ebp\n1: imul %rbp,%rbp\ndec %rdi\njnz 1b\n"
        "pop %rbp\npop %rbx\nret\n.size bare_loop,.-bare_loop\n");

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
