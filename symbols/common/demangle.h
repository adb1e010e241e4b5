// From a linker's name for a function to the programmer's.
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

/** Whether `symbol` starts as those of C++, Rust or D do. */
bool is_mangled(const char *symbol);

/**
 * Demangles C++, Rust and D, and drops what only tells copies of one function apart: versions,
 * the suffixes of optimisations such as ".isra.0", Rust's hash and the return type of a template.
 * The caller frees the result.
 */
ALLOCATES char *demangle(const char *symbol);
