// What a source tells about its target, whichever way it found out.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/address.h"
#include "base/build_id.h"
#include "base/cursor.h"
#include "libsps/heap/action.h"

// Threads that stand for work of no process, where the whole machine is sampled. Each is a process
// of its own. Real pids stay below the second.
#define IDLE_PID 0
#define EXITING_PID (1 << 22)

enum event_type {
    EVENT_SAMPLE,
    EVENT_MAPPING,    // executable memory was mapped, over whatever was there
    EVENT_NAME,       // a thread was named; `tid` may be new, as when attaching
    EVENT_EXEC,       // a process dropped its mappings and other threads, and has a new name
    EVENT_FORK,       // a thread was born; a process too, if `pid` differs from `parent_pid`
    EVENT_EXIT,       // a thread ended
    EVENT_LOST,       // records were dropped, between `since` and `time`
    EVENT_THROTTLE,   // the kernel held sampling back, between `since` and `time`
    EVENT_SWITCH,     // a thread got a CPU or left it; only where switches were asked for
    EVENT_LOOK,       // a thread was looked at, to sample its waits; see `watch_waits` in source.h
    EVENT_CPU_TIME,   // a thread has run for `cpu_ns` more; only where its states are polled
    EVENT_COUNT,      // the source's `cpu_ns` as of this time; a live one tells it now and then
    EVENT_FOUND,      // a process turned up whose mappings will not be told: /proc has them
    EVENT_CALLS,      // a batch: traced threads may have written more to the memory that they share
    EVENT_HEAP,       // a sampled block of memory began or ended
    EVENT_NOTE,       // the source has left a process alone, and the user should know why
    EVENT_BREAKPOINT, // a `sample` at one; its weight is for how long no hit has been missed
};

enum thread_state {
    THREAD_RUNNING,
    THREAD_RUNNABLE, // preempted: it waits for a CPU
    THREAD_BLOCKED,
};

struct sample_event {
    /** How much of the event it stands for: nanoseconds for cpu-clock. */
    uint64_t weight;
    /** Its weight includes that of so many samples, which the source had no time for. */
    uint32_t left_out;
    /** The thread was in the kernel. Registers and stack are those with which it left user code. */
    bool in_kernel;
    /** The recording leaves out the user code, so the kernel's frames alone are no whole stack. */
    bool lacks_user_part;
    /** Of the user code: 4, 8, or 0 where the sample has no registers. */
    uint8_t address_size;
    /** Which registers follow, by PERF_REG_* number. */
    uint64_t register_mask;
    /** Eight bytes for each bit of the mask, lowest first. Not aligned. */
    struct span registers;
    /** From the stack pointer up. Only bytes that the kernel filled. */
    struct span stack;
    /** The kernel filled all of the room it had, so the stack may go on. */
    bool stack_is_cut;
    /** Left off the end of `stack`, where the reader said that the thread's stack ends. */
    uint32_t trimmed_bytes;
    /** At the end of `stack`: read from the process, as it was at the sample. */
    uint32_t read_bytes;
    /** Within a source: such bytes that event_stow_payload() has yet to add to `stack`. */
    struct span stack_rest;
    /** Other memory, read likewise. Each piece is a struct piece_header and its bytes. */
    struct span pieces;
    /** Eight bytes an address, leaf first: the user part of a chain that the kernel walked. */
    struct span user_chain;
    /** Likewise the kernel's part, where the thread was in the kernel and we may see it. */
    struct span kernel_chain;
    /** The sampled instruction, for a recording that has neither registers nor a chain. */
    uint64_t avma;
    /** When it was taken, if its `user_chain` came later, at the event's time; else 0. */
    uint64_t taken_at;
};

struct piece_header {
    uint64_t avma;
    uint64_t size;
};

/** The `size` bytes at `avma`, if one of the sample's pieces has them all. */
static inline struct span sample_piece_at(const struct sample_event *sample, uint64_t avma,
                                          size_t size)
{
    for (struct cursor pieces = cursor_over(sample->pieces); cursor_left(&pieces);) {
        uint64_t offset = avma - cursor_u64(&pieces);
        struct span bytes = cursor_span(&pieces, cursor_u64(&pieces));
        if (offset < bytes.size && size <= bytes.size - offset)
            return (struct span){ bytes.data + offset, size };
    }
    return (struct span){ 0 };
}

/** `number` is a PERF_REG_*. Returns false where the sample lacks it. */
static inline bool sample_register(const struct sample_event *sample, unsigned number,
                                   uint64_t *ret)
{
    uint64_t earlier = sample->register_mask & ((UINT64_C(1) << number) - 1);
    struct cursor registers =
        cursor_at(sample->registers, sizeof *ret * (size_t)__builtin_popcountll(earlier));
    *ret = cursor_u64(&registers);
    return sample->register_mask >> number & 1 && !registers.failed;
}

