// The samples of `perf record --off-cpu`, whose weights are the nanoseconds that a thread was
// blocked. perf sums them by thread and stack, and writes the sums last, with times that it makes
// up. Since 6.16, a long wait has a sample of its own, and all that counts is in the raw bytes.
#pragma once

#include "perf/read/decode.h"

#define OFF_CPU_NAME "offcpu-time"

/** Makes a plain sample of a decoded one; a sum gets the time 0. Returns false if it is damaged. */
bool off_cpu_decode(struct decoded *decoded);

/** What is known of the threads so far. Zeroed, it is empty. */
struct off_cpu_threads {
    struct map pid_by_tid;
};

/** Takes each event in its turn, and may correct it. Returns whether to hand it on. */
bool off_cpu_pass(struct off_cpu_threads *threads, struct event *event);
void off_cpu_threads_deinit(struct off_cpu_threads *threads);
