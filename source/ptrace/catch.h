// Takes one sample: attaches to a thread that waits in user code, stops it, reads it, and detaches.
#pragma once

#include "source/live/reach.h"
#include "source/ptrace/lineup.h"
#include "source/ptrace/registers.h"

enum catch_result {
    CATCH_SAMPLED,
    CATCH_MISSED,  // the thread went on, or ended
    CATCH_REFUSED, // we may not trace it, or another does
    CATCH_SPARED,  // the stop could have disturbed another thread
};

struct catch
{
    enum catch_result result;
    struct thread_id thread;
    uint64_t time;
    /** These came for the process during the stop. */
    bool met_ignored_signal;
    bool met_handled_signal;

    // Of a sample.
    struct sample_event sample;
    uint64_t cpu_ns;
    /** If its code may have changed, these two are from during the stop. Else this is NULL. */
    char *maps;
    struct thread_stat stat;
    struct sampled_registers registers;
    uint8_t *payload;
};

/** What one catcher reads into. */
struct catch_room {
    struct stack_reach *reach;
    size_t stack_bytes;
    uint8_t *stack;
    struct byte_vector beyond;
};

/**
 * If `*still_traces_ret` is set, the calling thread must exit:
 * that lets threads go without stopping them, which PTRACE_DETACH can't.
 */
struct catch *catch_take(struct quarry *quarry, struct catch_room *room, bool *still_traces_ret);
void catch_destroy(struct catch *catch);
