// A program whose one function is named by -DNAME, and takes 1/-DPART of the usual time.
#include "burn.h"

#ifndef NAME
#define NAME named
#define PART 1
#endif

KEEP void NAME(void)
{
    spin(TURNS / PART);
}

int main(void)
{
    NAME();
    NO_TAIL_CALL();
    return 0;
}
