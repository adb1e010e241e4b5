// The registers of a thread that ptrace has stopped.
#pragma once

#include <sys/user.h>

#include "source/machine.h"
#include "source/system/procfs.h"

struct registers {
    pid_t tid;
    struct user_regs_struct raw;
};

/** In the order of a sample's. */
struct sampled_registers {
    uint64_t values[__builtin_popcountll(SAMPLED_REGISTERS)];
};

/** Returns false if the thread was killed meanwhile. */
bool registers_read(struct registers *registers, pid_t tid);
/** Points `sample` at `storage`, which gets the registers. Returns the stack pointer. */
uint64_t registers_describe(const struct registers *registers, struct sampled_registers *storage,
                            struct sample_event *sample);

/**
 * The last resort for a thread in a call that we did not foresee. Returns whether it is leaving
 * one, and then takes back an EINTR. On AArch64 that can't be told.
 */
bool registers_rescue_call(struct registers *registers);
/** If the thread is returning EINTR from `call`, has it make that again, with `fourth_argument`. */
void registers_repeat_call(struct registers *registers, const struct blocked_call *call,
                           uint64_t fourth_argument);
