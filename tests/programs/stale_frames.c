// Leaves return addresses on the stack, and then calls functions that never return over them.
#include <setjmp.h>
#include <stdlib.h>

#include "burn.h"

static jmp_buf way_back;
static volatile long turns = TURNS / 2000;

KEEP int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

KEEP void litter(void)
{
    int numbers[20] = { 3, 1, 2 };
    qsort(numbers, 20, sizeof *numbers, compare);
    NO_TAIL_CALL();
}

KEEP _Noreturn void jump_back(void)
{
    volatile char pad[200];
    pad[0] = 0;
    burn(turns);
    longjmp(way_back, 1);
}

KEEP void on_the_way(void)
{
    volatile char pad[100];
    pad[0] = 0;
    jump_back();
}

KEEP void set_out(void)
{
    if (!setjmp(way_back))
        on_the_way();
    NO_TAIL_CALL();
}

int main(void)
{
    for (int i = 0; i < 2000; i++) {
        litter();
        set_out();
    }
    return 0;
}
