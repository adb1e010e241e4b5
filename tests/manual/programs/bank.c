// The manual's deadlock: two threads take two locks in opposite orders.
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

static void *transfer(void *name)
{
    prctl(PR_SET_NAME, name);
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&ledger);
    return NULL;
}

static void *audit(void *name)
{
    prctl(PR_SET_NAME, name);
    pthread_mutex_lock(&ledger);
    pthread_barrier_wait(&both);
    fputs("started\n", stderr);
    pthread_mutex_lock(&accounts);
    return NULL;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_barrier_init(&both, NULL, 2);
    pthread_t first, second;
    pthread_create(&first, NULL, transfer, "transfer");
    pthread_create(&second, NULL, audit, "audit");
    return pthread_join(first, NULL);
}
