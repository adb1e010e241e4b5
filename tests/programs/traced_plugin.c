// Built twice, with two names for INNER, so that the same address means two functions.
#ifndef INNER
#define INNER inner
#endif

static volatile int sink;

__attribute__((noinline)) static void INNER(void)
{
    sink++;
}

void entry(void)
{
    INNER();
}

__attribute__((destructor)) static void unloading(void)
{
    INNER();
}
