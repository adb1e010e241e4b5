// What is kept of a module's DWARF while it is read: its files, and their units.
#pragma once

#include "base/map.h"
#include "module/elf_file.h"
#include "symbols/common/range_index.h"
#include "symbols/dwarf/bytes/forms.h"

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_STR,
    SECTION_STR_OFFSETS,
    SECTION_LINE,
    SECTION_LINE_STR,
    SECTION_ADDR,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_ARANGES,
    SECTION_COUNT,
};

/** `split`: in a .dwo or .dwp file. */
const char *dwarf_section_name(enum dwarf_section section, bool split);

/** What all the DWARF files of a module have in common. */
struct dwarf_pool {
    /** Where the module has code. Linkers leave discarded functions at other addresses. */
    struct address_range code;
    /** Of the units' `caches`. */
    size_t cached_bytes;
    /** The first that was met. It has no advice, unless the file is only too new. */
    struct error *damage;
    /** A limit has cut a name, or a list of inlined calls. */
    bool has_cut_names;
    /** They take room, and only a compiler's profile needs them. */
    bool keeps_discriminators;
};

struct unit_slot {
    uint64_t offset;
    /** NULL until it is used. */
    struct dwarf_unit *unit;
};

/** See budget.h. */
struct dwarf_budget {
    /** Of the DWARF that it was granted for. */
    size_t size;
    size_t tables_left;
    size_t work_left;
    size_t most_work;
};

/** A file on disk. Split units that lie in the same one each see it as a `struct dwarf_file`. */
struct dwarf_source {
    struct elf_file *elf;
    /** A .dwo or .dwp file. */
    bool is_split;
    struct dwarf_budget budget;
};

struct dwarf_file {
    struct dwarf_pool *pool;
    struct dwarf_source *source;
    struct span sections[SECTION_COUNT];
    /** What dwz moved out of it, or NULL. */
    struct dwarf_file *shared;
    /** For a split file, the unit that stands for it in the module. */
    struct dwarf_unit *skeleton;
    /** Those below `scanned_size` in .debug_info. */
    VECTOR(struct unit_slot) slots;
    uint64_t scanned_size;
    /** Filled in by abbreviations.c. Each value is one block from malloc(). */
    struct map abbreviations;
    /** Filled in by lines.c, by offset. */
    struct map line_tables;
};

/** What is kept about entries, by offset. */
enum unit_cache {
    CACHE_NAMES,
    CACHE_CHILDREN,
    CACHE_INLINED_CALLS,
    CACHE_PATHS, // by the number of the file instead
    CACHE_COUNT,
};

struct dwarf_unit {
    struct dwarf_file *file;
    /** In .debug_info. */
    uint64_t offset;
    uint64_t size;
    uint64_t root_offset;
    uint64_t abbreviations_offset;
    struct encoding encoding;
    /** A DW_UT_*; DW_UT_compile before DWARF 5. */
    uint8_t type;
    /** From the header, which has it since DWARF 5. */
    uint64_t dwo_id;

    bool damaged;
    /** Each value is one block from malloc(). */
    struct map caches[CACHE_COUNT];

    // Filled in by the files that are named.
    struct abbreviations *abbreviations; // abbreviations.c; the file owns it
    struct line_table *lines;            // lines.c; likewise
    struct unit_bases *bases;            // entry.c
    struct dwarf_unit *split;            // split.c; this unit owns its file
    struct range_index functions;        // functions.c
    bool functions_indexed;
    bool split_searched;
};

void unit_mark_damaged(struct dwarf_unit *unit, const char *reason);
/** Likewise, but as unsupported, if `version` is one that DWARF may get. */
void unit_refuse_newer(struct dwarf_unit *unit, uint16_t version);
