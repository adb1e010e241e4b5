// A frame with pages that are never touched, called from two places in turn, which no join could
// tell apart.
#include <pthread.h>

#include "burn.h"

static volatile long turns = TURNS / 2000;

KEEP void with_buffer(void)
{
    volatile char buffer[30000];
    buffer[0] = 1;
    burn(turns);
    buffer[1] = buffer[0];
}

KEEP void *worker(void *unused)
{
    for (int i = 0; i < 6000; i++) {
        with_buffer();
        with_buffer();
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL);
}
