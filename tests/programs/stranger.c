// A library with a thread that Python doesn't know. Its stack holds an address of the interpreter,
// and can't be walked to its root.
#include <pthread.h>

#include "burn.h"

void run_stranger(void *address);

__attribute__((noinline)) static void stray(void)
{
    volatile long *return_address = (long *)__builtin_frame_address(0) + 1;
    long saved = *return_address;
    *return_address = 0x1234;
    for (volatile long turn = 0; turn < TURNS; turn++)
        continue;
    *return_address = saved;
}

static void *run(void *address)
{
    // So many that no search for a caller gets past them.
    void *volatile words[4096] = { address };
    stray();
    return words[0];
}

void run_stranger(void *address)
{
    pthread_t thread;
    if (!pthread_create(&thread, NULL, run, address))
        pthread_join(thread, NULL);
}
