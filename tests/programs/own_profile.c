// Profiles itself, in the way that its argument names. It prints the stacks that it got, and exits
// with 1 after naming the first check that fails.
#define _GNU_SOURCE 1
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../libsps/sps.h"
#include "burn.h"
#include "stretch.h"

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static const struct sps_options fast = { .hz = 4999 };
static volatile sig_atomic_t child_signals;
volatile long turns = TURNS / 1000;

static double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define PHASE(name, factor)                                                                        \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        for (double end = thread_seconds() + 0.03 * (factor); thread_seconds() < end;)             \
            burn(turns);                                                                           \
        __asm__ volatile("# " #name ::: "memory");                                                 \
    }
// Where no sample belongs, a shorter time is enough to show one.
PHASE(before, 1 + (double)stretch() / 8)
PHASE(first, stretch())
PHASE(between, 1 + (double)stretch() / 8)
PHASE(second, stretch())
PHASE(after, 1 + (double)stretch() / 8)

KEEP void tiny_work(void *calls)
{
    ++*(long *)calls;
    burn(turns / 1000);
    NO_TAIL_CALL();
}

static void print_stack(const char *folded, uint64_t count, void *sum)
{
    printf("%s %llu\n", folded, (unsigned long long)count);
    *(uint64_t *)sum += count;
}

static uint64_t print_stacks(void)
{
    uint64_t sum = 0;
    CHECK(sps_each_stack(print_stack, &sum) == 0);
    fflush(stdout);
    return sum;
}

static void twice(void)
{
    before();
    CHECK(sps_start(&fast) == 0);
    first();
    CHECK(sps_save("running.sps") == 0);
    CHECK(sps_stop() == 0);
    between();
    CHECK(sps_save("first.sps") == 0);
    CHECK(sps_start(&fast) == 0);
    second();
    sps_mark("done", "second");
    CHECK(sps_stop() == 0);
    after();
    CHECK(chdir("elsewhere") == 0 && sps_save("second.sps") == 0);
    print_stacks();
}

static void until(void)
{
    long calls = 0;
    sps_pause(); // a start ends it
    CHECK(sps_sample_until(4999, 200, tiny_work, &calls) == 0);
    CHECK(calls > 0 && print_stacks() >= 200);
    CHECK(sps_stop() == -EINVAL);
}

static void waiting(void)
{
    CHECK(sps_start(&(struct sps_options){ .flags = SPS_WALL }) == 0);
    usleep(200000);
    CHECK(sps_stop() == 0);
    CHECK(print_stacks() >= 150000);
}

static void *start_in_thread(void *result)
{
    *(int *)result = sps_start(NULL);
    return NULL;
}

static void in_forked_child(void)
{
    CHECK(sps_stop() == -EINVAL && sps_save("child.sps") == -ENODATA);
    CHECK(sps_start(&fast) == 0);
    second();
    CHECK(sps_stop() == 0 && sps_save("child.sps") == 0);
    exit(0);
}

static void wrong_order(void)
{
    CHECK(sps_stop() == -EINVAL && sps_save("x") == -ENODATA);
    CHECK(sps_each_stack(print_stack, NULL) == -ENODATA && sps_each_stack(NULL, NULL) == -EINVAL);
    CHECK(sps_save(NULL) == -EINVAL && sps_sample_until(0, 1, NULL, NULL) == -EINVAL);
    CHECK(sps_start(&(struct sps_options){ .reserved = { [3] = 1 } }) == -EINVAL);
    CHECK(sps_start(&(struct sps_options){ .flags = 1 << 20 }) == -EINVAL);
    CHECK(sps_start(&(struct sps_options){ .hz = 2000000000 }) == -EINVAL);

    pthread_t threads[4];
    int results[4], sum = 0;
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, start_in_thread, &results[i]);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        sum += results[i];
    }
    CHECK(sum == 3 * -EALREADY);
    CHECK(sps_sample_until(0, 1, tiny_work, NULL) == -EALREADY);
    CHECK(sps_save("missing/x") == -ENOENT && sps_save(".") == -EISDIR);

    int status;
    if (fork() == 0)
        in_forked_child();
    CHECK(wait(&status) > 0 && status == 0);
    first();
    CHECK(sps_stop() == 0);
    CHECK(sps_stop() == -EINVAL);
    print_stacks();
}

static void on_child_signal(int number)
{
    (void)number;
    child_signals++;
}

static void unseen(void)
{
    signal(SIGCHLD, on_child_signal);
    signal(SIGINT, SIG_IGN);
    int ends[2];
    CHECK(pipe(ends) == 0);
    CHECK(sps_features() & SPS_FEATURE_SAMPLING); // this helper ends at once
    CHECK(sps_start(&fast) == 0);
    CHECK(wait(NULL) < 0 && errno == ECHILD);
    close(ends[1]);
    CHECK(poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, 0) == 1);

    closefrom(STDERR_FILENO + 1);
    kill(0, SIGINT);
    first();
    print_stacks();
    CHECK(child_signals == 0);
    fprintf(stderr, "pid %d\n", getpid());
}

static void unseen_by_subreaper(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    unseen();
}

static void features(void)
{
    printf("%u %d\n", sps_features(), sps_start(NULL));
}

static void save(void)
{
    CHECK(sps_start(NULL) == 0 && sps_stop() == 0);
    printf("%d\n", sps_save("p"));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = { { "twice", twice },       { "until", until },
                 { "waiting", waiting },   { "wrong_order", wrong_order },
                 { "unseen", unseen },     { "unseen_by_subreaper", unseen_by_subreaper },
                 { "features", features }, { "save", save } };
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    return 2;
}
