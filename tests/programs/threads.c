// Usage: threads COUNT. Starts that many threads, one after another, which share the work.
#include <pthread.h>
#include <stdlib.h>

#include "burn.h"

static volatile long turns;

KEEP void *worker(void *unused)
{
    burn(turns);
    NO_TAIL_CALL();
    return unused;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    turns = TURNS / count / (count > 100 ? 20 : 1);
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL))
            return 1;
    }
    return 0;
}
