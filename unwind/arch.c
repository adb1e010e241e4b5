#include "unwind/arch.h"

#include <elf.h>

const struct arch *arch_find(uint16_t machine, unsigned address_size)
{
    if (machine == EM_AARCH64)
        return address_size == arch_aarch64.address_size ? &arch_aarch64 : NULL;
    if (machine != EM_X86_64 && machine != EM_386)
        return NULL;
    if (address_size == arch_x86_64.address_size)
        return &arch_x86_64;
    return address_size == arch_i386.address_size ? &arch_i386 : NULL;
}

struct unwind_registers arch_read_registers(const struct arch *arch, uint64_t mask,
                                            struct span values)
{
    uint64_t sampled[64];
    uint64_t present = 0;
    struct cursor cursor = cursor_over(values);
    for (; mask && cursor_left(&cursor) >= sizeof *sampled; mask &= mask - 1) {
        sampled[__builtin_ctzll(mask)] = cursor_u64(&cursor);
        present |= mask & -mask;
    }

    struct unwind_registers registers = { 0 };
    for (unsigned column = 0; column <= arch->pc; column++) {
        unsigned number = arch->perf_registers[column];
        if (!(present >> number & 1))
            continue;
        registers.values[column] =
            arch->address_size == 4 ? (uint32_t)sampled[number] : sampled[number];
        registers.known |= UINT64_C(1) << column;
    }
    return registers;
}
