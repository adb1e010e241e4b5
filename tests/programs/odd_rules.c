// Assembly whose CFA, or return address, is in an unusual register; and some whose CFI is wrong.
#include "burn.h"

static volatile long turns = TURNS / 3;

void cfa_in_register(void);
void return_in_register(long count);

KEEP void called_back(void)
{
#ifdef __aarch64__
    __asm__ volatile("mov x19, #0" ::: "x19");
#else
    __asm__ volatile("xor %%r13d, %%r13d" ::: "r13");
#endif
    burn(turns);
    NO_TAIL_CALL();
}

#ifdef __aarch64__
__asm__(".text\n"
        ".globl cfa_in_register\n"
        ".type cfa_in_register, %function\n"
        "cfa_in_register:\n"
        "    .cfi_startproc\n"
        "    stp x19, x30, [sp, #-16]!\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset x19, -16\n"
        "    .cfi_offset x30, -8\n"
        "    mov x19, sp\n"
        "    .cfi_def_cfa_register x19\n"
        "    and sp, x19, #-256\n"
        "    bl called_back\n"
        "    mov sp, x19\n"
        "    ldp x19, x30, [sp], #16\n"
        "    .cfi_def_cfa sp, 0\n"
        "    .cfi_restore x19\n"
        "    .cfi_restore x30\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size cfa_in_register, . - cfa_in_register\n"
        ".globl return_in_register\n"
        ".type return_in_register, %function\n"
        "return_in_register:\n"
        "    .cfi_startproc\n"
        "    mov x9, x30\n"
        "    .cfi_register x30, x9\n"
        "1:  mul x30, x0, x0\n"
        "    subs x0, x0, #1\n"
        "    b.ne 1b\n"
        "    ret x9\n"
        "    .cfi_endproc\n"
        ".size return_in_register, . - return_in_register\n");

KEEP void pushes_untold(long count)
{
    __asm__ volatile("stp xzr, xzr, [sp, #-16]!\n"
                     "1: subs %0, %0, #1\n"
                     "b.ne 1b\n"
                     "add sp, sp, #16\n"
                     : "+r"(count)::"cc");
}
#else
__asm__(".text\n"
        ".globl cfa_in_register\n"
        ".type cfa_in_register, @function\n"
        "cfa_in_register:\n"
        "    .cfi_startproc\n"
        "    push %r13\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %r13, -16\n"
        "    mov %rsp, %r13\n"
        "    .cfi_def_cfa_register %r13\n"
        "    and $-256, %rsp\n"
        "    call called_back\n"
        "    mov %r13, %rsp\n"
        "    pop %r13\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size cfa_in_register, . - cfa_in_register\n"

        ".globl return_in_register\n"
        ".type return_in_register, @function\n"
        "return_in_register:\n"
        "    .cfi_startproc\n"
        "    pop %r9\n"
        "    .cfi_def_cfa_offset 0\n"
        "    .cfi_register %rip, %r9\n"
        "1:  imul %rax, %rax\n"
        "    dec %rdi\n"
        "    jnz 1b\n"
        "    jmp *%r9\n"
        "    .cfi_endproc\n"
        ".size return_in_register, . - return_in_register\n");

KEEP void pushes_untold(long count)
{
    __asm__ volatile("push $1\n"
                     "push $1\n"
                     "1: imul %%rax, %%rax\n"
                     "dec %0\n"
                     "jnz 1b\n"
                     "add $16, %%rsp\n"
                     : "+r"(count)::"rax", "cc");
}
#endif

int main(void)
{
    cfa_in_register();
    return_in_register(turns);
    pushes_untold(turns);
    NO_TAIL_CALL();
    return 0;
}
