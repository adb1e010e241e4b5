// Turns the kernel's refusal of a target into its cause and the next step.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "source/system/permissions.h"

/** For the errno of following `tid`, where the source itself is allowed. */
MUST_CHECK struct error *refusal_of_target(pid_t tid, int number);
/** For the errno of PTRACE_SEIZE. */
MUST_CHECK struct error *refusal_of_ptrace(const struct permissions *permissions, pid_t tid,
                                           int number);
