// From a linker's name for a function to the programmer's.
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

/** Whether `symbol` starts as those of C++, Rust or D do. */
bool is_mangled(const char *symbol);
/** Its legacy names are valid C++ too. */
bool may_be_rust(const char *symbol);
/** Whether it names a part or a special copy of a function, as "f.cold" and "f.isra.0" do. */
bool is_piece(const char *symbol);

/** Cuts off a version, and the suffixes of optimisations such as ".isra.0". */
void drop_copy_suffixes(char *symbol);

/**
 * Demangles C++, Rust, D, OCaml and Haskell, and drops what only tells copies of one function
 * apart: those suffixes, Rust's hash and the return type
 * of a template. The caller frees the result.
 */
ALLOCATES char *demangle(const char *symbol);
