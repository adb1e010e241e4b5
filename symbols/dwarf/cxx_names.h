// GCC gives no linkage name to a C++ function that is local to its unit. This spells one from the
// entries, as the demangler would, so that its inlined calls and its symbol count as one function.
#pragma once

#include "base/alloc.h"
#include "symbols/dwarf/naming.h"

/** `function` is a declaration that has a name. The caller frees the result. */
ALLOCATES char *cxx_function_name(struct naming *naming, struct entry function,
                                  bool with_parameters);
