#include "unwind/jumps.h"

#include "unwind/aarch64_effect.h"
#include "unwind/x86_decode.h"
#include "unwind/x86_effect.h"

#define X86_DIRECT_CALL_SIZE 5
#define X86_SLOT_CALL_SIZE 6

static struct transfer x86_transfer(struct span code, uint64_t svma, unsigned address_size)
{
    struct x86_instruction instruction;
    if (!x86_decode(code, address_size == 8, &instruction))
        return (struct transfer){ 0 };
    struct x86_effect effect = x86_effect_of(&instruction, address_size, svma);
    struct transfer transfer = { .size = instruction.length, .to.svma = effect.target };
    if (instruction.base == X86_IP && address_size == 8)
        transfer.to =
            (struct destination){ effect.next + (uint64_t)instruction.displacement, true };
    if (effect.action == X86_CALL)
        transfer.kind = TRANSFER_CALL;
    else if (effect.action == X86_RETURN)
        transfer.kind = TRANSFER_RETURN;
    else if (effect.action == X86_BRANCH)
        transfer.kind = TRANSFER_BRANCH;
    else if (effect.action == X86_JUMP || effect.action == X86_TAIL_CALL ||
             effect.action == X86_TABLE_JUMP || effect.action == X86_INDIRECT_JUMP)
        transfer.kind = TRANSFER_JUMP;
    return transfer;
}

static struct transfer a64_transfer(struct span code, uint64_t svma)
{
    struct cursor cursor = cursor_over(code);
    struct a64_effect effect = a64_effect_of(cursor_u32(&cursor));
    struct transfer transfer = { .size = cursor.failed ? 0 : A64_SIZE };
    if (effect.action == A64_CALL)
        transfer.kind = TRANSFER_CALL;
    else if (effect.action == A64_RETURN)
        transfer.kind = TRANSFER_RETURN;
    else if (effect.action == A64_BRANCH)
        transfer.kind = TRANSFER_BRANCH;
    else if (effect.action == A64_JUMP || effect.action == A64_INDIRECT_JUMP)
        transfer.kind = TRANSFER_JUMP;
    if (effect.amount && effect.action != A64_INDIRECT_JUMP)
        transfer.to.svma = svma + (uint64_t)effect.amount;
    return transfer;
}

struct transfer transfer_at(const struct elf_file *file, uint64_t svma)
{
    struct span code = elf_file_bytes_at(file, svma);
    if (file->machine == EM_AARCH64)
        return a64_transfer(code, svma);
    bool is_x86 = file->machine == EM_X86_64 || file->machine == EM_386;
    return is_x86 ? x86_transfer(code, svma, file->address_size) : (struct transfer){ 0 };
}

static struct destination call_of_size(const struct elf_file *file, uint64_t end, size_t size)
{
    struct transfer call = transfer_at(file, end - size);
    return call.kind == TRANSFER_CALL && call.size == size ? call.to : (struct destination){ 0 };
}

struct destination call_destination(const struct elf_file *file, uint64_t return_svma)
{
    if (file->machine == EM_AARCH64)
        return call_of_size(file, return_svma, A64_SIZE);
    struct destination direct = call_of_size(file, return_svma, X86_DIRECT_CALL_SIZE);
    return direct.svma ? direct : call_of_size(file, return_svma, X86_SLOT_CALL_SIZE);
}

void list_exits(const struct elf_file *file, struct address_range function, struct jumps *ret)
{
    for (uint64_t svma = function.start; svma < function.end;) {
        struct transfer transfer = transfer_at(file, svma);
        svma = transfer.size ? svma + transfer.size : function.end;
        // What can't be read may lead anywhere.
        if (!transfer.size ||
            (transfer.kind >= TRANSFER_JUMP && !range_contains(function, transfer.to.svma)))
            vector_push(ret, { svma - 1, transfer.to, transfer.kind == TRANSFER_BRANCH });
    }
}

int32_t entry_cfa_offset(const struct elf_file *file)
{
    return file->machine == EM_AARCH64 ? 0 : file->address_size;
}
