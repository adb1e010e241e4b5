// The names of functions and types, spelled as demangle() spells those of symbols.
#pragma once

#include "symbols/dwarf/entry.h"

/** The name of a function or an inlined call, or NULL. It lives in a unit's cache. */
const char *function_name(struct entry function);
