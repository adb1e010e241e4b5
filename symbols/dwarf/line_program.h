// Runs a unit's line program.
//
// libdwarf could, but it takes some 100 bytes a row, and release 20210528 starts each sequence of
// DWARF 5 in file 0 instead of 1, which can't be told from its rows afterwards.
#pragma once

#include "base/cursor.h"

struct line_row {
    uint64_t svma;
    uint32_t file;
    uint32_t line;
    /** `svma` is the end of the rows before it. */
    bool ends_sequence;
};

struct line_program {
    uint16_t version;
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
