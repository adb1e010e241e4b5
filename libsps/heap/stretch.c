#include "libsps/heap/stretch.h"

#include "base/clock.h"

static _Thread_local uint64_t state;

uint64_t scramble(uint64_t value)
{
    __uint128_t product = (__uint128_t)value * (value ^ UINT64_C(0xe7037ed1a0b428db));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t random_below(uint64_t limit)
{
    state = (state ?: scramble(clock_now() ^ (uintptr_t)&state)) + UINT64_C(0xa0761d6478bd642f);
    return (uint64_t)((__uint128_t)scramble(state) * limit >> 64);
}

void random_restart(void)
{
    state = 0;
}

uint64_t stretch_pass(struct stretch *stretch, uint64_t size, uint64_t interval)
{
    uint64_t weight = 0;
    while (size > stretch->left) {
        size -= stretch->left;
        weight += stretch->weight;
        uint64_t before = random_below(interval);
        *stretch = (struct stretch){ stretch->rest + before, interval - before, interval };
    }
    stretch->left -= size;
    return weight;
}
