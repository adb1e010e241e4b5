// A stored profile that is read in order to be added to. reader.c has the code.
#pragma once

#include "base/error.h"
#include "profile/file/format.h"

/** What it takes to add to a stored profile, and lose nothing that a later sps has put there. */
struct profile_original {
    unsigned version;
    /** All sound ones, as they are stored. */
    struct byte_vector chunks;
    size_t rows[TABLE_COUNT];
    /** No chunk was cut short or damaged. */
    bool is_whole;
};

/** Like profile_load(), but withdrawn notes stay, with no cause. `original` starts zeroed. */
MUST_CHECK struct error *profile_load_to_revise(const char *path, struct profile **ret,
                                                struct profile_original *original);
void profile_original_deinit(struct profile_original *original);
