// The names of functions and types, spelled as demangle() spells those of symbols.
#pragma once

#include "base/function_kind.h"
#include "symbols/dwarf/entry.h"

/** The name of a function or an inlined call, or NULL. It lives in a unit's cache. */
const char *function_name(struct entry function);

/** Its name for the linker, as stored; or NULL. */
const char *function_linkage_name(struct entry function);

/** What a function's entries say of its declaration. */
struct declaration {
    /** The entry that has its DW_AT_decl_file, or none. */
    struct entry with_file;
    uint32_t line;
    /** Global, local or unknown. */
    enum function_kind kind;
    /** Of a closure in Rust, from 1. */
    uint32_t number;
};

struct declaration function_declaration(struct entry function);
