// Names a module's functions from all of its symbol tables, without DWARF.
#pragma once

#include "symbols/module_symbols.h"

struct function_names;

/** Borrows `module`. */
struct function_names *function_names_create(struct module *module);
void function_names_destroy(struct function_names *names);

/**
 * The demangled name or NULL, until the next call. The addresses are symbolizer_lookup()'s. The
 * symbol is none for a name that is made up, such as that of a stub.
 */
const char *function_names_find(struct function_names *names, uint64_t svma, uint64_t start_svma,
                                struct symbol *symbol_ret);

/** Whether `svma` has no name only because the module's symbols were removed. */
bool function_names_were_stripped(const struct function_names *names, uint64_t svma);
