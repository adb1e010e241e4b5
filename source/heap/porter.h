// The thread that answers the doorbell of the heap's hooks, whatever the main thread is busy with.
// It shows writers that sps is neither stopped nor dead, wakes the reader when room gets short, and
// reads the interpreters of threads that stand still for that.
#pragma once

#include "libsps/heap/memory.h"
#include "source/live/reach.h"

struct porter;

/** Borrows `memory`. */
MUST_CHECK struct error *porter_create(struct heap_memory *memory, struct porter **ret);
void porter_destroy(struct porter *porter);

/** Without one, it reads no interpreter. */
void porter_lend_reach(struct porter *porter, struct stack_reach *reach);

/** Readable from when the reader should hurry, until porter_acknowledge(). */
int porter_fd(const struct porter *porter);
void porter_acknowledge(struct porter *porter);

/** The pieces for the sample in that record, if any. The caller frees them. */
struct byte_vector porter_take_findings(struct porter *porter, uint32_t record);
