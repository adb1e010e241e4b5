// The three forms of a code object's line table: that of 3.9, of 3.10, and of all since.
#pragma once

#include "base/cursor.h"

/** The line of the instruction at `offset` bytes; 0 for one that the compiler gave none. */
uint32_t python_line_at(unsigned minor, struct span table, uint32_t first_line, int64_t offset);
