// ./dev puts this before each file that clang-tidy checks. The analyzer looks at one file at a
// time, so it can't see that these functions never return NULL, and takes a failure for a success.
#pragma once

#include "base/error.h"

static inline struct error *never_null(struct error *error)
{
    if (!error)
        abort();
    return error;
}

#define error_create(...) never_null(error_create(__VA_ARGS__))
#define error_os(...) never_null(error_os(__VA_ARGS__))
#define error_advise(...) never_null(error_advise(__VA_ARGS__))
#define error_prefix(...) never_null(error_prefix(__VA_ARGS__))
