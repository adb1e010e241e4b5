// The sampled blocks that are live, and the rows for their beginnings and ends.
#pragma once

#include "record/threads/thread_table.h"

struct heap_ledger;

/** Borrows both. */
struct heap_ledger *heap_ledger_create(struct stacker *stacker, struct thread_table *threads);
void heap_ledger_destroy(struct heap_ledger *ledger);

/** Call it with every event, after the table of threads has had it. */
void heap_ledger_on_event(struct heap_ledger *ledger, const struct event *event, bool is_paused);
/** At an exec that is told late: the new program's file `maps`, or NULL. The caller frees it. */
char *heap_ledger_take_early_maps(struct heap_ledger *ledger, uint32_t pid);
void heap_ledger_end_batch(struct heap_ledger *ledger, uint64_t time);
/** The recording has ended. What is live stays so. */
void heap_ledger_finish(struct heap_ledger *ledger, uint64_t time);
void heap_ledger_copy_rows(struct heap_ledger *ledger, struct copier *copier);
