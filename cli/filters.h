// The options that say which samples to show and how to name them, for every view.
#pragma once

#include "cli/command.h"
#include "profile/query/query.h"

struct filter_settings {
    struct filter filter;
    struct name_style style;
    /** Negative unless --min was given. */
    double least_share;
};

#define FILTER_SETTINGS_INIT                                                                       \
    {                                                                                              \
        .least_share = -1                                                                          \
    }

/** A group whose settings are a struct filter_settings. */
extern const struct option_spec filter_options[];
/** Likewise. It is apart because to `sps-top`, --pid names the target. */
extern const struct option_spec pid_filter_options[];

static inline double least_share_or(const struct filter_settings *settings, double fallback)
{
    return settings->least_share < 0 ? fallback : settings->least_share;
}
