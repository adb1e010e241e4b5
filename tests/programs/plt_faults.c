// Takes page faults in a PLT stub. Whether a timer ever stops there is up to the CPU.
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

// Linkers put the PLT right after this function, before or after the program's own code.
extern char init[] __asm__("_init");

static long same(long value)
{
    return value;
}

__attribute__((used)) static long (*choose_a_version(void))(long)
{
    return same;
}

__attribute__((visibility("hidden"), ifunc("choose_a_version"))) long chosen(long value);

#ifndef CALLEE
#define CALLEE labs
#endif
#define ON_A_NEW_PAGE __attribute__((aligned(1 << 16)))

KEEP ON_A_NEW_PAGE void call_library(void)
{
    size_t page_size = (size_t)getpagesize();
    char *stubs = init - (uintptr_t)init % page_size;
    for (long i = 0; i < 100000; i++) {
        if (madvise(stubs, page_size, MADV_DONTNEED) != 0)
            abort();
        __asm__ volatile("" ::"r"(CALLEE(i)));
    }
}

ON_A_NEW_PAGE int main(void)
{
    call_library();
    NO_TAIL_CALL();
    return 0;
}
