// Turns a profile's notes into warnings. Many notes of one kind become one.
#pragma once

#include "profile/query/sample_counts.h"
#include "profile/query/warnings.h"

void warn_of_notes(struct warnings *warnings, const struct profile *profile,
                   const struct sample_counts *counts);
