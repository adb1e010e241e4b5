// Nothing is sorted. Two passes deal the symbols into buckets by address, and a lookup reads the
// few members of a bucket. Only the symbols that it finds are touched in the file again.
#include "symbols/symbol_table.h"

#include "base/alloc.h"

#define SYMBOLS_PER_BUCKET 4

struct bucket {
    /** In `members`. The next bucket's `first` ends it. */
    uint32_t first;
    /** The highest end, from the start of the code, of the symbols here and in lower buckets. */
    uint32_t reach;
};

struct member {
    uint32_t index;
    /** From the start of the code. */
    uint32_t start;
    uint32_t size;
};

struct symbol_table {
    const struct elf_file *file;
    struct span symbols;
    struct span strings;
    struct span versions;
    /** Local functions are listed too, so nothing hides between one symbol and the next. */
    bool lists_locals;
    /** The symbols of type STT_FILE. Each is followed by the local ones of its unit. */
    VECTOR(struct unit_symbol { uint32_t index; }) units;

    struct address_range code;
    unsigned bucket_shift;
    struct bucket *buckets;
    struct member *members;
};

static struct elf_symbol symbol_at(const struct symbol_table *table, size_t index)
{
    return elf_symbol_at(table->symbols, table->file->address_size, index);
}

static struct address_range code_range(const struct elf_file *file)
{
    struct address_range code = { UINT64_MAX, 0 };
    vector_for_each (segment, &file->segments)
        if (segment->type == PT_LOAD && segment->flags & PF_X) {
            code.start = MIN(code.start, segment->svma);
            code.end = MAX(code.end, segment->svma + segment->memory_size);
        }
    if (code.start >= code.end)
        return (struct address_range){ 0 };
    code.end = code.start + MIN(code.end - code.start, UINT32_MAX);
    return code;
}

/** The section of `symbol` if it holds code, or NULL. */
static const struct elf_section *code_section(const struct symbol_table *table,
                                              struct elf_symbol symbol)
{
    if (symbol.section >= table->file->sections.count)
        return NULL;
    const struct elf_section *section = &table->file->sections.items[symbol.section];
    return section->flags & SHF_EXECINSTR ? section : NULL;
}

