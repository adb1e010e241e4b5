// The life of a file's DWARF.
#pragma once

#include "symbols/dwarf/state.h"

/** Gives NULL, and no error, where `source` has no DWARF. Borrows both arguments. */
MUST_CHECK struct error *dwarf_file_create(struct dwarf_pool *pool, struct dwarf_source *source,
                                           struct dwarf_file **ret);
void dwarf_file_destroy(struct dwarf_file *file);
DEFINE_GUARD(dwarf_file)

/** Those of its split and shared files too. Nothing from them may be in use. */
void dwarf_file_drop_caches(struct dwarf_file *file);
