// What stepper.h does, for an AArch64 program on any host: it runs ./app under qemu-user, one
// instruction at a time, and keeps its true call stack by watching calls, returns and signals.
#pragma once

#include <stdio.h>

#include "base/vector.h"
#include "unwind/arch.h"

struct emulated_caller {
    /** Where it goes on. */
    uint64_t avma;
    /** Else a signal has interrupted it, or it is the trampoline that a handler returns to. */
    bool has_called;
};

struct emulator {
    struct unwind_registers registers;
    /** The outermost comes first. */
    VECTOR(struct emulated_caller) callers;
    /** The last instruction was a system call. */
    bool called_kernel;
    bool in_handler;
    /** Where handlers return to; 0 until one has run. */
    uint64_t trampoline;

    // Private.
    FILE *stub;
    int memory_fd;
};

/** Stops at the very first instruction. It ends with the SCRATCH_TEST. */
struct emulator *emulator_start(void);
/** Returns false once the program has exited, which it must do with status 0. */
bool emulator_step(struct emulator *emulator);
/** At a function's first instruction: runs it at full speed, until it has returned. */
void emulator_finish_call(struct emulator *emulator);
/** Delivers SIGURG, and stops at the first instruction of its `handler`. */
void emulator_interrupt(struct emulator *emulator, uint64_t handler);
/** As much of `size` bytes as is mapped. */
struct span emulator_read(const struct emulator *emulator, uint64_t avma, void *buffer,
                          size_t size);
