// Built twice, with -DUNIT=light and -DUNIT=heavy -DHEAVY: each unit has its own step().
#include "burn.h"

void light(void), heavy(void);
static volatile int yes = 1;

static KEEP __attribute__((cold)) void rare(void)
{
    spin(TURNS);
}

static KEEP void step(void)
{
    spin(TURNS);
    if (yes) {
        rare();
        yes = 2;
    }
}

KEEP void UNIT(void)
{
    step();
#ifdef HEAVY
    step();
#endif
    NO_TAIL_CALL();
}

#ifdef HEAVY
int main(void)
{
    light();
    heavy();
    NO_TAIL_CALL();
    return 0;
}
#endif
