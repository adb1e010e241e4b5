// The memory that sps shares with all processes whose heap it samples: a ring of records, and two
// of stack copies. A writer takes its room in them with one compare-and-swap, and holds no lock, so
// that one that is stopped or killed half way holds up no other.
#pragma once

#include <asm/perf_regs.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "libsps/heap/action.h"

/** Its value is a path to the memory. */
#define HEAP_VARIABLE "SPS_HEAP"
#define HEAP_MAGIC UINT64_C(0x3170616568737073)

#define HEAP_RECORDS (UINT32_C(1) << 16)
#define HEAP_LONGEST_COPY (1 * MIB)
#define HEAP_QUESTIONS 64
#define HEAP_SHADOWS 31
#define HEAP_SHADOW_BLOCKS 64
#define HEAP_BLOCK_BYTES KIB

/** Those that a call leaves alone, and sp and ip, by PERF_REG_* number. */
#if defined(__x86_64__)
#define HEAP_REGISTERS                                                                             \
    (1U << PERF_REG_X86_BX | 1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP |                       \
     1U << PERF_REG_X86_IP | 0xfU << PERF_REG_X86_R12)
#define HEAP_REGISTER_COUNT 8
#else
#define HEAP_REGISTERS (UINT64_C(0x3fff) << PERF_REG_ARM64_X19)
#define HEAP_REGISTER_COUNT 14
#endif

/** The spare one is used only while the usual one is full, so its pages are mostly not touched. */
enum heap_ring {
    HEAP_USUAL,
    HEAP_SPARE,
    HEAP_RING_COUNT,
};

/** Of each ring of copies. Their units differ in size. */
#define HEAP_UNITS (1U << 15)
#define HEAP_USUAL_UNIT 64
#define HEAP_SPARE_UNIT 1024

/** A place in all rings. Each number wraps around. */
struct heap_position {
    _Alignas(8) uint32_t record;
    uint16_t units[HEAP_RING_COUNT];
};

#define HEAP_REGISTER_BYTES (HEAP_REGISTER_COUNT * sizeof(uint64_t))

struct heap_entry {
    uint32_t pid;
    uint32_t tid;
    /** A block is allocated before this time, and freed after it. */
    uint64_t time;
    uint64_t address;
    uint64_t size;
    uint64_t weight;
    /** Its registers, and then its stack. */
    uint16_t units[HEAP_RING_COUNT];
    uint32_t copy_size;
    /** An enum heap_ring. */
    uint8_t ring;
    /** An enum heap_action. */
    uint8_t action;
    uint8_t is_cut;
    /** See struct heap_event. */
    uint8_t is_heavy;
    /** Its stack is a struct heap_changes, the changed blocks, and what lies below all blocks. */
    uint8_t has_changes;
    /** Of a thread that stands still. */
    int16_t cpu;
};

struct heap_record {
    /** One more than its number: once the entry has its ids, and from when it is whole until read.
     */
    _Atomic uint32_t claimed;
    _Atomic uint32_t written;
    struct heap_entry entry;
};

_Static_assert(sizeof(struct heap_record) == CACHE_LINE, "writers should share no line");

/** Blocks are counted from the outer end of a stack. */
struct heap_changes {
    /** A bit for each block. */
    uint64_t changed;
    uint32_t count;
    /** Of the shadow's records. */
    uint32_t number;
};

