// How the benchmark's programs handle errors.
#pragma once

#include <stdio.h>

#include "base/error.h"

static inline void or_die(const struct error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}
