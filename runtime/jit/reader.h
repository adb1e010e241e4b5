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

/** When a file is looked at. */
struct jit_look {
    uint64_t time;
    /** The same moment on the clock of files. */
    uint64_t unix_ns;
    /** The recording is stored. Then `unix_ns` is its start, or 0, and `time` means nothing. */
    bool is_stored;
    /** Its writer is gone. */
    bool is_complete;
};

/**
 * Reads the whole entries that were added since the last call. One without a time of its own came
 * between that call and the file's last change. Meanwhile, code that it replaces is in doubt; at an
 * address that had none, it holds for all time.
 * Damage is returned once. What was sound stays usable, and later calls are harmless.
 */
MUST_CHECK struct error *jit_reader_refresh(struct jit_reader *reader, struct jit_look look);

/**
 * The code that was at `avma` at `time`, `jit_code_in_doubt` or NULL. It lives until the next
 * refresh or forget.
 */
const struct jit_code *jit_reader_find(const struct jit_reader *reader, uint64_t avma,
                                       uint64_t time);

/** Promises that no time before `time` will be asked about, so that replaced code can go. */
void jit_reader_forget(struct jit_reader *reader, uint64_t time);
