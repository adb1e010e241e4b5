// Writes noise over the memory that it shares with sps, while sps reads it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libsps/probes/memory.h"

__attribute__((noinline)) static void traced(void)
{
    __asm__ volatile("");
}

__attribute__((no_instrument_function)) static struct trace_memory *find_memory(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    for (char line[512]; maps && fgets(line, sizeof line, maps);)
        if (strstr(line, "memfd:" TRACE_VARIABLE))
            return (struct trace_memory *)strtoul(line, NULL, 16);
    exit(1);
}

__attribute__((no_instrument_function)) static uint64_t noise(void)
{
    return (uint64_t)mrand48() << 32 ^ (uint64_t)mrand48() >> (lrand48() % 64);
}

/** Events that are whole, so that they get past the first check, but make no sense. */
__attribute__((no_instrument_function)) static void forge_events(struct trace_slot *slot,
                                                                 struct trace_ring ring)
{
    uint64_t head = slot->head;
    for (int i = 0; i < 300; i++) {
        enum trace_event kind = (enum trace_event)(lrand48() % (TRACE_ENTER_FAR + 1));
        uint64_t words[] = { noise() << TRACE_KIND_BITS | kind, noise(),
                             i % 2 ? noise() : (uintptr_t)traced + (uint64_t)i, noise() };
        for (unsigned word = 0; word < trace_event_words(kind); word++)
            trace_event_at(ring, head)[word] = words[word] ^ trace_salt(head);
        head += trace_event_words(kind);
    }
    slot->head = head;
}

int main(void)
{
    traced();
    struct trace_memory *memory = find_memory();
    mprotect(memory, sizeof *memory, PROT_READ | PROT_WRITE);
    srand48(1);
    for (int round = 0; round < 40; round++) {
        size_t index = (size_t)(1 + lrand48() % 40);
        struct trace_slot *slot = &memory->slots[index];
        forge_events(slot, trace_ring_of(memory, index));
        slot->question = noise();
        slot->state = TRACE_SLOT_LIVE;
        memory->slots_used = (uint32_t)noise() | 64;
        memory->pause = noise();
        memory->probe_cost = memory->last_resumed = noise();
        // With the top bit set, a pid is that of no process.
        for (size_t i = 0; i < sizeof *slot / 8; i++)
            ((uint64_t *)&memory->slots[41 + round % 8])[i] =
                (noise() | 1U << 31) << 32 | TRACE_SLOT_LIVE;
        usleep(1000);
    }
    _exit(0);
}
