// The option --push of `sps record`, and those that go with it.
#pragma once

#include "cli/command.h"
#include "session/push/pusher.h"
#include "session/session.h"

struct push_settings {
    /** NULL unless profiles are to be pushed. */
    const char *url;
    const char *service;
    struct text_vector tags;
    const char *credentials_path;
    size_t spool_bytes;
    uint64_t patience_ns;
    bool with_arguments;
};

/** A group whose settings are a struct push_settings. */
extern const struct option_spec push_options[];
/** Fails if an option was given that needs --push. */
MUST_CHECK struct error *push_settings_check(const struct push_settings *settings);

/** Start with a zeroed one. */
struct push {
    const struct push_settings *settings;
    struct credentials credentials;
    char *series;
    struct pusher *pusher;
};

/** Call it before the program is launched. */
MUST_CHECK struct error *push_open(struct push *push, const struct push_settings *settings,
                                   const struct session_options *target, uint64_t period_ns);
/** Sends what is left, and tells what became of it all; if `quiet`, only where some was dropped. */
void push_finish(struct push *push, bool quiet);
void push_deinit(struct push *push);
