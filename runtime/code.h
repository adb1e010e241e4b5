// A piece of code that a JIT made.
#pragma once

#include "base/address.h"
#include "base/cursor.h"
#include "base/vector.h"

/** A larger piece counts as damage. */
#define JIT_CODE_MAX_SIZE (256 * MIB)

struct jit_line {
    /** From the start of the code. The line holds up to the next one's offset. */
    uint32_t offset;
    uint32_t line;
    /** An offset into `files`. */
    uint32_t file;
};

struct jit_code {
    /** Never 0, and never used twice while sps runs. Code that moves gets a new one. */
    uint64_t id;
    struct address_range avmas;
    char *name;
    /** Empty where the JIT gave no CFI. */
    struct byte_vector eh_frame;
    /** Where `eh_frame` counts as placed, for its relative pointers. */
    uint64_t eh_frame_avma;

    // Private.
    VECTOR(struct jit_line) lines;
    VECTOR(char) files;
    /** It took its place between these two times. */
    uint64_t placed_after;
    uint64_t placed_at;
    /** From when it may be found. */
    uint64_t valid_from;
    size_t references;
};

/** Stands for code at a time when it may or may not have been replaced yet. */
extern const struct jit_code jit_code_in_doubt;

/** With one reference, and neither a name nor a place. */
struct jit_code *jit_code_create(void);
/** A copy of `code` that starts at `avma`. */
struct jit_code *jit_code_moved(const struct jit_code *code, uint64_t avma);
/** Drops a reference. Accepts NULL. */
void jit_code_release(struct jit_code *code);

/** The memory that it takes. */
size_t jit_code_bytes(const struct jit_code *code);

/** Returns false, and changes nothing, where no code could be of this place and size. */
bool jit_code_describe(struct jit_code *code, uint64_t avma, uint64_t size, const char *name);

/** The line at `avma` and its file; 0 and NULL where unknown. */
uint32_t jit_code_line(const struct jit_code *code, uint64_t avma, const char **file_ret);
