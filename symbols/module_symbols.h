// All of a module's symbol tables. They are read once, and then any thread may use them.
#pragma once

#include "module/module.h"
#include "symbols/common/problems.h"
#include "symbols/symbol_table.h"

struct module_symbols {
    /** NULL where the module lacks it. */
    struct elf_file *file;
    struct dynamic_tables dynamic;
    /** A .symtab; or .dynsym, after the .symtab of `embedded`, which has only the rest. */
    VECTOR(struct symbol_table *) tables;
    bool has_symtab;
    struct elf_file *embedded;
    /** It was made by a linker that can fold equal functions. */
    bool linker_folds;
    bool is_by_ghc;
    /** For the symbolizer to take. */
    struct problems problems;
};

/** They live as long as the module. */
struct module_symbols *module_symbols(struct module *module);

/** The function at `svma`. `start_svma` is as for symbolizer_lookup(). */
struct symbol module_symbols_find(const struct module_symbols *symbols, uint64_t svma,
                                  uint64_t start_svma);
