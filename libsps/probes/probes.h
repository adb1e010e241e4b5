// The library that `sps trace` preloads: what its files share.
#pragma once

#include "libsps/preloaded.h"
#include "libsps/probes/commit.h"
#include "libsps/ticks.h"

#define CODE_PAGE_SHIFT 12
#define KNOWN_PAGES 4096
#define KNOWN_RANGES 1024

/** An address space. In the child of a fork, the kernel zeroes it. */
struct probed_image {
    /** 0 until its first probe. */
    _Atomic uint32_t serial;
    /** The code that sps has looked at. A range is its first page << 28, plus its pages. */
    _Atomic uint32_t range_count;
    _Atomic uint64_t ranges[KNOWN_RANGES];
    /** A cache of the pages in those, by their low bits. */
    _Atomic uint64_t pages[KNOWN_PAGES];
};

struct probed_thread {
    /** NULL until its first probe, and once it is not traced any more. */
    struct trace_slot *slot;
    struct trace_ring ring;
    /** The head at which to take the slow path. */
    uint64_t limit;
    /** The head at its start. */
    uint64_t first_head;
    /** What sps was last told of `*pause_now`. */
    uint64_t pause;
    const _Atomic uint64_t *pause_now;
    uint32_t image;
    /** The serial of the TRACE_FORK of a fork that is under way. */
    uint32_t fork;
    /** How deep it is in dlclose(). The code that it asks about there, it keeps to itself. */
    uint32_t closing;
    struct address_range own_code;
    bool uses_ticks;
    /** Its probes do nothing: for good, or while it is in the slow path. */
    bool is_off;
};

#pragma GCC visibility push(hidden)

/** Both are NULL until the first probe. */
extern struct trace_memory *_Atomic shared_memory;
extern struct probed_image *_Atomic this_image;
extern __thread struct probed_thread this_thread __attribute__((tls_model("initial-exec")));

static inline uint64_t read_clock(bool uses_ticks)
{
    return LIKELY(uses_ticks) ? sps_ticks() : clock_now();
}

static inline uint64_t stack_position(uintptr_t address)
{
    return (uint64_t)(address / 8) << 32;
}

// probes.c. These do nothing in a thread that has had no probe yet.
void tell(enum trace_event kind, uint64_t word);
void tell_of_frame(enum trace_event kind, struct probed_frame frame);
/** In the slow path, which keeps room for it. */
void tell_now(enum trace_event kind, uint64_t word);
/** Before sps reads the thread's ring. */
uint64_t time_probes(void);

// slow_path.c
/** Gets the thread ready for an event, with code at `pc` unless that is 0. False if it can't be. */
bool prepare(uintptr_t pc);
void forget_code(void);

// setup.c
/** Returns NULL if this process is not being traced. */
struct trace_memory *attach(void);
bool claim_slot(struct trace_memory *memory);
void tell_of_altstack(void);

#pragma GCC visibility pop

// The compiler's names.
EXPORTED void __cyg_profile_func_enter(void *function, void *caller);
EXPORTED void __cyg_profile_func_exit(void *function, void *caller);