/** On AArch64, $x and $d, perhaps with a dot and more, only mark where code and data begin. */
static bool is_mapping_symbol(const struct symbol_table *table, struct elf_symbol symbol)
{
    const char *name = string_at(table->strings, symbol.name);
    return name[0] == '$' && (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

static inline bool is_code(const struct symbol_table *table, struct elf_symbol symbol)
{
    if (symbol.section == SHN_UNDEF || !symbol.name || !range_contains(table->code, symbol.svma) ||
        symbol.size > table->code.end - symbol.svma)
        return false;
    unsigned type = ELF64_ST_TYPE(symbol.info);
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && code_section(table, symbol) && !is_mapping_symbol(table, symbol));
}

static size_t bucket_of(const struct symbol_table *table, uint64_t svma)
{
    return (svma - table->code.start) >> table->bucket_shift;
}

static size_t count_symbols(const struct symbol_table *table)
{
    return MIN(table->symbols.size / elf_symbol_size(table->file->address_size), INT32_MAX);
}

static void fill_buckets(struct symbol_table *table)
{
    size_t count = count_symbols(table);
    table->code = code_range(table->file);
    while (bucket_of(table, table->code.end) > count / SYMBOLS_PER_BUCKET)
        table->bucket_shift++;
    size_t bucket_count = bucket_of(table, table->code.end) + 2;
    struct bucket *buckets = table->buckets = xcalloc(bucket_count, sizeof *buckets);

    // The file is read only once, since it may be rewritten meanwhile.
    SCOPED(vector_guard) VECTOR(struct member) found = { 0 };
    for (size_t i = 0; i < count; i++) {
        struct elf_symbol symbol = symbol_at(table, i);
        if (ELF64_ST_TYPE(symbol.info) == STT_FILE)
            vector_push(&table->units, { i });
        if (!is_code(table, symbol))
            continue;
        struct member member = { i, symbol.svma - table->code.start, symbol.size };
        vector_push(&found, member);
        struct bucket *bucket = &buckets[bucket_of(table, symbol.svma)];
        bucket->first++;
        bucket->reach = MAX(bucket->reach, member.start + member.size);
        table->lists_locals |= ELF64_ST_BIND(symbol.info) == STB_LOCAL;
    }
    for (size_t i = 1; i < bucket_count; i++) {
        buckets[i].first += buckets[i - 1].first;
        buckets[i].reach = MAX(buckets[i].reach, buckets[i - 1].reach);
    }
    table->members = xcalloc(found.count, sizeof *table->members);
    for (size_t i = found.count; i--;)
        table
            ->members[--buckets[bucket_of(table, table->code.start + found.items[i].start)].first] =
            found.items[i];
}

static struct symbol_table *symbol_table_create(struct symbol_table sources)
{
    fill_buckets(&sources);
    return xmemdup(&sources, sizeof sources);
}

struct error *symbol_table_from_symtab(struct elf_file *file, struct symbol_table **ret)
{
    *ret = NULL;
    struct elf_section *symbols = elf_file_section(file, ".symtab");
    if (!symbols)
        return NULL;
    struct elf_section *strings =
        symbols->link < file->sections.count ? &file->sections.items[symbols->link] : NULL;
    if (!strings || strings->type != SHT_STRTAB || strings->stored.size < strings->size ||
        symbols->stored.size < symbols->size)
        return error_create("the symbol table of %s is damaged", file->path);

    struct symbol_table sources = { .file = file };
    struct error *error;
    if ((error = elf_file_section_bytes(file, symbols, &sources.symbols)) ||
        (error = elf_file_section_bytes(file, strings, &sources.strings)))
        return error;
    *ret = symbol_table_create(sources);
    return NULL;
}

struct symbol_table *symbol_table_from_dynsym(const struct elf_file *file,
                                              const struct dynamic_tables *dynamic)
{
    return symbol_table_create((struct symbol_table){
        .file = file,
        .symbols = dynamic->symbols,
        .strings = dynamic->strings,
        .versions = dynamic->versions,
    });
}

void symbol_table_destroy(struct symbol_table *table)
{
    if (!table)
        return;
    vector_deinit(&table->units);
    free(table->members);
    free(table->buckets);
    free(table);
}

static struct symbol named_symbol(const struct symbol_table *table, uint32_t index)
{
    struct elf_symbol fields = symbol_at(table, index);
    const char *name = string_at(table->strings, fields.name);
    return index && *name ? (struct symbol){ name, fields, table, index } : (struct symbol){ 0 };
}

bool symbol_is_old_version(struct symbol symbol)
{
    struct cursor version = cursor_at(symbol.table->versions, symbol.index * sizeof(uint16_t));
    const char *at = strchr(symbol.name, '@');
    return cursor_u16(&version) & VERSION_HIDDEN || (at && at[1] != '@');
}

/** Of the aliases of a function, the one with the lowest cost is what programmers call it. */
static uint64_t alias_cost(const struct symbol_table *table, uint32_t index)
{
    struct elf_symbol symbol = symbol_at(table, index);
    const char *name = string_at(table->strings, symbol.name);
    const size_t by_importance[] = {
        !*name,
        ELF64_ST_TYPE(symbol.info) == STT_NOTYPE,
        ELF64_ST_BIND(symbol.info) == STB_LOCAL,
        strspn(name, "_"),
        symbol_is_old_version((struct symbol){ name, symbol, table, index }),
        strcspn(name, "@"),
        ELF64_ST_BIND(symbol.info) == STB_WEAK,
    };
    uint64_t cost = 0;
    for (size_t i = 0; i < ARRAY_SIZE(by_importance); i++)
        cost = cost << 8 | MIN(by_importance[i], UINT8_MAX);
    return cost;
}

/** In one bucket, the best of the nearest symbols at or below `svma`; 0 for none. */
static uint32_t nearest_in_bucket(const struct symbol_table *table, size_t bucket, uint64_t svma,
                                  bool must_cover)
{
    uint64_t offset = svma - table->code.start;
    struct member best = { 0 };
    for (uint32_t i = table->buckets[bucket].first; i < table->buckets[bucket + 1].first; i++) {
        struct member member = table->members[i];
        if (member.start > offset || (must_cover && offset - member.start >= member.size))
            continue;
        if (!best.index || member.start > best.start ||
            (member.start == best.start &&
             alias_cost(table, member.index) < alias_cost(table, best.index)))
            best = member;
    }
    return best.index;
}

static uint32_t nearest(const struct symbol_table *table, uint64_t svma, bool must_cover)
{
    if (!range_contains(table->code, svma))
        return 0;
    uint32_t found = 0;
    for (size_t bucket = bucket_of(table, svma) + 1; bucket-- && !found;) {
        if (must_cover && table->buckets[bucket].reach <= svma - table->code.start)
            break;
        found = nearest_in_bucket(table, bucket, svma, must_cover);
    }
    return found;
}

struct symbol symbol_table_find(const struct symbol_table *table, uint64_t svma)
{
    return named_symbol(table, nearest(table, svma, true));
}

struct symbol symbol_table_find_unsized(const struct symbol_table *table, uint64_t svma,
                                        uint64_t start_svma)
{
    // Where CFI gives the function's start, only a symbol right there can be its name.
    uint32_t index = start_svma != svma && range_contains(table->code, start_svma)
                         ? nearest_in_bucket(table, bucket_of(table, start_svma), start_svma, false)
                         : nearest(table, start_svma, false);
    struct elf_symbol symbol = symbol_at(table, index);
    if (!index || symbol.size)
        return (struct symbol){ 0 };
    if (symbol.svma == start_svma)
        return named_symbol(table, index);

    // Without CFI to bound it, a symbol reaches to the next one, if none can be missing.
    const struct elf_section *section = code_section(table, symbol);
    bool reaches = start_svma == svma && table->lists_locals && section &&
                   svma - section->svma < section->size;
    return named_symbol(table, reaches ? index : 0);
}

struct symbol symbol_table_find_named(const struct symbol_table *table, const char *name)
{
    for (uint32_t i = 1, count = (uint32_t)count_symbols(table); i < count; i++) {
        struct symbol symbol = named_symbol(table, i);
        if (symbol.name && ELF64_ST_TYPE(symbol.fields.info) == STT_FUNC &&
            symbol.fields.section != SHN_UNDEF && !strcmp(symbol.name, name))
            return symbol;
    }
    return (struct symbol){ 0 };
}

struct symbol symbol_table_find_variable(const struct symbol_table *table, uint64_t svma)
{
    size_t count = count_symbols(table);
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++) {
        struct elf_symbol symbol = symbol_at(table, i);
        if (ELF64_ST_TYPE(symbol.info) == STT_OBJECT && symbol.section != SHN_UNDEF &&
            svma - symbol.svma < symbol.size &&
            (!best || alias_cost(table, i) < alias_cost(table, best)))
            best = i;
    }
    return named_symbol(table, best);
}

void symbol_list_aliases(struct symbol symbol, struct symbols *ret)
{
    const struct symbol_table *table = symbol.table;
    if (!table || !range_contains(table->code, symbol.fields.svma))
        return;
    const struct bucket *bucket = &table->buckets[bucket_of(table, symbol.fields.svma)];
    for (uint32_t i = bucket[0].first; i < bucket[1].first; i++) {
        struct member member = table->members[i];
        if (member.index == symbol.index || table->code.start + member.start != symbol.fields.svma)
            continue;
        struct symbol alias = named_symbol(table, member.index);
        if (alias.name)
            vector_push(ret, alias);
    }
}

uint32_t symbol_unit(struct symbol symbol, const char **file_ret)
{
    const struct symbol_table *table = symbol.table;
    size_t number = vector_count_up_to(&table->units, index, symbol.index);
    // After the last unit come the symbols that the linker has made local.
    if (!number || number == table->units.count)
        return 0;
    *file_ret = named_symbol(table, table->units.items[number - 1].index).name;
    return *file_ret ? (uint32_t)number : 0;
}
