// Half a second each of computing, sleeping and system calls. It counts in CPU time, so other load
// only adds waits for a CPU. With an argument, it sleeps until SIGUSR1.
#include <signal.h>

#include "burn.h"
#include "own_time.h"

#define PART 500000

KEEP void computes(void)
{
    for (long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + PART;
         microseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        burn(1000000);
}

static void wake(int number)
{
    (void)number;
}

KEEP void sleeps(useconds_t length)
{
    usleep(length);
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

int main(int count, char **arguments)
{
    signal(SIGUSR1, wake);
    computes();
    struct own_time start = own_time();
    sleeps(count > 1 ? 600000000 : PART);
    if (count > 1)
        print_time_since(arguments[1], start);
    calls_kernel();
    NO_TAIL_CALL();
    return 0;
}
