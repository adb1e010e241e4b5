// An event loop with a rare stall. In a plain profile the stall hides among the usual work:
//
//     cc -O2 -g event_loop.c $(pkg-config --cflags --libs sps) -o event_loop
//     sps record -- ./event_loop
//     sps report --markers
//     sps report --tree --marker request --longer-than 50ms
#include <sps.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

enum {
    REQUESTS = 600,
    KEYS_A_REQUEST = 40,
    CACHE_SIZE = 16000,
    PAGE_ROUNDS = 400000,
};

static uint32_t cache[CACHE_SIZE];
static size_t cached;

static uint32_t mix(uint32_t value)
{
    value *= 2654435761U;
    return value ^ value >> 15;
}

/** Keeps the lower half of the keys, and takes quadratic time over it. */
static NOINLINE void evict(void)
{
    static uint32_t kept[CACHE_SIZE];
    for (size_t i = 0; i < cached; i++) {
        size_t rank = 0;
        for (size_t j = 0; j < cached; j++)
            rank += cache[j] < cache[i];
        kept[rank] = cache[i];
    }
    cached /= 2;
    for (size_t i = 0; i < cached; i++)
        cache[i] = kept[i];
}

static NOINLINE void remember(uint32_t key)
{
    SPS_LABEL("cache");
    if (cached == CACHE_SIZE) {
        sps_mark("cache full", NULL);
        evict();
    }
    cache[cached++] = key;
}

static NOINLINE uint32_t render(uint32_t page)
{
    for (uint32_t round = 0; round < PAGE_ROUNDS; round++)
        page = mix(page + round);
    return page;
}

static NOINLINE uint32_t handle(uint32_t number)
{
    char path[32];
    snprintf(path, sizeof path, "/page/%u", (unsigned)number);
    SPS_SPAN_TEXT("request", path);
    for (uint32_t i = 0; i < KEYS_A_REQUEST; i++)
        remember(mix(number * KEYS_A_REQUEST + i));
    return render(number);
}

int main(void)
{
    uint32_t checksum = 0;
    for (uint32_t number = 0; number < REQUESTS; number++)
        checksum += handle(number);
    printf("served %d requests; checksum %08x\n", REQUESTS, (unsigned)checksum);
    return EXIT_SUCCESS;
}
