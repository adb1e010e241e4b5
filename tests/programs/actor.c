// Usage: actor STEP...
// Does what its arguments say, one after the other. A step is NAME or NAME=NUMBER; see `steps`.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define MARK "a mark on the stack"

static pthread_t threads[2000];
static int thread_count;
static long faults_of_workers;
static char **next_step;
static pthread_rwlock_t start_line = PTHREAD_RWLOCK_INITIALIZER;
static volatile sig_atomic_t signals_seen;

static long thread_cpu_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static long count_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

/** With negative `ms` it then makes a file `held.TID`, and works on until the test removes that. */
static void work(long ms)
{
    volatile char mark[] = MARK;
    for (long done = 0; done < labs(ms) * 1000 && mark[0];) {
        long switches = count_switches(), began = thread_cpu_us();
        burn(100000);
        long us = thread_cpu_us() - began - 1; // each reading is rounded
        // The thread's clock has a part of each switch that perf's lacks. Count what both have.
        done += count_switches() == switches ? us : 0;
    }
    if (ms >= 0)
        return;
    char path[32];
    snprintf(path, sizeof path, "held.%d", gettid());
    close(creat(path, 0600));
    while (!access(path, F_OK) && mark[0])
        burn(100000);
}

static KEEP void touch(long pages)
{
    for (long i = 0; i < pages; i++) {
        char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *(volatile char *)page = 1;
        munmap(page, 1);
    }
}

/** Page faults at one instruction, slowly enough for each to be sampled. */
static void fault(long count)
{
    while (count--) {
        touch(1);
        burn(200000);
    }
}

static void workers_fault(long count)
{
    faults_of_workers = count;
}

static void pin(long unused)
{
    (void)unused;
    cpu_set_t cpus = { 0 };
    CPU_SET(sched_getcpu(), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus))
        err(1, "sched_setaffinity");
}

static void say(long number)
{
    dprintf(STDOUT_FILENO, "at %ld\n", number);
}

/** Blocks in read() until the test writes a byte to the FIFO `gate`. */
static void gate(long unused)
{
    volatile char mark[] = MARK;
    int fd = open("gate", O_RDWR);
    if (read(fd, &unused, 1) != 1 || !mark[0])
        err(1, "gate");
    close(fd);
}

static void *worker(void *ms)
{
    prctl(PR_SET_NAME, "wor) k\ner");
    pthread_rwlock_rdlock(&start_line);
    pthread_rwlock_unlock(&start_line);
    fault(faults_of_workers);
    work((long)ms);
    return NULL;
}

static void start_thread(void *(*run)(void *), long number)
{
    if (pthread_create(&threads[thread_count++], NULL, run, (void *)number))
        errx(1, "cannot start a thread");
}

static void thread(long ms)
{
    start_thread(worker, ms);
}

/** Starts threads that will work a little once they are released. */
static void crowd(long count)
{
    pthread_rwlock_wrlock(&start_line);
    while (count--) {
        thread(8);
        burn(50000);
    }
}

static void release(long unused)
{
    (void)unused;
    pthread_rwlock_unlock(&start_line);
}

static void join(long unused)
{
    (void)unused;
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
}

static void leave(long unused)
{
    (void)unused;
    pthread_exit(NULL);
}

static void *become_worker(void *ms)
{
    char step[32];
    snprintf(step, sizeof step, "work=%ld", (long)ms);
    execl("/proc/self/exe", "actor", step, NULL);
    err(1, "exec");
}

static void orphan(long ms)
{
    if (!fork())
        become_worker((void *)ms);
}

static void child(long ms)
{
    orphan(ms);
    wait(NULL);
}

static void exec_in_thread(long ms)
{
    start_thread(become_worker, ms);
    pause();
}

static void map_code(long pages)
{
    if (mmap(NULL, (size_t)pages * getpagesize(), PROT_READ | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        err(1, "mmap");
}

static void read_zeros(long ms)
{
    static char buffer[4 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (long end = thread_cpu_us() + ms * 1000; thread_cpu_us() < end;)
        if (read(fd, buffer, sizeof buffer) != sizeof buffer ||
            getrandom(buffer, 65536, 0) != 65536)
            errx(1, "a read was cut short");
}

static void count_signal(int number)
{
    (void)number;
    signals_seen++;
}

static void signal_self(long count)
{
    signal(SIGRTMIN, count_signal);
    signal(SIGTRAP, count_signal);
    for (long i = 0; i < count; i++) {
        kill(getpid(), i % 2 ? SIGRTMIN : SIGTRAP);
        burn(20000);
    }
    if (signals_seen != count)
        errx(1, "got %d signals", signals_seen);
}

/** Sits in epoll_wait(), which SIGUSR1 must end and nothing else may. */
static void await_signal(long unused)
{
    (void)unused;
    signal(SIGUSR1, count_signal);
    if (epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1) != -1 || errno != EINTR)
        err(1, "epoll_wait");
    if (!signals_seen)
        errx(1, "woken for nothing");
}

static void *await_in_thread(void *unused)
{
    await_signal(0);
    exit(0);
    return unused;
}

/** Starts a thread that does `await_signal`, and then ends the program. */
static void awaiter(long unused)
{
    start_thread(await_in_thread, unused);
}

static void hide(long unused)
{
    (void)unused;
    prctl(PR_SET_DUMPABLE, 0);
}

static void quit(long status)
{
    exit((int)status);
}

int main(int argc, char **argv);

static void *run_remaining_steps(void *unused)
{
    main(1, next_step - 1);
    return unused;
}

/** Leaves the remaining steps to a new thread, and waits for it. */
static void hand_over(long unused)
{
    pthread_t successor;
    if (pthread_create(&successor, NULL, run_remaining_steps, (void *)unused))
        errx(1, "cannot start a thread");
    pthread_join(successor, NULL);
}

static const struct {
    const char *name;
    void (*run)(long number);
} steps[] = {
    { "work", work },
    { "say", say },
    { "gate", gate },
    { "thread", thread },
    { "crowd", crowd },
    { "release", release },
    { "join", join },
    { "leave", leave },
    { "orphan", orphan },
    { "child", child },
    { "exec_in_thread", exec_in_thread },
    { "map_code", map_code },
    { "touch", touch },
    { "fault", fault },
    { "workers_fault", workers_fault },
    { "pin", pin },
    { "hand_over", hand_over },
    { "read_zeros", read_zeros },
    { "signal_self", signal_self },
    { "await_signal", await_signal },
    { "awaiter", awaiter },
    { "hide", hide },
    { "quit", quit },
};

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // for machines with Yama
    for (next_step = argv + (argc > 0); *next_step;) {
        char *number = *next_step++;
        const char *name = strsep(&number, "=");
        size_t step = 0;
        while (strcmp(steps[step].name, name) != 0)
            if (++step == sizeof steps / sizeof *steps)
                errx(2, "no step named %s", name);
        steps[step].run(number ? strtol(number, NULL, 10) : 0);
    }
    return 0;
}
