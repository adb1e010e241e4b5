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

/** Zeroed where there is none. */
struct symbol {
    /** As stored. */
    const char *name;
    struct elf_symbol fields;
    const struct symbol_table *table;
    uint32_t index;
};

struct symbols {
    VECTOR_FIELDS(struct symbol);
};

/** The innermost function whose size covers `svma`, by the best of its names. */
struct symbol symbol_table_find(const struct symbol_table *table, uint64_t svma);

/**
 * The symbol without a size, as assembly has them, that `svma` surely belongs to. `start_svma` is
 * as for symbolizer_lookup().
 */
struct symbol symbol_table_find_unsized(const struct symbol_table *table, uint64_t svma,
                                        uint64_t start_svma);

/** Appends the other symbols that start where it does. */
void symbol_list_aliases(struct symbol symbol, struct symbols *ret);
/** Whether only programs linked long ago use the name, as with cfree beside free. */
bool symbol_is_old_version(struct symbol symbol);
/** For a local symbol: the number of its unit, from 1, and the name of that one's file; else 0. */
uint32_t symbol_unit(struct symbol symbol, const char **file_ret);

/** The function of that name. It goes through the whole table. */
struct symbol symbol_table_find_named(const struct symbol_table *table, const char *name);

/** The variable that covers `svma`. It goes through the whole table. */
struct symbol symbol_table_find_variable(const struct symbol_table *table, uint64_t svma);
