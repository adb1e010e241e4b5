// Who sps is to a server. None of it comes from the command line, or goes into a message.
#pragma once

#include "base/error.h"

/** What is not given is NULL. Start with a zeroed one. */
struct credentials {
    char *user;
    char *password;
    char *token;
    char *tenant;
};

/**
 * Takes the variables SPS_PUSH_* out of the environment, so that a launched program doesn't get
 * them. Then reads lines of NAME=VALUE with the same names from `path`, unless that is NULL.
 */
MUST_CHECK struct error *credentials_load(struct credentials *credentials, const char *path);
void credentials_deinit(struct credentials *credentials);
