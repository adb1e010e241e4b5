#include "symbols/dynamic.h"

#include "base/alloc.h"

/** The value of the entry with this tag, or 0. */
static uint64_t dynamic_value(const struct elf_file *file, uint64_t wanted)
{
    const struct elf_segment *segment = elf_file_segment(file, PT_DYNAMIC);
    struct cursor cursor = cursor_over(segment ? segment->bytes : (struct span){ 0 });
    for (uint64_t tag; (tag = cursor_uint(&cursor, file->address_size)) != DT_NULL;) {
        uint64_t value = cursor_uint(&cursor, file->address_size);
        if (tag == wanted)
            return value;
    }
    return 0;
}

/** At most `size` bytes from where the entry with this tag points. */
static struct span table_at(const struct elf_file *file, uint64_t tag, uint64_t size)
{
    uint64_t svma = dynamic_value(file, tag);
    struct span bytes = svma ? elf_file_bytes_at(file, svma) : (struct span){ 0 };
    bytes.size = MIN(bytes.size, size);
    return bytes;
}

struct gnu_hash {
    uint32_t first_hashed;
    /** For each, its first symbol. */
    struct span buckets;
    /** From `first_hashed` on, each symbol's hash. Its lowest bit is set in a bucket's last. */
    struct span hashes;
};

static struct gnu_hash read_gnu_hash(struct span table, unsigned address_size)
{
    struct cursor cursor = cursor_over(table);
    uint32_t bucket_count = cursor_u32(&cursor);
    struct gnu_hash hash = { .first_hashed = cursor_u32(&cursor) };
    uint64_t bloom_words = cursor_u32(&cursor);
    cursor_skip(&cursor, sizeof(uint32_t) + bloom_words * address_size);
    hash.buckets = cursor_span(&cursor, bucket_count * sizeof(uint32_t));
    hash.hashes = cursor_span(&cursor, cursor_left(&cursor));
    return hash;
}

