// Threads that wait for good, each for something else.
//   stuck          all of them, and a child
//   stuck busy     one thread runs with a lock that another wants
//   stuck crowd N  that many wait for one lock
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREAD(name)                                                                               \
    static void name(void) __attribute__((noinline));                                              \
    static void *start_##name(void *unused)                                                        \
    {                                                                                              \
        prctl(PR_SET_NAME, #name);                                                                 \
        name();                                                                                    \
        return unused;                                                                             \
    }                                                                                              \
    static void name(void)

static pthread_mutex_t accounts, ledger, plain, quiet;
static pthread_rwlock_t shelf = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both, taken;
static int to_child[2], client;
static volatile int never;
static char byte;

THREAD(transfer)
{
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&both);
    never = pthread_mutex_lock(&ledger); // deadlock
}

THREAD(audit)
{
    pthread_mutex_lock(&ledger);
    pthread_barrier_wait(&both);
    never = pthread_mutex_lock(&accounts); // deadlock
}

THREAD(hoard)
{
    pthread_mutex_lock(&plain);
    pthread_rwlock_wrlock(&shelf);
    pthread_barrier_wait(&taken);
    never = (int)read(open("fifo", O_RDWR), &byte, 1);
}

THREAD(spin)
{
    pthread_mutex_lock(&plain);
    pthread_barrier_wait(&taken);
    while (!never)
        continue;
}

THREAD(want)
{
    never = pthread_mutex_lock(&plain);
}

THREAD(browse)
{
    never = pthread_rwlock_rdlock(&shelf);
}

THREAD(revise)
{
    never = pthread_rwlock_wrlock(&shelf);
}

THREAD(idle)
{
    pthread_mutex_lock(&quiet);
    while (!never)
        pthread_cond_wait(&news, &quiet);
}

THREAD(drain)
{
    never = (int)read(to_child[0], &byte, 1);
}

THREAD(query)
{
    never = (int)recv(client, &byte, 1, 0);
}

THREAD(claim)
{
    never = flock(open("lockfile", O_RDONLY), LOCK_EX);
}

THREAD(reap)
{
    never = wait(NULL);
}

static pthread_t start(void *(*run)(void *))
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * 1024);
    if (pthread_create(&thread, &small, run, NULL))
        abort();
    return thread;
}

/** It has the lock on the file by the time that this returns. */
static void start_child(void)
{
    if (pipe(to_child))
        abort();
    if (!fork()) {
        prctl(PR_SET_NAME, "child");
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        flock(open("lockfile", O_CREAT | O_RDONLY, 0600), LOCK_EX);
        never = (int)write(to_child[1], "", 1);
        pause();
    }
    close(to_child[1]);
    never = read(to_child[0], &byte, 1) != 1;
}

static void connect_to_self(void)
{
    struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, (void *)&address, size) || listen(server, 1) ||
        getsockname(server, (void *)&address, &size) || connect(client, (void *)&address, size))
        abort();
}

int main(int argc, char **argv)
{
    // Of musl's mutexes, only those that check for errors or recurse have an owner.
    pthread_mutexattr_t checked;
    pthread_mutexattr_init(&checked);
    pthread_mutexattr_settype(&checked, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&accounts, &checked);
    pthread_mutex_init(&ledger, &checked);
    pthread_barrier_init(&both, NULL, 2);
    pthread_barrier_init(&taken, NULL, 2);
    mkfifo("fifo", 0600);
    if (argc == 1)
        start_child();

    start(argc > 1 && !strcmp(argv[1], "busy") ? start_spin : start_hoard);
    pthread_barrier_wait(&taken);
    pthread_t last = start(start_want);
    for (int i = 1; argc > 2 && i < strtol(argv[2], NULL, 10); i++)
        start(start_want);
    if (argc == 1) {
        connect_to_self();
        void *(*others[])(void *) = { start_transfer, start_audit, start_browse,
                                      start_revise,   start_idle,  start_drain,
                                      start_query,    start_claim, start_reap };
        for (size_t i = 0; i < sizeof others / sizeof *others; i++)
            start(others[i]);
    }
    never = pthread_join(last, NULL);
}
