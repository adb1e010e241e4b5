// A library with a thread that Python doesn't know. Its stack holds an address of the interpreter,
// and its CFI is wrong.
#include <pthread.h>

#include "burn.h"

void run_stranger(void *address);

static void *stray(void *address)
{
    void *volatile kept = address;
    __asm__ volatile(".cfi_adjust_cfa_offset 0x7000000");
    for (volatile long turn = 0; turn < TURNS; turn++)
        continue;
    __asm__ volatile(".cfi_adjust_cfa_offset -0x7000000");
    return kept;
}

void run_stranger(void *address)
{
    pthread_t thread;
    if (!pthread_create(&thread, NULL, stray, address))
        pthread_join(thread, NULL);
}
