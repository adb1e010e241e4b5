// The processes that the ptrace source follows. None is traced for longer than a sample takes, so
// all that is known about them comes from looking at /proc between ticks.
#pragma once

#include "source/live/targets.h"
#include "source/ptrace/births.h"
#include "source/ptrace/descent.h"
#include "source/ptrace/tracee.h"

struct tracees {
    struct tracing tracing;

    // Private.
    VECTOR(struct traced_process *) processes;
    struct map by_pid;
    size_t next_idle;
    struct births births;
    struct descent descent;
    /** The most CPU time that processes can have used while we didn't see them. */
    uint64_t unseen_allowance_ns;
};

/** Set the first three fields of `tracing`, and zero the rest. */
void tracees_init(struct tracees *tracees, struct targets *targets, bool awaits_exec);
void tracees_deinit(struct tracees *tracees);

/** Takes in `catches` and what /proc shows now. */
void tracees_look(struct tracees *tracees, struct catch *const *catches, size_t count);
/** Call it right after a look. */
void tracees_line_up(const struct tracees *tracees, struct lineup *lineup);
void tracees_set_sampling(struct tracees *tracees, bool on);
/** As `adopt` in source.h. Call it right after a look. */
int tracees_adopt(struct tracees *tracees, pid_t pid, bool is_newborn);

bool tracees_has_process(const struct tracees *tracees, pid_t pid);
bool tracees_have_ended(const struct tracees *tracees);
/** They are many or none, and all are idle: look less often. */
bool tracees_are_dormant(const struct tracees *tracees);
