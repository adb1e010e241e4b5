#include "symbols/symbolizer.h"

#include "base/alloc.h"
#include "symbols/demangle.h"
#include "symbols/symbol_table.h"

struct symbolizer {
    struct module *module;
    bool loaded;
    struct symbol_table *tables[2];
    char *name;
    struct error *problem;
};

struct symbolizer *symbolizer_create(struct module *module, bool use_dwarf)
{
    (void)use_dwarf;
    struct symbolizer *symbolizer = xcalloc(1, sizeof *symbolizer);
    symbolizer->module = module;
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(symbolizer->tables); i++)
        symbol_table_destroy(symbolizer->tables[i]);
    error_destroy(symbolizer->problem);
    free(symbolizer->name);
    free(symbolizer);
}

static void load_tables(struct symbolizer *symbolizer)
{
    struct elf_file *file = symbolizer->module->file;
    struct elf_file *full =
        file && elf_file_section(file, ".symtab") ? file : module_debug_file(symbolizer->module);
    if (full)
        symbolizer->problem = symbol_table_from_symtab(full, &symbolizer->tables[0]);
    if (file && !symbolizer->tables[0]) {
        struct dynamic_tables dynamic = dynamic_tables_find(file);
        symbolizer->tables[1] = symbol_table_from_dynsym(file, &dynamic);
    }
    symbolizer->loaded = true;
}

void symbolizer_lookup(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                       struct source_places *ret)
{
    if (!symbolizer->loaded)
        load_tables(symbolizer);
    ret->count = 0;
    struct symbol_table *table = symbolizer->tables[!symbolizer->tables[0]];
    const char *name = table ? symbol_table_find(table, svma) : NULL;
    if (table && !name)
        name = symbol_table_find_unsized(table, svma, start_svma);
    if (!name)
        return;
    free(symbolizer->name);
    symbolizer->name = demangle(name);
    vector_push(ret, (struct source_place){ .function = symbolizer->name });
}

struct error *symbolizer_take_problem(struct symbolizer *symbolizer)
{
    return TAKE(symbolizer->problem);
}
