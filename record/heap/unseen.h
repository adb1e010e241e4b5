// Notes on the programs whose heap can't be sampled.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/** The programs that have been looked at. A zeroed one is ready. */
struct unseen_heaps {
    struct map by_path;
};

void unseen_heaps_deinit(struct unseen_heaps *unseen);

/** Adds a note if the program's file shows why its heap can't be seen. Returns whether it does. */
bool unseen_heaps_check(struct unseen_heaps *unseen, struct profile *profile, const char *path);
/** For a program that has shown no such cause, and yet has never been heard from. */
void note_unjoined(struct profile *profile, const char *path);
