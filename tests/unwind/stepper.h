// Runs a program one instruction at a time, and keeps its true call stack by watching its
// calls, returns and signals. It uses no unwind information.
//
// Now and then it sends SIGURG, so that a handler interrupts all sorts of code. The program runs
// unwatched from a trap to the next, which must be in the same call.
#pragma once

#include <sys/types.h>

#include "base/cursor.h"
#include "base/vector.h"
#include "tests/unwind/stepper_machine.h"

enum caller_kind {
    CALLER_CALLED,
    CALLER_INTERRUPTED, // by a signal
    CALLER_TRAMPOLINE,  // where a signal handler returns to
};

struct caller {
    enum caller_kind kind;
    /** Where it goes on. */
    uint64_t avma;
    /** The stack pointer right after its call. */
    uint64_t slot;
};

struct stepper {
    pid_t pid;
    struct user_regs_struct registers;
    /** The outermost comes first. */
    VECTOR(struct caller) callers;
    uint64_t steps;
    uint64_t signals;
    /** The last instruction was a system call. */
    bool called_kernel;

    // Private.
    int memory_fd;
    int pending_signal;
    bool in_handler;
};

/** Stops at the very first instruction, or past the loader. It ends with the SCRATCH_TEST. */
struct stepper *stepper_start(const char *program, bool skip_loader);
/** Returns false once the program has exited, which it must do with status 0. */
bool stepper_step(struct stepper *stepper);
/** As much of `size` bytes as is mapped. */
struct span stepper_read(const struct stepper *stepper, uint64_t avma, void *buffer, size_t size);
