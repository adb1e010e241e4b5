// One thread keeps sleeping with a lock that has no owner field, and another keeps wanting it.
// That is a mutex or a read-write lock of musl, or the lock of one of glibc's streams.
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifdef __GLIBC__
#define LOCK() flockfile(stdout)
#define UNLOCK() funlockfile(stdout)
#elif defined(RWLOCK)
static pthread_rwlock_t baton;
#define LOCK() pthread_rwlock_wrlock(&baton)
#define UNLOCK() pthread_rwlock_unlock(&baton)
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
