// Linkers differ in the order and size of their stubs. So a stub is known by what it does: it
// jumps through a slot that a relocation fills, or it pushes the number of that relocation.
#include "symbols/plt.h"

#include "base/text.h"
#include "symbols/stub.h"

struct relocation {
    uint64_t slot_svma;
    uint32_t symbol;
    uint32_t type;
    uint64_t addend;
};

/** NULL for another architecture. */
static const struct stub_reader *reader_for(const struct elf_file *file)
{
    if (file->machine == EM_AARCH64)
        return &stub_reader_aarch64;
    if (file->machine == EM_386)
        return &stub_reader_i386;
    return file->machine == EM_X86_64 ? &stub_reader_x86_64 : NULL;
}

static const struct elf_section *plt_section(const struct elf_file *file, uint64_t svma)
{
    vector_for_each (section, &file->sections)
        if (section->flags & SHF_EXECINSTR && svma - section->svma < section->size)
            return starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0
                       ? section
                       : NULL;
    return NULL;
}

bool plt_contains(const struct elf_file *file, uint64_t svma)
{
    return plt_section(file, svma);
}

static struct relocation take_relocation(struct cursor *cursor, const struct elf_file *file,
                                         const struct dynamic_tables *dynamic)
{
    bool wide = file->address_size == 8;
    struct relocation relocation = { .slot_svma = cursor_uint(cursor, file->address_size) };
    relocation.type = wide ? cursor_u32(cursor) : cursor_u8(cursor);
    relocation.symbol = (uint32_t)cursor_uint(cursor, wide ? 4 : 3);
    if (dynamic->relocations_have_addends)
        relocation.addend = cursor_uint(cursor, file->address_size);
    return relocation;
}

static bool find_relocation(const struct elf_file *file, const struct dynamic_tables *dynamic,
                            struct span table, uint64_t slot_svma, struct relocation *ret)
{
    // Those of a PLT are most often in the order of their slots.
    struct cursor first = cursor_over(table);
    uint64_t index =
        (slot_svma - take_relocation(&first, file, dynamic).slot_svma) / file->address_size;
    struct cursor likely = cursor_at(table, index * (table.size - cursor_left(&first)));
    *ret = take_relocation(&likely, file, dynamic);
    if (ret->slot_svma == slot_svma && !likely.failed)
        return true;

    for (struct cursor cursor = cursor_over(table); cursor_left(&cursor);) {
        *ret = take_relocation(&cursor, file, dynamic);
        if (ret->slot_svma == slot_svma)
            return !cursor.failed;
    }
    return false;
}

static bool pushed_relocation(const struct elf_file *file, const struct dynamic_tables *dynamic,
                              uint64_t pushed, struct relocation *ret)
{
    // i386 pushes an offset, and x86-64 an index.
    uint64_t offset = file->machine == EM_386 ? pushed : pushed * 3 * file->address_size;
    struct cursor cursor = cursor_at(dynamic->plt_relocations, offset);
    *ret = take_relocation(&cursor, file, dynamic);
    return !cursor.failed;
}

static bool target_of(const struct elf_file *file, const struct dynamic_tables *dynamic,
                      struct relocation relocation, struct plt_target *ret)
{
    if (relocation.type == reader_for(file)->irelative) {
        struct cursor slot = cursor_over(elf_file_bytes_at(file, relocation.slot_svma));
        *ret = (struct plt_target){ .resolver_svma = dynamic->relocations_have_addends
                                                         ? relocation.addend
                                                         : cursor_u32(&slot) };
        return true;
    }
    struct elf_symbol symbol =
        elf_symbol_at(dynamic->symbols, file->address_size, relocation.symbol);
    *ret = (struct plt_target){ .symbol = string_at(dynamic->strings, symbol.name) };
    return *ret->symbol;
}

bool plt_find_target(const struct elf_file *file, const struct dynamic_tables *dynamic,
                     uint64_t svma, struct plt_target *ret)
{
    const struct elf_section *section = plt_section(file, svma);
    const struct stub_reader *reader = reader_for(file);
    if ((!section && file->sections.count) || !reader)
        return false;
    struct stub stub = reader->stub_around(file, dynamic, section ? section->svma : 0, svma);

    // Any function may begin with a push, or with a jump through a slot that is bound at once.
    struct relocation relocation;
    bool found = false;
    if (stub.kind == STUB_PUSHES)
        found = section && pushed_relocation(file, dynamic, stub.operand, &relocation);
    else if (stub.kind == STUB_JUMPS)
        found =
            find_relocation(file, dynamic, dynamic->plt_relocations, stub.operand, &relocation) ||
            (section &&
             find_relocation(file, dynamic, dynamic->other_relocations, stub.operand, &relocation));
    found = found && target_of(file, dynamic, relocation, ret);
    ret->stub_svma = stub.svma;
    return found;
}

const char *plt_slot_symbol(const struct elf_file *file, const struct dynamic_tables *dynamic,
                            uint64_t slot_svma)
{
    // The program may have changed a pointer that lies elsewhere.
    const struct elf_section *got = elf_file_section(file, ".got");
    struct relocation relocation;
    struct plt_target target;
    bool found =
        got && slot_svma - got->svma < got->size && reader_for(file) &&
        find_relocation(file, dynamic, dynamic->other_relocations, slot_svma, &relocation) &&
        target_of(file, dynamic, relocation, &target);
    return found ? target.symbol : NULL;
}

bool is_jump_to(const struct elf_file *file, uint64_t svma, uint64_t target_svma)
{
    const struct stub_reader *reader = reader_for(file);
    return reader && reader->is_jump_to(file, svma, target_svma);
}

bool is_signal_return(const struct elf_file *file, uint64_t svma)
{
    const struct stub_reader *reader = reader_for(file);
    struct span code = elf_file_bytes_at(file, svma);
    return reader && reader->signal_return.size && code.size >= reader->signal_return.size &&
           memcmp(code.data, reader->signal_return.data, reader->signal_return.size) == 0;
}
