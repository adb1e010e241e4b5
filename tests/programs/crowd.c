// For a second, threads that lock, wait, read, poll and sleep, and more that compute than there are
// CPUs to run them. Each prints how it spent its life; main prints the longest that can have been.
// With an argument they go on until SIGUSR1, and then stay, so that a profile has all of that time.
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "burn.h"
#include "own_time.h"

static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ending = PTHREAD_COND_INITIALIZER;
static atomic_bool has_ended;
static int is_held;
static int pipe_ends[2];

KEEP void spins(void)
{
    burn(100000);
}

KEEP void locks(void)
{
    pthread_mutex_lock(&contended);
    usleep(5000);
    pthread_mutex_unlock(&contended);
    burn(100000);
}

KEEP void awaits(void)
{
    pthread_mutex_lock(&guard);
    while (!has_ended)
        pthread_cond_wait(&ending, &guard);
    pthread_mutex_unlock(&guard);
}

KEEP void writes(void)
{
    usleep(20000);
    if (write(pipe_ends[1], "", 1) < 0)
        abort();
}

KEEP void reads(void)
{
    if (read(pipe_ends[0], &(char){ 0 }, 1) < 0)
        abort();
}

KEEP void polls(void)
{
    poll(NULL, 0, 30);
    NO_TAIL_CALL();
}

KEEP void naps(void)
{
    usleep(200);
    NO_TAIL_CALL();
}

static struct role {
    const char *name;
    void (*act)(void);
    pthread_t thread;
} roles[] = {
    { "spinner1", spins }, { "spinner2", spins }, { "spinner3", spins }, { "locker1", locks },
    { "locker2", locks },  { "waiter", awaits },  { "writer", writes },  { "reader", reads },
    { "poller", polls },   { "napper", naps },
};

#define ROLE_COUNT (sizeof roles / sizeof *roles)

static void *play(void *argument)
{
    const struct role *role = argument;
    struct own_time start = own_time();
    pthread_setname_np(pthread_self(), role->name);
    while (!has_ended)
        role->act();
    print_time_since(role->name, start);
    printf("birth of %s; %ld\n", role->name, start.running + start.runnable);
    if (is_held) {
        struct own_time all = own_time();
        printf("cpu of %s; %ld\nturns of %s; %ld\n", role->name, all.running, role->name,
               all.turns);
        fflush(stdout);
        pause();
    }
    return NULL;
}

static void keep_to_two_cpus(void)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int cpu = 0; CPU_COUNT(&cpus) > 2; cpu++)
        CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

int main(int count, char **arguments)
{
    (void)arguments;
    is_held = count > 1;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    keep_to_two_cpus();
    if (pipe(pipe_ends))
        return 1;
    long start = microseconds(CLOCK_MONOTONIC);
    for (size_t i = 0; i < ROLE_COUNT; i++)
        pthread_create(&roles[i].thread, NULL, play, &roles[i]);
    if (is_held)
        sigwait(&signals, &(int){ 0 });
    else
        sleep(1);
    pthread_mutex_lock(&guard);
    has_ended = 1;
    pthread_cond_signal(&ending);
    pthread_mutex_unlock(&guard);
    writes();
    for (size_t i = 0; i < ROLE_COUNT; i++)
        pthread_join(roles[i].thread, NULL);
    printf("longest %ld\n", microseconds(CLOCK_MONOTONIC) - start);
    return 0;
}
