// The option --push of `sps record`, and those that go with it.
#pragma once

#include "cli/command.h"
#include "session/outputs/push.h"

/** A group whose settings are a struct push_settings. */
extern const struct option_spec push_options[];
/** Fails if an option was given that needs --push. */
MUST_CHECK struct error *push_settings_check(const struct push_settings *settings);
