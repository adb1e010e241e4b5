// The registers of a thread that ptrace has stopped, and the system call that the stop disturbed.
#pragma once

#include <sys/user.h>

#include "perf/machine.h"
#include "perf/procfs.h"

struct trap {
    struct thread_id thread;
    struct user_regs_struct registers;
    /** In the order of a sample's. */
    uint64_t sampled[__builtin_popcountll(SAMPLED_REGISTERS)];
};

/** What is remembered of a thread's earlier stops. It starts as zeros. */
struct trap_history {
    /** The last call that was to go on after one. The kernel may show it as restart_syscall. */
    const char *resumed_call;

    // For AArch64.
    /** A call that would have failed with EINTR, and is to be made again. */
    struct {
        uint64_t pc;
        uint64_t sp;
        uint64_t number;
    } rewound;
    /** A bit for each system call at which a signal handler has run. */
    uint64_t handled[8];
};

enum trap_call {
    TRAP_NO_CALL,
    TRAP_CALL_DONE,
    TRAP_CALL_WAITED,    // it was waiting, and will go on with that
    TRAP_CALL_CUT_SHORT, // it did less than was asked, and can safely be restarted
};

/** Returns false if the thread was killed meanwhile. */
bool trap_read(struct trap *trap, struct thread_id thread);
/** Points `sample` at the registers, and returns the stack pointer. */
uint64_t trap_describe(struct trap *trap, struct sample_event *sample);

/**
 * To a system call, a stop looks like a signal. This arranges that the thread won't notice, unless
 * a handler does run. Call it only at stops on the way back to user code, with the `signal` that
 * is about to be delivered, or 0.
 */
enum trap_call trap_mend_call(const struct trap *trap, int signal, struct trap_history *history);
/** Has the kernel make the call again. Returns false if its arguments are lost. */
bool trap_repeat_call(const struct trap *trap);
