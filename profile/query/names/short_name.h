// Demangled names, shortened to what tells functions apart.
#pragma once

#include "base/alloc.h"

/**
 * Drops return types, template and generic arguments, parameters, qualifiers and the marks of a
 * compiler's clones from a C++, Rust, Go or D name. A name that it can't parse stays whole.
 */
ALLOCATES char *short_name(const char *name);
