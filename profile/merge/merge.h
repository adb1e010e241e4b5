// Reads several files as one profile.
#pragma once

#include "base/text.h"
#include "profile/file/reader.h"

/**
 * Each file goes where its clock time puts it. The periods and dumps of one recording join up, and
 * what two of them share counts once. Separate recordings of one command become runs. Otherwise it
 * is like profile_load(), and for a single path the same.
 */
MUST_CHECK struct error *profile_load_all(const struct text_vector *paths, struct profile **ret);
