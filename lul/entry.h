// The entries of .eh_frame and .debug_frame: FDEs, one a function, and the CIEs that they share.
#pragma once

#include "base/address.h"
#include "base/cursor.h"

struct lul_section {
    /** May run on past the last entry of .eh_frame, where only its start is known. */
    struct span bytes;
    uint64_t svma;
    uint8_t address_size;
    bool is_debug_frame;
};

/** DW_EH_PE_*: a format in the low half, and what the value is relative to in the high half. */
enum pointer_encoding {
    POINTER_NATIVE = 0x00,
    POINTER_ULEB = 0x01,
    POINTER_U16 = 0x02,
    POINTER_U32 = 0x03,
    POINTER_U64 = 0x04,
    POINTER_SIGNED_NATIVE = 0x08,
    POINTER_SLEB = 0x09,
    POINTER_S16 = 0x0a,
    POINTER_S32 = 0x0b,
    POINTER_S64 = 0x0c,
    POINTER_FORMAT_MASK = 0x0f,
    POINTER_FROM_HERE = 0x10,
    POINTER_FROM_SECTION = 0x30,
};

/** What every entry starts with. */
struct lul_entry {
    bool is_cie;
    /** Of an FDE. */
    uint64_t cie_offset;
    uint64_t next_offset;
    struct cursor body;
};

struct lul_cie {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
    struct span program;
};

struct lul_fde {
    struct address_range svmas;
    struct span program;
};

/** Fails `cursor`, which is inside `section`, on an encoding that has no meaning there. */
uint64_t lul_read_pointer(const struct lul_section *section, struct cursor *cursor,
                          uint8_t encoding);

// These return false for damage. The first also does at the end of the section.
bool lul_read_entry(const struct lul_section *section, uint64_t offset, struct lul_entry *ret);
bool lul_read_cie(const struct lul_section *section, uint64_t offset, struct lul_cie *ret);
bool lul_read_fde(const struct lul_section *section, const struct lul_cie *cie, struct cursor body,
                  struct lul_fde *ret);
