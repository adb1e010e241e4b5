// Fetches debug files from the servers in $DEBUGINFOD_URLS.
#pragma once

#include "module/debug_search.h"

struct debuginfod_watcher {
    /** On clock_now(). No transfer starts after it, and one under way ends within seconds. */
    uint64_t deadline;
    /** Called about once a second or more often; `total` is 0 while unknown. May be NULL. */
    void (*show_progress)(const char *name, uint64_t received, uint64_t total);
};

struct debuginfod;

/** Loads libdebuginfod only now: it brings in curl and TLS, which would slow every command. */
MUST_CHECK struct error *debuginfod_create(struct debuginfod_watcher watcher,
                                           struct debuginfod **ret);
void debuginfod_destroy(struct debuginfod *debuginfod);
DEFINE_GUARD(debuginfod)

/** Adds the debug file with this id to `search`, and the one that dwz split from it. */
MUST_CHECK struct error *debuginfod_fetch(struct debuginfod *debuginfod, const char *name,
                                          const struct build_id *id, struct debug_search *search);
