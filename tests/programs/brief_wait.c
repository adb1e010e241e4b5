// Waits for a mutex that it holds itself: for 12 ms, or with an argument for good.
#include <pthread.h>
#include <time.h>

pthread_mutex_t lock_000 = PTHREAD_MUTEX_INITIALIZER;

int main(int argc, char **argv)
{
    (void)argv;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long ns = now.tv_nsec + 12000000;
    struct timespec until = { now.tv_sec + ns / 1000000000, ns % 1000000000 };
    pthread_mutex_lock(&lock_000);
    return argc > 1 ? pthread_mutex_lock(&lock_000) : !pthread_mutex_timedlock(&lock_000, &until);
}
