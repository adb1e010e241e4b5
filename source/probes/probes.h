// The source of `sps trace`: the probes that it preloads, and the memory that they write to.
#pragma once

#include "source/source.h"

/**
 * Changes this process's environment, so that the next child is traced. Without `uses_ticks`, each
 * probe reads CLOCK_MONOTONIC in place of the processor's own clock.
 */
MUST_CHECK struct error *probes_open(bool paused, bool uses_ticks, struct source **ret);
