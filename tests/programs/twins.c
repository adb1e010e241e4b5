// Functions with equal code, for a linker to fold. -DLIBRARY and -DPROGRAM each leave a half.
#include "burn.h"

void sum_apples(void), sum_pears(void), sum_plums(void);

#ifndef PROGRAM
static KEEP void count_fruit(void)
{
    spin(TURNS);
}

#ifndef WORK
#define WORK count_fruit()
#endif

#define SUM(name)                                                                                  \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        WORK;                                                                                      \
        NO_TAIL_CALL();                                                                            \
    }

SUM(sum_apples)
SUM(sum_pears)
SUM(sum_plums)
#endif

#ifndef LIBRARY
void (*volatile pointer)(void) = sum_pears;

KEEP void by_pointer(void)
{
    pointer();
    NO_TAIL_CALL();
}

KEEP void by_jump(void)
{
    sum_plums();
}

int main(void)
{
    sum_apples();
    sum_pears();
    sum_pears();
    by_pointer();
    by_jump();
    NO_TAIL_CALL();
    return 0;
}
#endif
