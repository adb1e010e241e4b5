// A thread with a table of descriptors of its own. The limit on open files holds for each table,
// and an attach can take many times as many events as that.
#pragma once

#include "base/vector.h"

struct annex;

/** Its table starts with the standard streams and `shared`. Returns 0 or an errno. */
MUST_CHECK int annex_create(const struct u32_vector *shared, struct annex **ret);
/** Closes what is left in its table. */
void annex_destroy(struct annex *annex);

/** Calls `work` on the annex's thread, or here if `annex` is NULL, and waits. One at a time. */
void annex_call(struct annex *annex, void (*work)(void *argument), void *argument);
