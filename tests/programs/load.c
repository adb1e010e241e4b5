// Usage: load threads|processes|libraries|mappings|frames|novelty|jit|churn COUNT. For the last
// three, COUNT is milliseconds. `libraries` and `churn` load copies of ./plugin.so, which -DPLUGIN
// makes of this. `frames` and `jit` go on for as long as there is a file "hold".
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

#define MILLISECOND (TURNS / 300)
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

#ifdef PLUGIN
/** A recorder maps a file of this size, and so holds a descriptor for it. */
const char ballast[140000] = { 1 };

KEEP void in_library(long turns)
{
    spin(turns);
}
#else
static long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int is_held(void)
{
    return access("hold", F_OK) == 0;
}

static pthread_barrier_t all_there;

KEEP void *in_thread(void *barrier)
{
    if (barrier)
        pthread_barrier_wait(barrier);
    spin(MILLISECOND);
    return NULL;
}

static void threads(long count)
{
    pthread_t *all = calloc((size_t)count, sizeof *all);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_barrier_init(&all_there, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&all[i], &small, in_thread, &all_there) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(all[i], NULL);
    free(all);
}

KEEP void in_process(long unused)
{
    (void)unused;
    spin(MILLISECOND);
}

static void processes(long count)
{
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(execl("/proc/self/exe", "load", "child", "0", NULL));
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}

static const char *library_path(long number)
{
    static char path[64];
    snprintf(path, sizeof path, "./lib-%d-%ld.so", getpid(), number);
    return path;
}

static void *run_library(long number)
{
    int from = open("plugin.so", O_RDONLY | O_CLOEXEC), to = creat(library_path(number), 0755);
    CHECK(sendfile(to, from, NULL, 1 << 24) > 0 && close(from) == 0 && close(to) == 0);
    void *library = dlopen(library_path(number), RTLD_NOW);
    CHECK(library);
    ((void (*)(long))dlsym(library, "in_library"))(2 * MILLISECOND);
    return library;
}

static void libraries(long count)
{
    for (long i = 0; i < count; i++)
        run_library(i);
}

/** Neighbours differ in their access, so that the kernel merges none. */
static void mappings(long count)
{
    for (long i = 0; i < count; i++) {
        int access = PROT_READ | PROT_EXEC | (i % 2 ? PROT_WRITE : 0);
        CHECK(mmap(NULL, 1, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
        spin(MILLISECOND / 50);
    }
}

KEEP void frames(long count)
{
    if (count > 1)
        frames(count - 1);
    else
        do
            burn(TURNS);
        while (is_held());
    NO_TAIL_CALL();
}

static unsigned seed = 1;
static void (*const turnings[2])(long depth, long turns);

#define TURNING(name)                                                                              \
    KEEP void name(long depth, long turns)                                                         \
    {                                                                                              \
        if (depth)                                                                                 \
            turnings[rand_r(&seed) >> 8 & 1](depth - 1, turns);                                    \
        else                                                                                       \
            burn(turns);                                                                           \
        __asm__ volatile("# " #name ::: "memory");                                                 \
    }
TURNING(left)
TURNING(right)
static void (*const turnings[2])(long depth, long turns) = { left, right };

/** No two samples have the same stack. */
static void novelty(long duration)
{
    seed = (unsigned)getpid();
    for (long end = milliseconds() + duration; milliseconds() < end;)
        left(1500, MILLISECOND / 5);
}

/** Makes `count` functions, each with a new name, in a space that it uses over and over. */
static void run_new_code(long count)
{
#ifdef __aarch64__
    static const char code[] =
        "\x00\x04\x00\xf1\xe1\xff\xff\x54\xc0\x03\x5f\xd6"; // subs; b.ne; ret
#else
    static const char code[] = "\x48\xff\xcf\x75\xfb\xc3"; // 1: dec %rdi; jnz 1b; ret
#endif
    enum {
        SLOT = 64,
        SLOTS = 4096
    };
    static char *space;
    static FILE *map;
    static long number;
    if (!space) {
        char path[64];
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        space = mmap(NULL, (size_t)SLOT * SLOTS, PROT_READ | PROT_WRITE | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(space != MAP_FAILED && (map = fopen(path, "we")));
    }
    char *at = space;
    for (long i = 0; i < count; i++, number++) {
        at = memcpy(space + number % SLOTS * SLOT, code, sizeof code);
        fprintf(map, "%lx %x generated_%ld\n", (uintptr_t)at, SLOT, number);
    }
    fflush(map);
    __builtin___clear_cache(at, at + SLOT);
    ((void (*)(long))at)(2 * MILLISECOND);
}

static void jit(long duration)
{
    for (long end = milliseconds() + duration; milliseconds() < end || is_held();)
        run_new_code(100);
}

/** Twenty times a second: a thread, a process, a library, ten functions and a stack, all new. */
static void churn(long duration)
{
    for (long end = milliseconds() + duration, round = 0; milliseconds() < end; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0);
        pthread_join(thread, NULL);
        processes(1);
        dlclose(run_library(round));
        unlink(library_path(round - 100));
        run_new_code(10);
        left(30, MILLISECOND);
        long early = end - duration + 50 * (round + 1) - milliseconds();
        usleep(early > 0 ? (useconds_t)early * 1000 : 0);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count);
    } loads[] = { { "threads", threads }, { "processes", processes }, { "child", in_process },
                  { "frames", frames },   { "libraries", libraries }, { "novelty", novelty },
                  { "jit", jit },         { "churn", churn },         { "mappings", mappings } };
    for (size_t i = 0; argc == 3 && i < sizeof loads / sizeof *loads; i++) {
        if (strcmp(argv[1], loads[i].name) != 0)
            continue;
        loads[i].run(strtol(argv[2], NULL, 10));
        char path[64];
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        unlink(path);
        return 0;
    }
    return 2;
}
#endif
