#include "symbols/dwarf/state.h"

#include <inttypes.h>

#define NEWEST_VERSION 5
/** A higher number is more likely damage. */
#define LAST_LIKELY_VERSION 15

const char *dwarf_section_name(enum dwarf_section section, bool split)
{
#define NAMES(name)                                                                                \
    {                                                                                              \
        ".debug_" name, ".debug_" name ".dwo"                                                      \
    }
    static const char *const names[SECTION_COUNT][2] = {
        [SECTION_INFO] = NAMES("info"),         [SECTION_ABBREV] = NAMES("abbrev"),
        [SECTION_STR] = NAMES("str"),           [SECTION_STR_OFFSETS] = NAMES("str_offsets"),
        [SECTION_LINE] = NAMES("line"),         [SECTION_LINE_STR] = NAMES("line_str"),
        [SECTION_ADDR] = NAMES("addr"),         [SECTION_RANGES] = NAMES("ranges"),
        [SECTION_RNGLISTS] = NAMES("rnglists"), [SECTION_ARANGES] = NAMES("aranges"),
    };
    return names[section][split];
}

void unit_mark_damaged(struct dwarf_unit *unit, const char *reason)
{
    struct dwarf_pool *pool = unit->file->pool;
    unit->damaged = true;
    if (!pool->damage)
        pool->damage = error_create("the DWARF of %s is damaged in the unit at 0x%" PRIx64 ": %s",
                                    unit->file->source->elf->path, unit->offset, reason);
}

void unit_refuse_newer(struct dwarf_unit *unit, uint16_t version)
{
    struct dwarf_pool *pool = unit->file->pool;
    if (version <= NEWEST_VERSION || version > LAST_LIKELY_VERSION)
        return;
    unit->damaged = true;
    if (!pool->damage)
        pool->damage =
            error_advise(error_create("%s has DWARF of version %u, which is unsupported: inlined "
                                      "calls and lines are missing",
                                      unit->file->source->elf->path, version),
                         "Build it with -gdwarf-%u, or get a newer sps.", NEWEST_VERSION);
}
