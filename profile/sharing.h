// What is left out of every export and push, since those are made to be passed on.
#pragma once

#include "profile/profile.h"

/**
 * Takes out the host and the kernel's addresses. Unless `with_arguments`, it also takes out each
 * argument of the command that named no file, and all those of processes.
 * Their strings stay in the table with nothing that refers to them, so don't save the profile.
 */
void profile_prepare_to_share(struct profile *profile, bool with_arguments);
