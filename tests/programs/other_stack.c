// Calls a function on a stack from the heap, as libraries that grow stacks on demand do.
#include <stdlib.h>

#include "burn.h"

#define STACK_SIZE 65536

static volatile long turns = TURNS;

void call_on_stack(void *top);

KEEP void on_new_stack(void)
{
    burn(turns);
    NO_TAIL_CALL();
}

__asm__(".text\n"
        ".globl call_on_stack\n"
        ".type call_on_stack, @function\n"
        "call_on_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rdi, %rsp\n"
        "    call on_new_stack\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n");

int main(void)
{
    char *stack = malloc(STACK_SIZE);
    call_on_stack(stack + STACK_SIZE);
    free(stack);
    return 0;
}
