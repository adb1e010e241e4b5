// The files in which one process names its code: a jitdump, a perf map, and those of the processes
// that it was forked from.
#pragma once

#include "runtime/jit/reader.h"
#include "runtime/runtime.h"

/** They outlive their process for as long as a forked child needs them. */
struct jit_files;

/** `start_unix_ns` is 0 for a process that was running already. */
struct jit_files *jit_files_create(struct runtime_host *host, uint32_t pid, uint64_t start_unix_ns);
/** Accepts NULL. */
void jit_files_release(struct jit_files *files);
/** The child has the code that its parent had at `time`. */
void jit_files_inherit(struct jit_files *child, struct jit_files *parent, uint64_t time);
/** The process will write no more. */
void jit_files_end(struct jit_files *files);

// Here `tid` is a thread of the process, and `time` that of the event in hand.

void jit_files_open_dump(struct jit_files *files, pid_t tid, const char *path);
/** Reads what is new. It looks for a perf map now and then, or at once if it `must_search`. */
void jit_files_refresh(struct jit_files *files, pid_t tid, uint64_t time, bool must_search);
/** As jit_reader_find(). */
const struct jit_code *jit_files_find(const struct jit_files *files, uint64_t avma, uint64_t time);
