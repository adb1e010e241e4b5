// The tables that the dynamic linker uses. They need no section headers.
#pragma once

#include "module/elf_file.h"

/** A table that the file lacks is empty. */
struct dynamic_tables {
    struct span symbols;
    struct span strings;
    /** 16 bits a symbol. */
    struct span versions;
    struct span gnu_hash;
    struct span plt_relocations;
    /** Without the relative ones, where the file tells how many those are. */
    struct span other_relocations;
    bool relocations_have_addends;
    uint64_t got_svma;
};

struct dynamic_tables dynamic_tables_find(const struct elf_file *file);

/** In `versions`: only programs that were linked long ago use the symbol. */
#define VERSION_HIDDEN 0x8000

struct elf_symbol {
    uint64_t svma;
    uint64_t size;
    uint32_t name;
    uint16_t section;
    uint8_t info;
    uint8_t visibility;
};

static inline size_t elf_symbol_size(unsigned address_size)
{
    return address_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

/** All zeros past the end of `symbols`. */
static inline struct elf_symbol elf_symbol_at(struct span symbols, unsigned address_size,
                                              size_t index)
{
    struct cursor cursor = cursor_at(symbols, index * elf_symbol_size(address_size));
    struct elf_symbol symbol = { .name = cursor_u32(&cursor) };
    if (address_size == 4) {
        symbol.svma = cursor_u32(&cursor);
        symbol.size = cursor_u32(&cursor);
    }
    symbol.info = cursor_u8(&cursor);
    symbol.visibility = ELF64_ST_VISIBILITY(cursor_u8(&cursor));
    symbol.section = cursor_u16(&cursor);
    if (address_size == 8) {
        symbol.svma = cursor_u64(&cursor);
        symbol.size = cursor_u64(&cursor);
    }
    return symbol;
}

/** "" where `strings` has none at `offset`. */
static inline const char *string_at(struct span strings, uint64_t offset)
{
    struct cursor cursor = cursor_at(strings, offset);
    return cursor_string(&cursor);
}

/** The function that the file exports by that name today, unless it is an indirect one; or zeros.
 */
struct elf_symbol dynamic_find_export(const struct dynamic_tables *dynamic, unsigned address_size,
                                      const char *name);

/** The svma of what the file exports by that name, or 0. It searches all symbols. */
uint64_t dynamic_find_variable(const struct elf_file *file, const char *name);
/** Likewise for one that it keeps to itself, unless it is stripped. */
uint64_t symtab_find_variable(const struct elf_file *file, const char *name);

/** A copy of the section with its pointers into the file filled in, as svmas. The caller frees it.
 */
uint8_t *dynamic_relocate(const struct elf_file *file, const struct elf_section *section);
