// Turns folded stacks into a profile that has counts and no times.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "profile/profile.h"

/** What the first name of each line is. */
enum first_name {
    FIRST_NAME_UNKNOWN,
    FIRST_NAME_THREAD,
    FIRST_NAME_FUNCTION,
};

struct folded_import;

/** Borrows `profile`, which is new. */
struct folded_import *folded_import_create(struct profile *profile, enum first_name first_name);
void folded_import_destroy(struct folded_import *import);

/** Takes the next part of the file, which may end anywhere. */
MUST_CHECK struct error *folded_import_add(struct folded_import *import, struct span bytes);
/** Gives the profile its threads, samples and facts. */
MUST_CHECK struct error *folded_import_finish(struct folded_import *import);
