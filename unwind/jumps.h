// The calls and jumps in a file's machine code.
#pragma once

#include "module/elf_file.h"

struct destination {
    /** 0 where a register holds it. */
    uint64_t svma;
    /** It is not the code that is at `svma`, but a pointer to it. */
    bool is_slot;
};

/** What an instruction does to the flow of control. */
struct transfer {
    enum {
        TRANSFER_NONE,
        TRANSFER_RETURN,
        TRANSFER_CALL,
        TRANSFER_JUMP,
        TRANSFER_BRANCH
    } kind;
    /** 0 where the code ends. */
    size_t size;
    struct destination to;
};

struct transfer transfer_at(const struct elf_file *file, uint64_t svma);

/** Of the call that ends at `return_svma`; zeroed where there is none. */
struct destination call_destination(const struct elf_file *file, uint64_t return_svma);

struct jump {
    /** Its last byte. */
    uint64_t svma;
    struct destination to;
    bool is_conditional;
};

struct jumps {
    VECTOR_FIELDS(struct jump);
};

/** Appends the jumps in `function` that leave it, or may. */
void list_exits(const struct elf_file *file, struct address_range function, struct jumps *ret);

/** The CFA's distance from the stack pointer where a function begins. */
int32_t entry_cfa_offset(const struct elf_file *file);
