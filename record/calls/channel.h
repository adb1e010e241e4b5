// Sets up what a traced program needs: the shared memory, and the environment that leads it there.
#pragma once

#include "base/error.h"
#include "libsps/probes/memory.h"

struct trace_channel {
    /** NULL until it is open. */
    struct trace_memory *memory;
    int memory_fd;
    int probes_fd;
};

/** Changes this process's environment, for the next child to inherit. */
MUST_CHECK struct error *trace_channel_open(struct trace_channel *channel, bool uses_ticks);
/** Lets every thread go on without sps. */
void trace_channel_shut(struct trace_channel *channel);
void trace_channel_deinit(struct trace_channel *channel);

/** Why `program` can't have had any call traced, as far as its file tells; else NULL. */
MUST_CHECK struct error *explain_untraceable(const char *program);