/** Where a lock keeps the id of its owner. */
enum lock_layout {
    LOCK_NO_OWNER,
    LOCK_OWNER_IN_WORD, // robust, or with priority inheritance
    LOCK_GLIBC_MUTEX,
    LOCK_GLIBC_RWLOCK,
    LOCK_MUSL_MUTEX,
    LOCK_GIL, // not an id, but a gil_owner()
    // These have none, but tell whether it will wake a waiter.
    LOCK_BARE, // Rust's, and those within glibc
    LOCK_MUSL_BARE,
    LOCK_MUSL_RWLOCK,
};

/** What the memory around a futex looks like. Only the callers can tell for sure what it is. */
struct futex_sighting {
    /** Where the object starts; 0 if the thread waits on no futex. */
    uint64_t avma;
    enum lock_layout layout;
    /** As lock_owner() gives it. */
    uint32_t owner;
    /** The value that the futex has now. */
    uint32_t word;
    bool looks_like_lock;
    /** Other processes may use it too. */
    bool is_shared;
    bool has_timeout;
};

/** Where a blocked thread waits. */
struct wait_site {
    /** It has sp, ip and at most one more register, and no weight. */
    struct sample_event sample;
    /** Where its copy of the stack starts. */
    uint64_t stack_avma;
    /** When the thread was there. */
    uint64_t time;
    /** It was no longer blocked, so there is only a stack: from as deep as it has waited before. */
    bool is_awake;
    /** Such as "futex"; "syscall_451" for a new one; "" if it is in none, as in a page fault. */
    char syscall[32];
    /** The kernel's functions, leaf first, each ended by a newline. Only root may see them. */
    struct span kernel_calls;
    uint64_t arguments[6];
    struct futex_sighting futex;
    /** The one that the call is on, or -1. Its link, or the path being opened, ends in a NUL. */
    int descriptor;
    struct span link;
};

/** It has times of its own, since it comes ahead of the switches around it. */
struct look_event {
    uint64_t time;
    /** NULL if the thread has not run since an earlier look, or got a CPU during this one. */
    const struct wait_site *site;
    /** NULL unless the site's lock has an owner that was blocked too. */
    const struct wait_site *owner_site;
    /** The mean time between the looks at this thread, and when the next one will be late. */
    uint64_t period;
    uint64_t next_deadline;
    /** A look that the scheduler has held up is not at a random instant. */
    bool is_late;
};

struct mapping_event {
    struct address_range avmas;
    uint64_t offset;
    /** As the kernel gives it: also "[vdso]", "//anon", "/memfd:name (deleted)". */
    const char *path;
    /** The file's identity, as far as it is known: a build id (else NULL), an inode (else 0). */
    const struct build_id *build_id;
    uint64_t inode;
    /** When it was seen, if that was well before the event's time; else 0. */
    uint64_t seen_at;
};

/** See libsps/probes/memory.h. The memory lives as long as the source. */
struct calls_event {
    struct trace_memory *memory;
    bool uses_ticks;
};

/** It goes through no queue. */
struct heap_event {
    enum heap_action action;
    uint64_t address;
    uint64_t size;
    /** For a block that begins; else NULL. Its weight is the bytes that the block stands for. */
    const struct sample_event *sample;
    /** It stands for far more than its stack may have had at once, unless it lives for long. */
    bool is_heavy;
};

/** What its pointers point at lives until the handler returns. */
struct event {
    enum event_type type;
    uint32_t pid;
    uint32_t tid;
    uint64_t time;
    /** Of a sample or a loss: which of the source's further events it is of, from 1; else 0. */
    uint32_t further;
    union {
        struct sample_event sample;
        struct look_event look;
        struct mapping_event mapping;
        struct calls_event calls;
        struct heap_event heap;
        /** For EVENT_NAME and EVENT_EXEC. */
        const char *name;
        struct {
            uint32_t parent_pid;
            uint32_t parent_tid;
        } fork;
        struct {
            uint64_t since;
            uint64_t samples;
            /** Records of mappings and threads. */
            uint64_t records;
            uint64_t switches;
            /** Of the heap; and its samples that are not lost, as others have their weight. */
            uint64_t frees;
            uint64_t left_out;
            /** Some of `samples` may really have been such records: they shared a ring. */
            bool is_mixed;
            bool is_of_heap;
        } lost;
        struct {
            uint64_t since;
        } throttle;
        /** For EVENT_SWITCH: the thread's from now on. */
        enum thread_state state;
        /** Its texts live for ever. */
        struct {
            const char *cause;
            const char *advice;
        } note;
        uint64_t cpu_ns;
    };
};
