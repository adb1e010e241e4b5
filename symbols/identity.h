// What symbols alone tell of which function is which.
#pragma once

#include "symbols/common/source_place.h"
#include "symbols/module_symbols.h"

struct function_identity symbol_identity(struct symbol symbol);

/** Whether both are of one function, as "f" and "f.cold" are. False if either is none. */
bool symbols_share_function(struct symbol first, struct symbol second);

/**
 * Whether `symbol` starts code that a linker or a compiler has made several functions share,
 * because theirs was equal. Then appends those twins, unless `ret` is NULL.
 */
bool symbol_find_twins(const struct module_symbols *symbols, struct symbol symbol,
                       struct symbols *ret);