/** The last symbol ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(struct span table, unsigned address_size)
{
    struct gnu_hash hash = read_gnu_hash(table, address_size);
    uint64_t last = 0;
    for (struct cursor buckets = cursor_over(hash.buckets); cursor_left(&buckets);) {
        uint32_t first_of_chain = cursor_u32(&buckets);
        last = MAX(last, first_of_chain);
    }
    if (last < hash.first_hashed)
        return hash.first_hashed;
    struct cursor chain = cursor_at(hash.hashes, (last - hash.first_hashed) * sizeof(uint32_t));
    while (cursor_left(&chain) && !(cursor_u32(&chain) & 1))
        last++;
    return chain.failed || !hash.hashes.size ? 0 : last + 1;
}

static uint64_t count_symbols(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".dynsym");
    if (section)
        return section->stored.size / elf_symbol_size(file->address_size);
    struct cursor hash = cursor_at(table_at(file, DT_HASH, UINT64_MAX), sizeof(uint32_t));
    uint32_t chain_count = cursor_u32(&hash);
    if (chain_count)
        return chain_count;
    return count_by_gnu_hash(table_at(file, DT_GNU_HASH, UINT64_MAX), file->address_size);
}

static struct span other_relocations(const struct elf_file *file, bool addends)
{
    struct span all = addends ? table_at(file, DT_RELA, dynamic_value(file, DT_RELASZ))
                              : table_at(file, DT_REL, dynamic_value(file, DT_RELSZ));
    uint64_t relative_count = dynamic_value(file, addends ? DT_RELACOUNT : DT_RELCOUNT);
    struct cursor cursor = cursor_at(all, relative_count * file->address_size * (addends ? 3 : 2));
    return cursor_span(&cursor, cursor_left(&cursor));
}

static struct span section_or_none(const struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_section(file, name);
    return section ? section->stored : (struct span){ 0 };
}

struct dynamic_tables dynamic_tables_find(const struct elf_file *file)
{
    uint64_t count = count_symbols(file);
    bool addends = file->machine != EM_386;
    struct dynamic_tables tables = {
        .symbols = table_at(file, DT_SYMTAB, count * elf_symbol_size(file->address_size)),
        .strings = table_at(file, DT_STRTAB, dynamic_value(file, DT_STRSZ)),
        .versions = table_at(file, DT_VERSYM, count * sizeof(uint16_t)),
        .gnu_hash = table_at(file, DT_GNU_HASH, UINT64_MAX),
        .plt_relocations = table_at(file, DT_JMPREL, dynamic_value(file, DT_PLTRELSZ)),
        .other_relocations = other_relocations(file, addends),
        .relocations_have_addends = addends,
        .got_svma = dynamic_value(file, DT_PLTGOT),
    };
    // A static program has no dynamic segment, and applies its IRELATIVE relocations itself.
    if (!elf_file_segment(file, PT_DYNAMIC)) {
        tables.plt_relocations = section_or_none(file, addends ? ".rela.plt" : ".rel.plt");
        tables.other_relocations = section_or_none(file, addends ? ".rela.dyn" : ".rel.dyn");
    }
    return tables;
}

struct elf_symbol dynamic_find_export(const struct dynamic_tables *dynamic, unsigned address_size,
                                      const char *name)
{
    struct gnu_hash table = read_gnu_hash(dynamic->gnu_hash, address_size);
    uint32_t wanted = 5381;
    for (const char *at = name; *at; at++)
        wanted = wanted * 33 + (uint8_t)*at;
    size_t bucket_count = table.buckets.size / sizeof(uint32_t);
    struct cursor bucket = cursor_at(table.buckets, wanted % MAX(bucket_count, 1) * sizeof wanted);
    size_t index = cursor_u32(&bucket);
    struct cursor chain = cursor_at(table.hashes, (index - table.first_hashed) * sizeof wanted);
    for (uint32_t hash = 0; index && !(hash & 1) && cursor_left(&chain); index++) {
        hash = cursor_u32(&chain);
        if ((hash | 1) != (wanted | 1))
            continue;
        struct elf_symbol symbol = elf_symbol_at(dynamic->symbols, address_size, index);
        struct cursor version = cursor_at(dynamic->versions, index * sizeof(uint16_t));
        if (symbol.section != SHN_UNDEF && ELF64_ST_TYPE(symbol.info) == STT_FUNC &&
            !(cursor_u16(&version) & VERSION_HIDDEN) &&
            strcmp(string_at(dynamic->strings, symbol.name), name) == 0)
            return symbol;
    }
    return (struct elf_symbol){ 0 };
}

uint8_t *dynamic_relocate(const struct elf_file *file, const struct elf_section *section)
{
    uint8_t *copy = xmemdup(section->stored.data, section->stored.size);
    // Other kinds of table leave the value in place.
    struct cursor table = cursor_over(table_at(file, DT_RELA, dynamic_value(file, DT_RELASZ)));
    uint64_t relative = file->machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
    while (cursor_left(&table) && file->address_size == sizeof(uint64_t)) {
        uint64_t offset = cursor_u64(&table) - section->svma;
        uint64_t type = cursor_u64(&table);
        uint64_t value = cursor_u64(&table);
        if (type == relative && offset < section->stored.size &&
            section->stored.size - offset >= sizeof value)
            memcpy(copy + offset, &value, sizeof value);
    }
    return copy;
}

static uint64_t find_symbol(struct span symbols, struct span strings, unsigned address_size,
                            const char *name)
{
    for (size_t i = 0; i < symbols.size / elf_symbol_size(address_size); i++) {
        struct elf_symbol symbol = elf_symbol_at(symbols, address_size, i);
        if (strcmp(string_at(strings, symbol.name), name) == 0)
            return symbol.svma;
    }
    return 0;
}

uint64_t dynamic_find_variable(const struct elf_file *file, const char *name)
{
    struct dynamic_tables tables = dynamic_tables_find(file);
    return find_symbol(tables.symbols, tables.strings, file->address_size, name);
}

uint64_t symtab_find_variable(const struct elf_file *file, const char *name)
{
    const struct elf_section *all = elf_file_section(file, ".symtab");
    if (!all || all->link >= file->sections.count)
        return 0;
    return find_symbol(all->stored, file->sections.items[all->link].stored, file->address_size,
                       name);
}
