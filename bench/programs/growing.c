// Usage: growing blocks|calls|locks|spans COUNT
// Does COUNT of one thing, so that its profile can have any size.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sps.h"

static volatile unsigned sink;
static long count;
static pthread_mutex_t *locks;
static pthread_barrier_t together;

static void work(int turns)
{
    for (int i = 0; i < turns; i++)
        sink++;
}

/** The bits of `way` choose one of many stacks. */
__attribute__((noinline)) static void *allocate(unsigned way, size_t size)
{
    void *block;
    if (way < 2) {
        block = malloc(size);
    } else if (way % 2) {
        block = allocate(way / 2, size);
        sink++;
    } else {
        block = allocate(way / 2, size + 8);
        sink--;
    }
    return block;
}

static void blocks(void)
{
    static void *live[1 << 20];
    for (long i = 0; i < count; i++) {
        long slot = random() % count % (1 << 20);
        free(live[slot]);
        live[slot] = allocate((unsigned)slot / 16, 16);
    }
}

static void calls(void)
{
    for (long i = 0; i < count; i++)
        free(allocate((unsigned)i % 64 + 64, 16));
}

static void *take_locks(void *unused)
{
    for (long i = 0; i < count; i++) {
        pthread_barrier_wait(&together);
        pthread_mutex_lock(&locks[i]);
        usleep(1000);
        pthread_mutex_unlock(&locks[i]);
    }
    return unused;
}

static void contend(void)
{
    pthread_t other;
    locks = calloc((size_t)count, sizeof(pthread_mutex_t));
    pthread_barrier_init(&together, NULL, 2);
    pthread_create(&other, NULL, take_locks, NULL);
    take_locks(NULL);
    pthread_join(other, NULL);
}

static void spans(void)
{
    for (long i = 0; i < count; i++) {
        SPS_SPAN("request");
        work(5000 + (int)(random() % 40000));
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        { "blocks", blocks }, { "calls", calls }, { "locks", contend }, { "spans", spans }
    };
    for (size_t i = 0; argc == 3 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            count = strtol(argv[2], NULL, 10);
            scenes[i].run();
            return 0;
        }
    }
    return 2;
}
