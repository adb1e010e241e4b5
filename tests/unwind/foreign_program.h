// A static program for AArch64, built on any host, as a code space. A frame's tag is its address.
#pragma once

#include "unwind/code_space.h"
#include "unwind/module_cfi.h"

/** Code that no file holds. */
#define TRAMPOLINE_SIZE 8

struct foreign_program {
    struct code_space space;
    struct module_cfi cfi;
    /** Set these before the first walk. */
    bool hides_cfi;
    const struct dialect *dialect;
    /** Where signal handlers return to, or 0; and the code there. */
    uint64_t trampoline;
    uint8_t trampoline_code[TRAMPOLINE_SIZE];
};

/** Builds ./app in a SCRATCH_TEST, from arguments for clang. */
void foreign_program_build(const char *arguments);
/** Opens ./app, until the test ends. */
struct foreign_program *foreign_program_open(void);
/** The address of one of ./app's symbols. */
uint64_t foreign_symbol(const char *name);
