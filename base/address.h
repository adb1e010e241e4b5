// Kinds of address. Names carry the kind as a suffix:
//
//   avma  an address in a running process
//   svma  an address as the ELF file states it: avma minus the module's load bias
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** From `start` up to, but without, `end`. */
struct address_range {
    uint64_t start;
    uint64_t end;
};

static inline bool range_contains(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}
