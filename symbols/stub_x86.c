#include "symbols/stub.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8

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

static bool jumps_to(const struct elf_file *file, uint64_t svma, uint64_t target_svma)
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

// mov $SYS_rt_sigreturn, %rax; syscall
static const uint8_t signal_return[] = { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 };

const struct stub_reader stub_reader_x86_64 = {
    .irelative = R_X86_64_IRELATIVE,
    .signal_return = { signal_return, sizeof signal_return },
    .stub_around = stub_around,
    .is_jump_to = jumps_to,
};

const struct stub_reader stub_reader_i386 = {
    .irelative = R_386_IRELATIVE,
    .stub_around = stub_around,
    .is_jump_to = jumps_to,
};
