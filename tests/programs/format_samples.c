// The program in the stored samples. Its argument chooses what it does.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "sps.h"

#define UNTRACED __attribute__((no_instrument_function))

static volatile unsigned long sink;

UNTRACED static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

UNTRACED __attribute__((always_inline)) static inline void spin(void)
{
    for (int i = 0; i < 200000; i++)
        sink += i;
}

__attribute__((noinline)) static void work(long ms)
{
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        spin();
}

static void *worker(void *unused)
{
    prctl(PR_SET_NAME, "loader");
    work(20);
    prctl(PR_SET_NAME, "worker");
    usleep(30000);
    work(20);
    return unused;
}

__attribute__((noinline)) static void request(const char *name)
{
    SPS_SPAN_TEXT("request", name);
    SPS_LABEL_TEXT("serve", name);
    work(20);
    sps_mark("served", name);
}

/** Grows the profile until the recorder forgets rows, and then needs some of them again. */
static void outlast_rows(void)
{
    request("first");
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 1200; i++) {
            char detail[SPS_MARKER_TEXT_MAX];
            snprintf(detail, sizeof detail, "%0250d", i);
            sps_mark("filler", detail);
            usleep(1000);
        }
        sleep(63);
    }
    request("first");
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "child") == 0) {
        usleep(300000);
        work(30);
    } else if (strcmp(scene, "requests") == 0) {
        request("first");
        request("second");
    } else if (strcmp(scene, "repeats") == 0) {
        outlast_rows();
    } else {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, NULL);
        work(40);
        pthread_join(thread, NULL);
        if (fork() == 0)
            execl("./app", "./app", "child", "two words", NULL);
        wait(NULL);
        return 3;
    }
    return 0;
}
