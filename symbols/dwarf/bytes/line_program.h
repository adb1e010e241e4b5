// Runs a unit's line program.
#pragma once

#include "symbols/dwarf/bytes/forms.h"

struct line_row {
    uint64_t svma;
    uint32_t file;
    uint32_t line;
    /** Tells apart the blocks of one line. */
    uint32_t discriminator;
    /** `svma` is the end of the rows before it. */
    bool ends_sequence;
};

struct line_program {
    /** With no size of an address. */
    struct encoding encoding;
    /** The end of its header, which lists folders and files. */
    struct cursor files;
    /** Failed where the program is damaged. */
    struct cursor code;

    // Private.
    uint8_t instruction_unit;
    int8_t line_base;
    uint8_t line_range;
    uint8_t first_special_opcode;
    struct span operand_counts;
    struct line_row row;
};

/** Reads the header at the start of `section`. */
struct line_program line_program_start(struct cursor section);
/** The next row, or NULL at the end. */
const struct line_row *line_program_next(struct line_program *program);
