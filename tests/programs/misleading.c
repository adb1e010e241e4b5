// Assembly that looks like the root of a stack, and is not.
#include "burn.h"

static volatile long turns = TURNS / 2;

void pushes_zero(void);
void asks_kernel(long count);

KEEP void called_back(void)
{
    burn(turns);
    NO_TAIL_CALL();
}

#ifdef __aarch64__
// The first has CFI that misses a push, and so finds a return address of 0. The second tests the
// result of sched_getscheduler(), which is 0, as clone() does.
__asm__(".text\n"
        ".globl pushes_zero\n"
        ".type pushes_zero, %function\n"
        "pushes_zero:\n"
        "    .cfi_startproc\n"
        "    stp x29, x30, [sp, #-16]!\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset x29, -16\n"
        "    .cfi_offset x30, -8\n"
        "    stp xzr, xzr, [sp, #-16]!\n"
        "    bl called_back\n"
        "    add sp, sp, #16\n"
        "    ldp x29, x30, [sp], #16\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size pushes_zero, . - pushes_zero\n"
        ".globl asks_kernel\n"
        ".type asks_kernel, %function\n"
        "asks_kernel:\n"
        "    stp x29, x30, [sp, #-16]!\n"
        "    mov x29, sp\n"
        "    mov x2, x0\n"
        "    adr x3, 1f\n"
        "    adr x4, 2f\n"
        "1:  mov x0, #0\n"
        "    mov x8, #120\n"
        "    svc #0\n"
        "    cbnz x0, 2f\n"
        "    subs x2, x2, #1\n"
        "    csel x5, x4, x3, eq\n"
        "    br x5\n"
        "2:  ldp x29, x30, [sp], #16\n"
        "    ret\n"
        ".size asks_kernel, . - asks_kernel\n");
#else
__asm__(".text\n"
        ".globl pushes_zero\n" // its CFI misses the push, and so finds a return address of 0
        ".type pushes_zero, @function\n"
        "pushes_zero:\n"
        "    .cfi_startproc\n"
        "    push $0\n"
        "    call called_back\n"
        "    pop %rax\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size pushes_zero, . - pushes_zero\n"

        ".globl asks_kernel\n" // tests the result of a system call as clone() does
        ".type asks_kernel, @function\n"
        "asks_kernel:\n"
        "    push %rbp\n"
        "    mov %rsp, %rbp\n"
        "    lea 2f(%rip), %r8\n"
        "    lea 1f(%rip), %r9\n"
        "    mov %rdi, %rdx\n"
        "    xor %edi, %edi\n"
        "1:  mov $145, %eax\n" // sched_getscheduler, which gives 0
        "    syscall\n"
        "    test %rax, %rax\n"
        "    mov %r9, %rsi\n"
        "    dec %rdx\n"
        "    cmovz %r8, %rsi\n"
        "    jmp *%rsi\n"
        "2:  pop %rbp\n"
        "    ret\n"
        ".size asks_kernel, . - asks_kernel\n");
#endif

int main(void)
{
    pushes_zero();
    asks_kernel(turns / 100);
    NO_TAIL_CALL();
    return 0;
}
