// The live source that samples with perf_event_open(). Open it through live_open().
#pragma once

#include "perf/open/attr.h"
#include "source/live/request.h"

/** Where it fails, it leaves the targets to the request. */
MUST_CHECK struct error *sampler_open(const struct live_request *request,
                                      const struct event_list *events, struct kernel_offer offer,
                                      struct source **ret);
