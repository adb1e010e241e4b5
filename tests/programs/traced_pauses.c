// Pauses its own trace, and marks spans.
#include <sps.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sink;

APART static void step(void)
{
    sink++;
}

APART static void steps(int count)
{
    while (count--)
        step();
}

APART static void pausing(void)
{
    sps_pause();
    usleep(200000);
    steps(1000);
}

APART static void resuming(void)
{
    steps(1000);
    sps_resume();
    steps(7);
}

APART static void request(void)
{
    SPS_SPAN("request");
    usleep(1000);
    steps(30);
    usleep(1000);
}

__attribute__((no_instrument_function, constructor)) static void begin_late(void)
{
    if (getenv("LATE"))
        usleep(200000);
}

int main(void)
{
    steps(5);
    pausing();
    resuming();
    request();
}
