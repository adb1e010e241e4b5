// Several sources as one stream of events. The first follows threads and mappings, and the others
// add samples of their own to those, each in a measure of its own, or tell of the heap.
#pragma once

#include "source/source.h"

#define for_each_source(source, first)                                                             \
    for (struct source *source = (first); source; source = source->next)

/** `number` is the source's place in the list, where the first has 0. */
typedef void further_handler(unsigned number, const struct event *event, void *context);

/** As `read` of each. An event of another source comes at its place in time among the first's. */
MUST_CHECK struct error *sources_read(struct source *first, event_handler *handle,
                                      further_handler *handle_further, void *context);

bool sources_have_ended(struct source *first);
/** The time up to which each has handed over all of its events. */
uint64_t sources_read_until(struct source *first);
