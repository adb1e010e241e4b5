// The options that say which samples to show and how to name them, for every view.
#pragma once

#include "cli/command.h"
#include "cli/moments.h"
#include "profile/query/code/listing.h"
#include "symbols/disassemble.h"

struct filter_settings {
    struct filter filter;
    /** They become the filter's `time` once there is a profile. */
    struct moments moments;
    struct name_style style;
    /** Negative unless --min was given. */
    double least_share;
    struct code_access code;
};

#define FILTER_SETTINGS_INIT                                                                       \
    {                                                                                              \
        .least_share = -1, .code.disassemble = disassemble                                         \
    }

void filter_settings_deinit(struct filter_settings *settings);

/** For a `struct filter`. */
option_setter option_focus, option_ignore;

// Groups whose settings are a struct filter_settings.
extern const struct option_spec filter_options[];
/** Filters that `sps-top` lacks: there, --pid and --wall say what to sample. */
extern const struct option_spec stored_filter_options[];
extern const struct option_spec source_options[];

/** All filters, for a command on stored profiles that has its filter_settings at `offset`. */
// clang-format off
#define FILTER_GROUPS(offset) \
    { "Filters", stored_filter_options, offset }, { NULL, filter_options, offset }
// clang-format on

static inline double least_share_or(const struct filter_settings *settings, double fallback)
{
    return settings->least_share < 0 ? fallback : settings->least_share;
}
