// What a live source is opened with.
#pragma once

#include "base/units.h"
#include "source/live/targets.h"
#include "source/machine.h"
#include "source/system/permissions.h"

struct live_request {
    const struct live_options *options;
    /** As in `struct source`. */
    const char *event_name;
    const char *unit;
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
        .event_name = request->event_name,
        .unit = request->unit,
        .hz = request->options->hz,
        .machine = HOST_MACHINE,
        .is_live = true,
    };
}
