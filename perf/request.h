// What live_open() passes on to the source that it has chosen.
#pragma once

#include "perf/open/counter.h"
#include "perf/permissions/permissions.h"
#include "source/machine.h"
#include "source/targets.h"

struct live_request {
    const struct live_options *options;
    const struct counter *counter;
    const struct permissions *permissions;
    /** The source takes them over, and leaves them empty. */
    struct targets *targets;
};

/** What all live sources say about themselves. */
static inline struct source live_request_describe(const struct live_request *request,
                                                  const struct source_ops *ops, const char *name)
{
    return (struct source){
        .ops = ops,
        .name = name,
        .event_name = request->counter->name,
        .unit = request->counter->unit,
        .hz = request->options->hz,
        .machine = HOST_MACHINE,
        .is_live = true,
    };
}
