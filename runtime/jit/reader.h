// Follows the file in which a running JIT describes its code. One thread at a time may use it.
//
// Times are CLOCK_MONOTONIC nanoseconds.
#pragma once

#include "base/error.h"
#include "runtime/code.h"

enum jit_format {
    JIT_PERF_MAP, // /tmp/perf-PID.map
    JIT_DUMP,     // jit-PID.dump
};

struct jit_reader;

/** Takes over `fd`, and reads nothing yet. `path` is for messages. */
struct jit_reader *jit_reader_create(enum jit_format format, int fd, const char *path);
void jit_reader_destroy(struct jit_reader *reader);
DEFINE_GUARD(jit_reader)

/**
 * Reads the whole entries that were added since the last call. Entries without a time of their own
 * replace older code from `now` on; at an address that had none, they hold for all time.
 * Damage is returned once. What was sound stays usable, and later calls are harmless.
 */
MUST_CHECK struct error *jit_reader_refresh(struct jit_reader *reader, uint64_t now);

/** The code that was at `avma` at `time`, or NULL. It lives until the next refresh or forget. */
const struct jit_code *jit_reader_find(const struct jit_reader *reader, uint64_t avma,
                                       uint64_t time);

/** Promises that no time before `time` will be asked about, so that replaced code can go. */
void jit_reader_forget(struct jit_reader *reader, uint64_t time);
