// Half a second each of computing, sleeping and system calls. It counts in CPU time, so other load
// only adds waits for a CPU.
#include "burn.h"
#include "own_time.h"

#define PART 500000

KEEP void computes(void)
{
    for (long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + PART;
         microseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        burn(1000000);
}

KEEP void sleeps(void)
{
    usleep(PART);
    NO_TAIL_CALL();
}

KEEP void calls_kernel(void)
{
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + PART;
         microseconds(CLOCK_THREAD_CPUTIME_ID) < end && read(fd, buffer, sizeof buffer) > 0;) {
    }
}

int main(void)
{
    computes();
    sleeps();
    calls_kernel();
    NO_TAIL_CALL();
    return 0;
}
