// Inlined calls, files and lines from DWARF. Only the units that lookups hit are read.
#pragma once

#include "module/module.h"
#include "symbols/common/problems.h"
#include "symbols/common/source_place.h"

struct dwarf_reader;

/** NULL where the module has no DWARF that can be read. Borrows both arguments. */
struct dwarf_reader *dwarf_reader_create(struct module *module, struct problems *problems);
void dwarf_reader_destroy(struct dwarf_reader *reader);

/**
 * Fills the empty `ret` as symbolizer_lookup() does. `function`, unless NULL, is taken as the name
 * of the real function.
 */
void dwarf_reader_lookup(struct dwarf_reader *reader, uint64_t svma, const char *function,
                         struct source_places *ret);

/**
 * The function that is called by the instruction whose last byte is at `call_svma`, at the line
 * that declares it; zeroed where the compiler has not told. The last lookup's strings stay.
 */
struct source_place dwarf_reader_find_callee(struct dwarf_reader *reader, uint64_t call_svma);

/**
 * Replaces the content of `ret` with the real function at `svma`, and then the calls that are
 * inlined there. The names live as long as the reader, which must have done no other kind of
 * lookup.
 */
void dwarf_reader_lookup_for_compiler(struct dwarf_reader *reader, uint64_t svma,
                                      struct compiler_places *ret);
