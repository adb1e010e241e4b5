// One thread keeps sleeping with a lock that has no owner field, and another keeps wanting it.
// That is a plain mutex under musl, and the lock of a stream under glibc.
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifdef __GLIBC__
#define LOCK() flockfile(stdout)
#define UNLOCK() funlockfile(stdout)
#else
static pthread_mutex_t baton;
#define LOCK() pthread_mutex_lock(&baton)
#define UNLOCK() pthread_mutex_unlock(&baton)
#endif

static volatile int turns;

__attribute__((noinline)) static void hoard(void)
{
    LOCK();
    usleep(100000);
    UNLOCK();
    turns++;
}

static void *want(void *unused)
{
    for (prctl(PR_SET_NAME, "want");; usleep(1000)) {
        LOCK();
        UNLOCK();
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, want, NULL);
    for (;; usleep(5000))
        hoard();
}
