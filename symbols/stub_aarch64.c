// A stub is: [bti c]; adrp x16, page; ldr x17, [x16, offset]; [add]; [autia1716]; br x17; [nop].
#include "symbols/stub.h"

#define SIZE 4
#define MAX_STUB_SIZE 24
#define BTI_C 0xd503245f
#define BR_X17 0xd61f0220
#define NOP 0xd503201f

static uint32_t instruction_at(const struct elf_file *file, uint64_t svma)
{
    struct cursor code = cursor_over(elf_file_bytes_at(file, svma));
    return cursor_u32(&code);
}

static uint64_t skip_bti(const struct elf_file *file, uint64_t svma)
{
    return instruction_at(file, svma) == BTI_C ? svma + SIZE : svma;
}

/** The slot that the two instructions at `svma` load, or 0. */
static uint64_t loaded_slot(const struct elf_file *file, uint64_t svma)
{
    uint32_t adrp = instruction_at(file, svma);
    uint32_t ldr = instruction_at(file, svma + SIZE);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    int64_t pages = (int64_t)((int32_t)(adrp << 8) >> 13) * 4 + (adrp >> 29 & 3);
    return (((svma >> 12) + (uint64_t)pages) << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

static struct stub stub_around(const struct elf_file *file, const struct dynamic_tables *dynamic,
                               uint64_t first_svma, uint64_t svma)
{
    (void)dynamic;
    svma = skip_bti(file, svma - svma % SIZE);
    for (uint64_t at = svma; svma - at < MAX_STUB_SIZE && at >= first_svma; at -= SIZE) {
        if (at < svma && instruction_at(file, at) == BR_X17 && instruction_at(file, svma) != NOP)
            break;
        uint64_t slot = loaded_slot(file, at);
        if (slot)
            return (struct stub){ STUB_JUMPS,
                                  instruction_at(file, at - SIZE) == BTI_C ? at - SIZE : at,
                                  .operand = slot };
    }
    return (struct stub){ .kind = STUB_UNKNOWN };
}

static bool jumps_to(const struct elf_file *file, uint64_t svma, uint64_t target_svma)
{
    svma = skip_bti(file, svma);
    uint32_t jump = instruction_at(file, svma);
    int64_t distance = (int32_t)(jump << 6) >> 4;
    return jump >> 26 == 5 && svma + (uint64_t)distance == target_svma;
}

const struct stub_reader stub_reader_aarch64 = {
    .irelative = R_AARCH64_IRELATIVE,
    .stub_around = stub_around,
    .is_jump_to = jumps_to,
};
