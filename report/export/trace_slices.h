// The slices of trace events: one for each call of a trace, or for each that stays on the stack
// through a run of samples.
#pragma once

#include "report/export/slice_printer.h"

/** The slices go into the array that `json` has open. */
struct slice_writer *slice_writer_create(yajl_gen json, const struct selection *selection);
void slice_writer_destroy(struct slice_writer *writer);

/** None starts before `start`. Returns when the last one ends. */
uint64_t write_sampled_slices(struct slice_writer *writer, const struct selected_thread *thread,
                              uint64_t start);
/** For a trace: every call of every thread. */
void write_called_slices(struct slice_writer *writer, const struct export_job *job);
