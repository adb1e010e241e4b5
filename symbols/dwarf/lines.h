// A unit's files and lines, read on first use. The strings live in the unit's cache.
#pragma once

#include "symbols/common/source_place.h"
#include "symbols/dwarf/unit.h"

/** The path of the file with that number, or NULL. */
const char *unit_file(struct dwarf_unit *unit, uint64_t number);
/** Sets the file and line of `place` to those of `svma`, where they are known. */
void unit_locate(struct dwarf_unit *unit, uint64_t svma, struct source_place *place);
/** Sets them from a file's number and a line, as the entry of an inlined call has them. */
void unit_locate_call(struct dwarf_unit *unit, uint64_t file, uint32_t line,
                      struct source_place *place);

/** The line of `svma` just as the table has it, or 0. */
uint32_t unit_line_at(struct dwarf_unit *unit, uint64_t svma, uint32_t *discriminator_ret);

#define NEIGHBOURS_A_SIDE 8
/** An address in each of the lines before that of `svma`, and then after it; the nearest first. */
size_t unit_list_neighbours(struct dwarf_unit *unit, uint64_t svma,
                            uint64_t ret[2 * NEIGHBOURS_A_SIDE]);

void line_table_destroy(struct line_table *table);
