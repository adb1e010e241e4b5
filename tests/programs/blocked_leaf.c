// Sleeps in a function that has no frame. On AArch64, its return address is then in no stack.
#include <sys/syscall.h>
#include <time.h>

#include "burn.h"

static const struct timespec pause_time = { .tv_nsec = 400000000 };

KEEP void leaf(void)
{
#ifdef __aarch64__
    __asm__ volatile("mov x0, %0\n\tmov x1, #0\n\tmov x8, %1\n\tsvc #0"
                     :
                     : "r"(&pause_time), "i"(SYS_nanosleep)
                     : "x0", "x1", "x8", "memory");
#else
    nanosleep(&pause_time, NULL);
#endif
}

static void (*volatile pointer)(void) = leaf;

KEEP void directly(void)
{
    leaf();
    NO_TAIL_CALL();
}

KEEP void by_pointer(void)
{
    pointer();
    NO_TAIL_CALL();
}

KEEP void outer(void)
{
    directly();
    by_pointer();
    NO_TAIL_CALL();
}

int main(void)
{
    outer();
    NO_TAIL_CALL();
    return 0;
}
