// Assembly whose CFA, or return address, is in an unusual register; and some whose CFI is wrong.
#include "burn.h"

static volatile long turns = TURNS / 3;

void cfa_in_r13(void);
void return_in_r9(long count);

KEEP void called_back(void)
{
    __asm__ volatile("xor %%r13d, %%r13d" ::: "r13");
    burn(turns);
    NO_TAIL_CALL();
}

__asm__(".text\n"
        ".globl cfa_in_r13\n"
        ".type cfa_in_r13, @function\n"
        "cfa_in_r13:\n"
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
        ".size cfa_in_r13, . - cfa_in_r13\n"

        ".globl return_in_r9\n"
        ".type return_in_r9, @function\n"
        "return_in_r9:\n"
        "    .cfi_startproc\n"
        "    pop %r9\n"
        "    .cfi_def_cfa_offset 0\n"
        "    .cfi_register %rip, %r9\n"
        "1:  imul %rax, %rax\n"
        "    dec %rdi\n"
        "    jnz 1b\n"
        "    jmp *%r9\n"
        "    .cfi_endproc\n"
        ".size return_in_r9, . - return_in_r9\n");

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

int main(void)
{
    cfa_in_r13();
    return_in_r9(turns);
    pushes_untold(turns);
    NO_TAIL_CALL();
    return 0;
}
