// Works for a moment, prints its pid, and then meets the end that its argument names. It calls
// nothing of libsps, which is to be preloaded.
#define _GNU_SOURCE 1
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"
#include "stretch.h"

volatile long turns = TURNS / 1000;
static int *volatile nowhere;

#define WORK(name)                                                                                 \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        for (clock_t end = clock() + stretch() * CLOCKS_PER_SEC / 25; clock() < end;)              \
            burn(turns);                                                                           \
        __asm__ volatile("# " #name ::: "memory");                                                 \
    }
WORK(early_work)
WORK(late_work)
WORK(child_work)

KEEP int overflow(int depth) // NOLINT(misc-no-recursion)
{
    volatile char room[1024] = { 0 };
    return depth < 0 ? 0 : overflow(depth + 1) + room[0];
}

static void on_signal(int number)
{
    (void)number;
    (void)!write(STDOUT_FILENO, "mine\n", strlen("mine\n"));
}

static void start_family(const char *program)
{
    if (fork() == 0) {
        child_work();
        printf("%d\n", getpid());
        exit(0);
    }
    wait(NULL);
    if (fork() == 0)
        execl(program, program, "exit", NULL);
    wait(NULL);
    late_work();
}

int main(int argc, char **argv)
{
    const char *fate = argc > 1 ? argv[1] : "";
    if (strcmp(fate, "own_handler") == 0)
        signal(SIGUSR2, on_signal);
    early_work();
    printf("%d\n", getpid());
    fflush(stdout);
    if (strcmp(fate, "_exit") == 0)
        _exit(0);
    if (strcmp(fate, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(fate, "fault") == 0)
        *nowhere = 1;
    if (strcmp(fate, "abort") == 0)
        abort();
    if (strcmp(fate, "overflow") == 0)
        return overflow(0);
    if (strcmp(fate, "family") == 0)
        start_family(argv[0]);
    if (strcmp(fate, "wait") == 0 || strcmp(fate, "own_handler") == 0) {
        while (access("stop", F_OK) != 0)
            usleep(10000);
        late_work();
    }
    return 0;
}
