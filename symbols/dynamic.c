#include "symbols/dynamic.h"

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

/** The last symbol ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(struct span table, unsigned address_size)
{
    struct cursor cursor = cursor_over(table);
    uint32_t bucket_count = cursor_u32(&cursor);
    uint32_t first_hashed = cursor_u32(&cursor);
    uint64_t bloom_words = cursor_u32(&cursor);
    cursor_skip(&cursor, sizeof(uint32_t) + bloom_words * address_size);

    uint64_t last = 0;
    struct cursor buckets = cursor_split(&cursor, bucket_count * sizeof(uint32_t));
    while (cursor_left(&buckets)) {
        uint32_t first_of_chain = cursor_u32(&buckets);
        last = MAX(last, first_of_chain);
    }
    if (last < first_hashed)
        return first_hashed;
    cursor_skip(&cursor, (last - first_hashed) * sizeof(uint32_t));
    while (cursor_left(&cursor) && !(cursor_u32(&cursor) & 1))
        last++;
    return cursor.failed ? 0 : last + 1;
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
