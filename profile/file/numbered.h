// The files NAME.1, NAME.2 and so on in a folder.
#pragma once

/** The highest N among the files NAME.N and NAME.N.ANYTHING, or 0. */
unsigned numbered_last(int folder, const char *name);

/**
 * Renames `from` to NAME.N and `ending`, for the first N from `*number` on that is free, and sets
 * that. Returns 0 or an errno.
 */
int numbered_move(int folder, const char *from, const char *name, const char *ending,
                  unsigned *number);