static inline uint64_t heap_first_blocks(uint32_t count)
{
    return count < HEAP_SHADOW_BLOCKS ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/** See shadow.h. A writer that finds its shadow taken sends its whole stack. */
struct heap_shadow {
    _Atomic uint32_t is_taken;
    /** sps has missed a change, and needs all blocks. */
    _Atomic uint32_t is_wanted;
    /** Those that are not sent yet. */
    struct heap_changes changes;
    _Alignas(CACHE_LINE) uint8_t blocks[HEAP_SHADOW_BLOCKS][HEAP_BLOCK_BYTES];
};

struct heap_memory {
    uint64_t magic;
    /** The mean bytes between samples. */
    uint64_t interval;
    uint32_t thins_hot_stacks;
    /** sps learns of processes and their mappings only by looking now and then. */
    uint32_t is_polling;
    /** Frees are told even then. */
    _Atomic uint32_t is_paused;
    _Atomic uint32_t is_closed;

    _Alignas(CACHE_LINE) _Atomic struct heap_position head;
    _Alignas(CACHE_LINE) _Atomic struct heap_position tail;
    /** A futex that writers raise when room gets short. sps raises `answers` in turn. */
    _Atomic uint32_t doorbell;
    _Atomic uint32_t answers;
    /** sps knows that it should hurry. */
    _Atomic uint32_t has_rung;
    /** sps has not answered, so no writer waits until it reads again. */
    _Atomic uint32_t is_stalled;
    /** A futex that sps raises when it has made room, if a writer waits for that. */
    _Atomic uint32_t progress;
    _Atomic uint32_t is_awaited;
    /** One more than the number of a record whose writer waits for it to be read. */
    _Atomic uint32_t introduction;

    /**
     * Futexes. Each is 0, or one more than the number of a record whose thread stands still, so
     * that sps can read its interpreter's frames. Whoever sets it back to 0 first decides if they
     * count.
     */
    _Alignas(CACHE_LINE) _Atomic uint32_t questions[HEAP_QUESTIONS];
    /** One was not answered, so none is asked until sps hears the doorbell. */
    _Atomic uint32_t is_deaf;

    _Alignas(CACHE_LINE) _Atomic uint64_t lost_samples;
    _Atomic uint64_t lost_frees;
    /** As room got short. Others have their weight. */
    _Atomic uint64_t left_out_samples;

    _Alignas(CACHE_LINE) struct heap_record records[HEAP_RECORDS];
    /** By tid. */
    struct heap_shadow shadows[HEAP_SHADOWS];
    /** A copy does not wrap around, but hangs over the end. */
    uint8_t usual_copies[HEAP_UNITS * HEAP_USUAL_UNIT + HEAP_LONGEST_COPY];
    uint8_t spare_copies[HEAP_UNITS * HEAP_SPARE_UNIT + HEAP_LONGEST_COPY];
};

static inline uint8_t *heap_copy_of(struct heap_memory *memory, const struct heap_entry *entry)
{
    size_t unit = entry->units[entry->ring != HEAP_USUAL] % HEAP_UNITS;
    return entry->ring == HEAP_USUAL ? memory->usual_copies + unit * HEAP_USUAL_UNIT
                                     : memory->spare_copies + unit * HEAP_SPARE_UNIT;
}

static inline uint32_t heap_used_units(struct heap_position head, struct heap_position tail,
                                       enum heap_ring ring)
{
    return (uint16_t)(head.units[ring] - tail.units[ring]);
}

#define HEAP_FULL 64
/** From this load on, sps hurries. */
#define HEAP_PRESSING (HEAP_FULL / 16)

/** How full the rings are for a sample, up to HEAP_FULL. Half of the records are kept for frees. */
static inline uint32_t heap_load(struct heap_position head, struct heap_position tail)
{
    uint32_t of_records = (head.record - tail.record) / (HEAP_RECORDS / 2 / HEAP_FULL);
    uint32_t of_usual =
        heap_used_units(head, tail, HEAP_USUAL) < HEAP_UNITS / 2 ? 0 : HEAP_PRESSING;
    uint32_t of_spare = heap_used_units(head, tail, HEAP_SPARE) / (HEAP_UNITS / HEAP_FULL);
    return MIN(MAX(of_records, of_usual + of_spare), HEAP_FULL);
}

static inline void heap_raise(_Atomic uint32_t *futex)
{
    ++*futex;
    syscall(SYS_futex, futex, FUTEX_WAKE, INT32_MAX);
}

/** Sleeps while `futex` holds `seen`, but for `ns` at most. */
static inline void heap_sleep(_Atomic uint32_t *futex, uint32_t seen, uint64_t ns)
{
    struct timespec timeout = timespec_from_ns(ns);
    syscall(SYS_futex, futex, FUTEX_WAIT, seen, &timeout);
}
