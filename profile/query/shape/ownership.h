// Tells a program's own code from that of the system, of runtimes, of standard libraries and of
// packaged dependencies.
#pragma once

#include "profile/profile.h"

/**
 * By function id, as `names` is, which have no return types. Waits and missing callers count as
 * the program's own; the kernel does not. The caller frees it.
 */
bool *find_own_functions(const struct profile *profile, const char *const *names);
