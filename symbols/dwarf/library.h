// libdwarf, on bytes that are already in memory. Only library.c knows which version it is.
#pragma once

#include <dwarf.h>
#include <libdwarf.h>

#include "base/cursor.h"

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_STR,
    SECTION_STR_OFFSETS,
    SECTION_LINE,
    SECTION_LINE_STR,
    SECTION_ADDR,
    // libdwarf would index all of these at each opening, so ranges.c reads them.
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_ARANGES,
    SECTION_COUNT,
};

struct dwarf_sections {
    struct span spans[SECTION_COUNT];
    uint8_t address_size;
    /** From a .dwo or .dwp file. */
    bool split;
};

const char *dwarf_section_name(enum dwarf_section section, bool split);

struct dwarf_handle;

/** `shared` holds the strings that dwz moved out, and may be NULL. NULL where libdwarf refuses. */
struct dwarf_handle *dwarf_handle_create(const struct dwarf_sections *sections,
                                         const struct dwarf_sections *shared);
void dwarf_handle_destroy(struct dwarf_handle *handle);
Dwarf_Debug dwarf_handle_debug(const struct dwarf_handle *handle);
