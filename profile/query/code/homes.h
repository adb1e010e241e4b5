// The source file that each function is at home in.
#pragma once

#include "profile/profile.h"

/** The file that most of a function's places are in, and its first line seen there. */
struct function_home {
    string_id file;
    uint32_t line;
};

/** By function id. The caller frees it. */
struct function_home *find_function_homes(const struct profile *profile);
