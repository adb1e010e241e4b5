// Asks the symbolizer about files that a SCRATCH_TEST has built.
#pragma once

#include "symbols/symbolizer.h"
#include "tests/support/shell.h"

/** `folder`, which may be NULL, is searched for debug files. It lasts until the test ends. */
struct symbolizer *symbolizer_for(const char *path, const char *folder);

/** Where `nm` says that a symbol is. */
struct address_range symbol_range(const char *path, const char *symbol);

/** "function;inlined;inlined", or "" where it has no name. */
const char *names_at(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma);
/** Each distinct "function file:line;inlined file:line" in the range, a line each; no folders. */
const char *places_in(struct symbolizer *symbolizer, struct address_range svmas);
/** Takes all of them: "cause | advice", a line each. */
const char *problems_of(struct symbolizer *symbolizer);
