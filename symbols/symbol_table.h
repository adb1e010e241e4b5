// The functions of one .symtab or .dynsym, by address.
#pragma once

#include "module/elf_file.h"
#include "symbols/dynamic.h"

/** Borrows its file. */
struct symbol_table;

/** Gives NULL, and no error, where the file has no .symtab. */
MUST_CHECK struct error *symbol_table_from_symtab(struct elf_file *file, struct symbol_table **ret);
struct symbol_table *symbol_table_from_dynsym(const struct elf_file *file,
                                              const struct dynamic_tables *dynamic);
void symbol_table_destroy(struct symbol_table *table);

/** The best name, as stored, of the innermost function whose size covers `svma`, or NULL. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t svma);

/**
 * Where that function starts, if it is local, so that another may have its name; else 0. Also 0 for
 * a part such as "f.cold", which counts as "f" but starts elsewhere.
 */
uint64_t symbol_table_local_start(const struct symbol_table *table, uint64_t svma);

/**
 * The name of the symbol without a size, as assembly has them, that `svma` surely belongs to, or
 * NULL. `start_svma` is as for symbolizer_lookup().
 */
const char *symbol_table_find_unsized(const struct symbol_table *table, uint64_t svma,
                                      uint64_t start_svma);
