// The text of /proc/PID/maps.
#pragma once

#include "source/event.h"

/** What the kernel appends to the path of a file that has lost it, there and elsewhere. */
#define DELETED_SUFFIX " (deleted)"

/**
 * Takes the next mapping, or the next executable one, from `*text`, which may be NULL and is cut
 * up. Returns false at the end.
 */
bool maps_next(char **text, bool only_code, struct mapping_event *ret);
