// The values of attributes, and of the tables of files, as each DW_FORM_* stores them.
#pragma once

#include <dwarf.h>

#include "base/cursor.h"

/** What the header of a unit or a line program says about the values after it. */
struct encoding {
    uint16_t version;
    uint8_t address_size;
    uint8_t offset_size;
};

/** Takes the length that starts a unit or a table, and as many bytes. */
struct cursor take_contribution(struct cursor *section, uint8_t *offset_size_ret);

#define SIZE_VARIES (-1)

/** SIZE_VARIES for an unknown form too. */
int form_size(struct encoding encoding, uint64_t form);
/** An unknown form fails the cursor. */
void skip_value(struct encoding encoding, struct cursor *values, uint64_t form);

struct form_value {
    /** Never DW_FORM_indirect. 0 where there is no value, or a block, or one of over 64 bits. */
    uint16_t form;
    union {
        /** As stored: an offset or an index is not followed. */
        uint64_t number;
        /** For DW_FORM_string. */
        const char *string;
    };
};

/** For DW_FORM_implicit_const, `values` must be at the constant in the abbreviation. */
struct form_value take_value(struct encoding encoding, struct cursor *values, uint64_t form);

/** Of any length: constants may be wider than 64 bits. */
static inline void skip_leb(struct cursor *cursor)
{
    while (cursor_u8(cursor) & 0x80)
        continue;
}
