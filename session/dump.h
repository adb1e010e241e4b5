// Takes a dump of a running process and its descendants.
#pragma once

#include <sys/types.h>

#include "profile/dump.h"

struct dump_options {
    pid_t pid;
    bool with_descendants;
};

/** It fails only if there is nothing to show. Call dump_deinit() in either case. */
MUST_CHECK struct error *dump_take(const struct dump_options *options, struct dump *ret);
