// Text for a terminal goes through the user's pager, as git's does.
#pragma once

#include "report/report.h"

/**
 * If the report is for a terminal, and the user has a pager, it sends the report there. Returns
 * whether it did.
 */
bool pager_start(struct report *report);
/** Waits until the user has left the pager, if there is one. */
MUST_CHECK struct error *pager_finish(struct report *report);

/** The option --no-pager, for the `bool` at `offset`. */
#define NO_PAGER_OPTION(offset)                                                                    \
    {                                                                                              \
        "no-pager", 0, NULL, "on a terminal, print without $SPS_PAGER, $PAGER or less",            \
            option_flag, offset                                                                    \
    }
