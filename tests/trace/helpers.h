// What the tests of `sps trace` share. They trace `./app` into sps.data.
#pragma once

#include "tests/support/outputs.h"

#define INSTRUMENT "-finstrument-functions -D_GNU_SOURCE -pthread"

/** Builds traced.c as `app`. `compiler` has its flags with it. */
void build_app(const char *compiler);

/** `sps report --calls --folded ARGUMENTS`, sorted. */
const char *counted_calls(const char *arguments);
/** A number under "trace" in `sps info --json`. */
double trace_fact(yajl_val info, const char *name);

/** sps and its program, in the scene `lines`. */
struct line_trace {
    struct job *job;
    pid_t program;
    int input;
};

/** Returns once the program has made the calls for the line "1". */
struct line_trace start_line_trace(const char *options);
/** Has the program call leaf() `count` times, and waits until it says "`word` `count`". */
void send_line(const struct line_trace *trace, int count, const char *word);
/** Ends the program's input, and waits for sps. */
const struct job *end_line_trace(const struct line_trace *trace);

/** As in /proc/PID/stat. */
char process_state(pid_t pid);
