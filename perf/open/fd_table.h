// An extra table of descriptors, and the thread that owns it. The limit on open files holds for
// each table, and an attach can take many times as many events as that.
#pragma once

#include "base/vector.h"

struct fd_table;

/** It starts with the standard streams and `shared`. Returns 0 or an errno. */
MUST_CHECK int fd_table_create(const struct u32_vector *shared, struct fd_table **ret);
/** Closes what is left in it. */
void fd_table_destroy(struct fd_table *table);

/** Calls `work` on the table's thread, and waits; NULL is our own table. One at a time. */
void fd_table_call(struct fd_table *table, void (*work)(void *argument), void *argument);
