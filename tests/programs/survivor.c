// Usage: survivor [brief|deep|crash|exec]
// Works in short rounds until the file "stop" appears, and counts them in the size of the file
// "pulse". Each round has a signal and a sleep, which a tracer could lose or spoil. Only if all
// went well does it create the file "survived", and exit with status 7.
//
//   brief  stops by itself, after a few rounds
//   deep   works under more stack than the kernel copies
//   crash  ends in a fault instead
//   exec   runs ./next instead
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

static volatile sig_atomic_t signals;
static int *volatile nowhere;

static void on_signal(int number)
{
    (void)number;
    signals++;
}

KEEP void work(void)
{
    spin(600000); // half a sampling period or more, on the fastest CPU too
}

KEEP void live(int rounds, unsigned rest_us)
{
    int pulse = open("pulse", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    for (int round = 1; round != rounds && access("stop", F_OK) != 0; round++) {
        work();
        if (raise(SIGURG) || signals != round || usleep(rest_us) || write(pulse, ".", 1) != 1)
            abort();
    }
}

KEEP void descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile char room[4096];
    memset((char *)room, 0, sizeof room);
    if (depth)
        descend(depth - 1);
    else
        live(0, 4000);
    room[0]++;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    alarm(600); // in case its test is killed
    signal(SIGURG, on_signal);
    if (strcmp(way, "brief") == 0)
        live(12, 0);
    else
        descend(strcmp(way, "deep") == 0 ? 24 : 0);
    if (strcmp(way, "crash") == 0)
        *nowhere = 1;
    if (strcmp(way, "exec") == 0 && unlink("stop") == 0)
        execl("./next", "next", NULL);
    close(creat("survived", 0666));
    return 7;
}
