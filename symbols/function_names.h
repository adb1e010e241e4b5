// Names a module's functions from all of its symbol tables, without DWARF.
#pragma once

#include "module/module.h"
#include "symbols/common/problems.h"

struct function_names;

/** Borrows `module`. */
struct function_names *function_names_create(struct module *module, struct problems *problems);
void function_names_destroy(struct function_names *names);

/** The demangled name or NULL, until the next call. The addresses are symbolizer_lookup()'s. */
const char *function_names_find(struct function_names *names, uint64_t svma, uint64_t start_svma);
/** As symbol_table_local_start(). */
uint64_t function_names_local_start(const struct function_names *names, uint64_t svma);

/** Whether `svma` has no name only because the module's symbols were removed. */
bool function_names_were_stripped(const struct function_names *names, uint64_t svma);
