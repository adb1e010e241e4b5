// What is left out of every export and push, since those are made to be passed on.
#pragma once

#include "profile/profile.h"

/**
 * Takes out the kernel's addresses and, unless `with_arguments`, each argument that named no file.
 * Their strings stay in the table with nothing that refers to them, so don't save the profile.
 */
void profile_prepare_to_share(struct profile *profile, bool with_arguments);
