// A library whose one function is named by -DNAME.
#include "burn.h"

KEEP void NAME(void)
{
    spin(TURNS / 2);
}
void run(void)
{
    NAME();
    NO_TAIL_CALL();
}
