// Usage: stamp FILE COMMAND...
// Runs a command, and writes when it started, when it ended and its CPU time, in seconds, and its
// peak memory in bytes. Between a profiler and its target, it tells their times apart.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

static double cpu_seconds(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
    uint64_t start = clock_now();
    if (argc < 3)
        return 2;
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    int status = 1;
    struct rusage usage = { 0 };
    wait4(child, &status, 0, &usage);
    uint64_t end = clock_now();

    FILE *file = fopen(argv[1], "we");
    if (!file)
        return 1;
    fprintf(file, "%.6f %.6f %.6f %ld\n", seconds_from_ns(start), seconds_from_ns(end),
            cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN), usage.ru_maxrss * 1024);
    return fclose(file) || status;
}
