// Calls a function on a stack from the heap, as libraries that grow stacks on demand do.
#include <stdlib.h>

#include "burn.h"
#include "call_on_stack.h"

#define STACK_SIZE 65536

static volatile long turns = TURNS;

KEEP void on_new_stack(void)
{
    burn(turns);
    NO_TAIL_CALL();
}

int main(void)
{
    char *stack = malloc(STACK_SIZE);
    call_on_stack(stack + STACK_SIZE);
    free(stack);
    return 0;
}
