// The units of a file's DWARF.
//
// libdwarf is shown one unit at a time, as if that were all of .debug_info. Shown the whole, it
// would read every unit before the one that is wanted, and keep them all. So an entry's offset
// counts from the start of its unit, and references are followed without libdwarf.
#pragma once

#include "base/map.h"
#include "module/elf_file.h"
#include "symbols/dwarf/library.h"
#include "symbols/range_index.h"

/** What all the DWARF files of a module have in common. */
struct dwarf_pool {
    /** Where the module has code. Linkers leave discarded functions at other addresses. */
    struct address_range code;
    VECTOR(struct dwarf_unit *) open_units;
    /** Of the units' `caches`. */
    size_t cached_bytes;
    uint64_t clock;
    /** The first that was met. */
    struct error *damage;
};

struct unit_slot {
    uint64_t offset;
    /** NULL until it is used. */
    struct dwarf_unit *unit;
};

struct dwarf_file {
    struct dwarf_pool *pool;
    struct elf_file *elf;
    bool owns_elf;
    struct dwarf_sections sections;
    /** What dwz moved out of it, or NULL. */
    struct dwarf_file *shared;
    /** For a split file, the unit that stands for it in the module. */
    struct dwarf_unit *skeleton;
    /** Those below `scanned_size` in .debug_info. */
    VECTOR(struct unit_slot) slots;
    uint64_t scanned_size;
    /** Filled in by abbreviations.c. Each value is one block from malloc(). */
    struct map abbreviations;
    size_t abbreviations_cost;
};

/** What is kept about entries, by offset. */
enum unit_cache {
    CACHE_NAMES,
    CACHE_CHILDREN,
    CACHE_INLINED_CALLS,
    CACHE_COUNT,
};

struct dwarf_unit {
    struct dwarf_file *file;
    /** In .debug_info. */
    uint64_t offset;
    uint64_t size;
    uint64_t root_offset;
    uint64_t abbreviations_offset;
    uint16_t version;
    /** A DW_UT_*; DW_UT_compile before DWARF 5. */
    uint8_t type;
    uint8_t address_size;
    uint8_t offset_size;
    /** From the header, which has it since DWARF 5. */
    uint64_t dwo_id;

    /** NULL while it is closed. */
    struct dwarf_handle *handle;
    Dwarf_Error error;
    /** What unit_die() gave last. */
    Dwarf_Die die;
    uint64_t die_offset;
    uint64_t last_used;
    bool damaged;
    /** Each value is one block from malloc(). */
    struct map caches[CACHE_COUNT];

    // Filled in by the files that are named.
    struct abbreviations *abbreviations; // abbreviations.c; the file owns it
    struct unit_bases *bases;            // entry.c
    struct line_table *lines;            // lines.c
    struct dwarf_file *split;            // split.c
    struct range_index functions;        // functions.c
    bool functions_indexed;
    bool split_searched;
};

/** Gives NULL, and no error, where `elf` has no DWARF of this kind. */
MUST_CHECK struct error *dwarf_file_create(struct dwarf_pool *pool, struct elf_file *elf,
                                           bool split, struct dwarf_file **ret);
/** Its units must be closed. */
void dwarf_file_destroy(struct dwarf_file *file);
DEFINE_GUARD(dwarf_file)

/** The unit that holds this offset in .debug_info, or NULL. */
struct dwarf_unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset);

#define dwarf_file_for_each_unit(unit, file)                                                       \
    for (struct dwarf_unit *unit = dwarf_file_unit_at(file, 0); unit;                              \
         (unit) = dwarf_file_unit_at(file, (unit)->offset + (unit)->size))

/** Takes the length that starts a unit or a table, and as many bytes. */
struct cursor take_contribution(struct cursor *section, uint8_t *offset_size_ret);

/** libdwarf's view of an entry, until the next call for this unit. NULL where that is damaged. */
Dwarf_Die unit_die(struct dwarf_unit *unit, uint64_t offset);
/** For the result of a libdwarf call that was given `&unit->error`. An error counts as damage. */
bool unit_succeeds(struct dwarf_unit *unit, int result);
void unit_mark_damaged(struct dwarf_unit *unit, const char *reason);

/** Takes over `block`, of `size` bytes, and returns it. */
void *unit_cache(struct dwarf_unit *unit, enum unit_cache cache, uint64_t offset, void *block,
                 size_t size);

/** Has libdwarf forget all but the `kept` units that it read last. */
void dwarf_pool_close_units(struct dwarf_pool *pool, size_t kept);
/** Those of its split and shared files too. Nothing from them may be in use. */
void dwarf_file_drop_caches(struct dwarf_file *file);
