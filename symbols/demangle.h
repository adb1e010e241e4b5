// From a linker's name for a function to the programmer's.
#pragma once

#include "base/alloc.h"

/**
 * Demangles C++, Rust and D, and drops what only tells copies of one function apart: versions,
 * the suffixes of optimisations such as ".isra.0", Rust's hash and the return type of a template.
 * The caller frees the result.
 */
ALLOCATES char *demangle(const char *symbol);
