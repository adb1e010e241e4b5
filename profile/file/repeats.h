// A long recording forgets rows that it has stored, and stores them again if it needs them again.
#pragma once

#include "profile/profile.h"

/** Makes all references to equal strings, and to equal functions, refer to one of them. */
void profile_merge_repeats(struct profile *profile);

/** After that: adds up the notes that have become equal. They get new ids. */
void profile_merge_notes(struct profile *profile);

/** The first row given with `seen` that equals this one, which may be this one itself. */
module_id first_equal_module(const struct profile *profile, struct id_index *seen, module_id id);
