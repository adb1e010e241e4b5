// What plt.c asks of the file for an architecture.
#pragma once

#include "module/elf_file.h"
#include "symbols/dynamic.h"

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

struct stub_reader {
    /** The type of relocation for an indirect function. */
    uint32_t irelative;
    /** The code of a C library's __restore_rt, if that has CFI. */
    struct span signal_return;
    /** The stub that holds `svma`, in a section that starts at `first_svma`. */
    struct stub (*stub_around)(const struct elf_file *file, const struct dynamic_tables *dynamic,
                               uint64_t first_svma, uint64_t svma);
    bool (*is_jump_to)(const struct elf_file *file, uint64_t svma, uint64_t target_svma);
};

extern const struct stub_reader stub_reader_x86_64;
extern const struct stub_reader stub_reader_i386;
extern const struct stub_reader stub_reader_aarch64;
