// The live source that samples with perf_event_open(). Open it through live_open().
#pragma once

#include "perf/attr.h"
#include "perf/permissions.h"
#include "perf/targets.h"

/** A request that has been checked. */
struct live_request {
    const struct live_options *options;
    const struct counter *counter;
    const struct permissions *permissions;
    /** The source takes them over, and leaves them empty. */
    struct targets *targets;
};

MUST_CHECK struct error *sampler_open(const struct live_request *request, struct kernel_offer offer,
                                      struct source **ret);
