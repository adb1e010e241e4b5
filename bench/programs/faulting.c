// Two functions make 60,000 and 20,000 faults, and two others use the CPU as 3 to 1.
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int calls;

APART static void touch(size_t pages)
{
    size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, pages * page);
}

APART static void spin(long turns)
{
    for (volatile long i = 0; i < turns; i++)
        continue;
}

#define CALLER(name, call)                                                                         \
    APART static void name(void)                                                                   \
    {                                                                                              \
        call;                                                                                      \
        calls++;                                                                                   \
    }

CALLER(fault_much, touch(6000))
CALLER(fault_little, touch(2000))
CALLER(compute_much, spin(90000000))
CALLER(compute_little, spin(30000000))

int main(void)
{
    for (int round = 0; round < 10; round++) {
        fault_much();
        compute_much();
        fault_little();
        compute_little();
    }
    return 0;
}
