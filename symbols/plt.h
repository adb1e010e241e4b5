// The stubs through which code calls into other modules, and their like.
#pragma once

#include "module/elf_file.h"
#include "symbols/dynamic.h"

/** Where a stub leads. */
struct plt_target {
    uint64_t stub_svma;
    /** As stored; NULL for an indirect function of the same module. */
    const char *symbol;
    /** The function that chooses that indirect function's code. */
    uint64_t resolver_svma;
};

/** Whether `svma` is in a section of stubs. */
bool plt_contains(const struct elf_file *file, uint64_t svma);

/** Decodes the stub at `svma`. Without section headers it knows only stubs that bind lazily. */
bool plt_find_target(const struct elf_file *file, const struct dynamic_tables *dynamic,
                     uint64_t svma, struct plt_target *ret);

/** For code that goes through a slot with no stub, as after -fno-plt: its symbol, or NULL. */
const char *plt_slot_symbol(const struct elf_file *file, const struct dynamic_tables *dynamic,
                            uint64_t slot_svma);

/** Whether the function at `svma` does nothing but jump to `target_svma`. */
bool is_jump_to(const struct elf_file *file, uint64_t svma, uint64_t target_svma);
/** Whether the code at `svma` is that to which a signal handler returns on x86-64. */
bool is_signal_return(const struct elf_file *file, uint64_t svma);
