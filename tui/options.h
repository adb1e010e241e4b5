// What the screens show.
#pragma once

#include "profile/live/history.h"
#include "profile/query/code/listing.h"

struct tui_options {
    struct profile *profile;
    /** The screens change it. */
    struct filter *filter;
    struct name_style style;
    /** Lighter rows are left out. */
    double least_share;
    const struct code_access *code;
    /** NULL for a stored profile. */
    struct history *history;
    /** For a live profile: how far back "recent" reaches. */
    uint64_t recent_ns;
};
