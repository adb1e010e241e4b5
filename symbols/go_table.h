// The table from which Go's runtime makes its own tracebacks. Stripping leaves it in.
#pragma once

#include "module/elf_file.h"
#include "symbols/common/source_place.h"

struct go_table;

/** NULL where `file` was not made by Go 1.18 or later. Borrows `file`. */
struct go_table *go_table_create(const struct elf_file *file);
void go_table_destroy(struct go_table *table);

/**
 * Fills the empty `ret` with the places of `svma`, if Go compiled it. The strings live as long as
 * the file. Returns false, and gives only the function, where its inlined calls can't be read.
 */
bool go_table_lookup(const struct go_table *table, uint64_t svma, struct source_places *ret);
/** Whether Go's own tracebacks end in the function at `svma`, as in runtime.mstart. */
bool go_table_is_root(const struct go_table *table, uint64_t svma);
