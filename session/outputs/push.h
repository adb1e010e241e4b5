// The output that sends each period of a rotation to a Pyroscope server.
#pragma once

#include "base/text.h"
#include "session/output.h"

/** As the user gave them: 0 and NULL stand for the defaults. */
struct push_settings {
    const char *url;
    const char *service;
    struct text_vector tags;
    const char *credentials_path;
    size_t spool_bytes;
    uint64_t patience_ns;
    bool with_arguments;
};

/**
 * Borrows `settings`. As it closes, it sends what is left and tells what became of it all; if
 * `quiet`, only where some was dropped.
 */
MUST_CHECK struct error *push_output_create(const struct push_settings *settings, bool quiet,
                                            const struct session_options *target,
                                            uint64_t period_ns, struct session_output **ret);
