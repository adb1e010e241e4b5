// The helper behind SPS_PROFILE: one flight recorder for a program and its descendants, and a file
// for each process.
#pragma once

#include "session/helper/helper.h"
#include "session/outputs/flight.h"

struct descendants_options {
    const char *folder;
    struct keep keep;
    unsigned hz;
    bool wall;
};

/**
 * Returns when it is time to end. Takes over `refusal`: unless that is NULL, the program hears of
 * it, and runs unprofiled.
 */
void serve_descendants(struct helper *helper, const struct descendants_options *options,
                       struct error *refusal);
