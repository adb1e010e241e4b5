// The names of functions and types, spelled as demangle() spells those of symbols.
#pragma once

#include "symbols/dwarf/entry.h"

/** The name of a function or an inlined call, or NULL. It lives in a unit's cache. */
const char *function_name(struct entry function);
/** The entry that has its DW_AT_decl_file. None if it is external, and so alone with its name. */
struct entry local_declaration(struct entry function);
