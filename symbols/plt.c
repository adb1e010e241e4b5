// Linkers differ in the order and size of their stubs. So a stub is known by what it does: it
// jumps through a slot that a relocation fills, or it pushes the number of that relocation.
#include "symbols/plt.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8

struct stub {
    enum {
        STUB_UNKNOWN,
        STUB_JUMPS,
        STUB_PUSHES
    } kind;
    uint64_t svma;
    /** The svma of the slot, or what is pushed. */
    uint64_t operand;
    /** Up to the end of the jump or push. */
    size_t size;
};

struct relocation {
    uint64_t slot_svma;
    uint32_t symbol;
    uint32_t type;
    uint64_t addend;
};

static const struct elf_section *plt_section(const struct elf_file *file, uint64_t svma)
{
    vector_for_each (section, &file->sections)
        if (section->flags & SHF_EXECINSTR && svma - section->svma < section->size)
            return strncmp(section->name, ".plt", strlen(".plt")) == 0 ||
                           strcmp(section->name, ".iplt") == 0
                       ? section
                       : NULL;
    return NULL;
}

bool plt_contains(const struct elf_file *file, uint64_t svma)
{
    return plt_section(file, svma);
}

static bool take_opcode(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);
    if (cursor_left(code) < size || memcmp(code->at, opcode, size) != 0)
        return false;
    cursor_skip(code, size);
    return true;
}

static void skip_endbr(struct cursor *code)
{
    if (!take_opcode(code, "\xf3\x0f\x1e\xfa"))
        take_opcode(code, "\xf3\x0f\x1e\xfb");
}

/** What ebx holds in position-independent i386 code. mold, which pads with int3, has its own way.
 */
static uint64_t got_base(const struct elf_file *file, const struct dynamic_tables *dynamic,
                         struct cursor operand)
{
    const struct elf_section *got = elf_file_section(file, ".got");
    cursor_skip(&operand, 4);
    return got && take_opcode(&operand, "\xcc") ? got->svma : dynamic->got_svma;
}

static struct stub decode_stub(const struct elf_file *file, const struct dynamic_tables *dynamic,
                               uint64_t svma)
{
    struct span bytes = elf_file_bytes_at(file, svma);
    struct cursor code = cursor_over(bytes);
    skip_endbr(&code);
    // mold passes the relocation in r11d or ecx.
    if (take_opcode(&code, "\x41\xbb") || take_opcode(&code, "\xb9"))
        cursor_skip(&code, 4);
    take_opcode(&code, "\xf2"); // bnd

    struct stub stub = { .kind = STUB_JUMPS, .svma = svma };
    if (take_opcode(&code, "\x68"))
        stub.kind = STUB_PUSHES;
    else if (take_opcode(&code, "\xff\xa3")) // jmp *offset(%ebx)
        stub.operand = got_base(file, dynamic, code);
    else if (!take_opcode(&code, "\xff\x25")) // jmp *offset(%rip); on i386, jmp *address
        return (struct stub){ .kind = STUB_UNKNOWN };
    stub.operand += (uint64_t)cursor_int(&code, 4);
    stub.size = bytes.size - cursor_left(&code);
    if (file->machine == EM_386)
        stub.operand = (uint32_t)stub.operand;
    else if (stub.kind == STUB_JUMPS)
        stub.operand += svma + stub.size;
    return stub;
}

static struct stub stub_around(const struct elf_file *file, const struct dynamic_tables *dynamic,
                               uint64_t first_svma, uint64_t svma)
{
    uint64_t offset = (svma - first_svma) % STUB_SIZE;
    struct stub stub = decode_stub(file, dynamic, svma - offset);
    if (stub.kind != STUB_JUMPS || stub.size > SHORT_STUB_SIZE || offset < SHORT_STUB_SIZE)
        return stub;
    struct stub second = decode_stub(file, dynamic, svma - offset + SHORT_STUB_SIZE);
    return second.kind == STUB_JUMPS ? second : stub;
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
    if (relocation.type == (file->machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE)) {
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
    if ((!section && file->sections.count) ||
        (file->machine != EM_X86_64 && file->machine != EM_386))
        return false;
    struct stub stub = stub_around(file, dynamic, section ? section->svma : 0, svma);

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

bool is_jump_to(const struct elf_file *file, uint64_t svma, uint64_t target_svma)
{
    struct span bytes = elf_file_bytes_at(file, svma);
    struct cursor code = cursor_over(bytes);
    skip_endbr(&code);
    bool is_short = take_opcode(&code, "\xeb");
    if (!is_short && !take_opcode(&code, "\xe9"))
        return false;
    uint64_t distance = (uint64_t)cursor_int(&code, is_short ? 1 : 4);
    return svma + (bytes.size - cursor_left(&code)) + distance == target_svma;
}

bool is_signal_return(const struct elf_file *file, uint64_t svma)
{
    // mov $SYS_rt_sigreturn, %rax; syscall
    struct cursor code = cursor_over(elf_file_bytes_at(file, svma));
    return take_opcode(&code, "\x48\xc7\xc0") && cursor_u32(&code) == 15 &&
           take_opcode(&code, "\x0f\x05");
}
