// The processes below some others, by their parents in /proc.
#pragma once

#include "base/vector.h"

/**
 * Appends the living descendants of `ancestors` that are not among those themselves. It leaves out
 * sps and its children, as in `sps record -p $$`.
 */
void descendants_list(const struct u32_vector *ancestors, struct u32_vector *ret);
