// System calls in leaves, whose callers only the link register names; and ways to get there.
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "stepped.h"

#define SHAPE static __attribute__((noinline)) long

SHAPE direct(void)
{
    return getppid() + 1;
}

SHAPE with_two_calls(long n)
{
    return n ? getuid() + 1 : getgid() + 2;
}

/** Too large for one instruction to make room. */
SHAPE large(void)
{
    char bytes[5000] = "";
    USE(bytes);
    return syscall(SYS_sched_yield) + direct();
}

SHAPE with_floats(double x)
{
    return (long)((double)getpid() * x + x);
}

/** Calls a function that the C library chooses at the start, by way of a PLT stub. */
SHAPE through_a_stub(const char *text)
{
    return (long)strlen(text) + direct();
}

SHAPE pointed_at(void)
{
    return getegid() + 1;
}

/** No call names its callee, but the pointer is still in its frame. */
SHAPE through_a_pointer(void)
{
    long (*volatile callee)(void) = pointed_at;
    return callee() + 1;
}

int main(int argc, char **argv)
{
    accept_interruptions();
    USE(getppid()); // nothing on the stack names main()
    USE(direct());
    USE(with_two_calls(argc) + with_two_calls(argc - 1));
    USE(large());
    USE(with_floats(argc / 3.0));
    USE(through_a_stub(argv[0]));
    USE(through_a_pointer());
    nanosleep(&(struct timespec){ .tv_nsec = 1 }, NULL);
    return 0;
}
