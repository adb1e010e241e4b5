#include "symbols/module_symbols.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"
#include "module/debug_files.h"

/** `file` may be NULL. Returns whether it has a sound .symtab. */
static bool add_symtab(struct module_symbols *symbols, struct elf_file *file)
{
    struct symbol_table *table = NULL;
    if (file)
        problems_add_damage(&symbols->problems, symbol_table_from_symtab(file, &table));
    if (table)
        vector_push(&symbols->tables, table);
    return table;
}

/** Compilers and linkers sign their work, but for GNU ld. `file` may be NULL. */
static void read_signatures(struct module_symbols *symbols, const struct elf_file *file)
{
    if (!file)
        return;
    const struct elf_section *section = elf_file_section(file, ".comment");
    struct cursor comments = cursor_over(section ? section->stored : (struct span){ 0 });
    while (cursor_left(&comments)) {
        const char *comment = cursor_string(&comments);
        symbols->linker_folds |= starts_with(comment, "Linker: ") || starts_with(comment, "mold ");
        symbols->is_by_ghc |= starts_with(comment, "GHC ");
    }
    symbols->linker_folds |= elf_file_section(file, ".note.gnu.gold-version") != NULL;
}

static void read_tables(struct module_symbols *symbols, struct module *module)
{
    struct elf_file *file = symbols->file = module->file;
    struct elf_file *debug_file = module_debug_file(module);
    read_signatures(symbols, file);
    read_signatures(symbols, debug_file);
    // Some distributions leave a part of .symtab in the binary, so the debug file goes first.
    symbols->has_symtab = add_symtab(symbols, debug_file) || add_symtab(symbols, file);
    if (!file)
        return;
    symbols->dynamic = dynamic_tables_find(file);
    if (symbols->has_symtab)
        return;
    problems_add_damage(&symbols->problems, debug_file_open_embedded(file, &symbols->embedded));
    add_symtab(symbols, symbols->embedded);
    vector_push(&symbols->tables, symbol_table_from_dynsym(file, &symbols->dynamic));
}

static void destroy(struct module_symbols *symbols)
{
    vector_for_each (table, &symbols->tables)
        symbol_table_destroy(*table);
    vector_deinit(&symbols->tables);
    elf_file_destroy(symbols->embedded);
    problems_deinit(&symbols->problems);
    free(symbols);
}

struct module_symbols *module_symbols(struct module *module)
{
    LOCK_SCOPE(&module->symbols_lock);
    if (!module->symbols) {
        module->symbols = xcalloc(1, sizeof *module->symbols);
        module->destroy_symbols = destroy;
        read_tables(module->symbols, module);
    }
    return module->symbols;
}

struct symbol module_symbols_find(const struct module_symbols *symbols, uint64_t svma,
                                  uint64_t start_svma)
{
    struct symbol symbol = { 0 };
    for (size_t i = 0; i < symbols->tables.count && !symbol.name; i++)
        symbol = symbol_table_find(symbols->tables.items[i], svma);
    for (size_t i = 0; i < symbols->tables.count && !symbol.name; i++)
        symbol = symbol_table_find_unsized(symbols->tables.items[i], svma, start_svma);
    return symbol;
}
