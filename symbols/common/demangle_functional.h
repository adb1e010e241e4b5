// The symbols of OCaml and of Haskell's GHC. The caller frees each result.
#pragma once

#include <stdbool.h>

bool is_ocaml(const char *symbol);
/** "Stdlib.List.map" for "camlStdlib__List__map_282". The number changes with each edit. */
char *demangle_ocaml(const char *symbol);

/**
 * "GHC.Base.map" for "base_GHCziBase_map_info"; NULL for what is no such symbol. Unless its file
 * `is_by_ghc`, also for one that a C programmer might write, such as "File_get_info".
 */
char *demangle_ghc(const char *symbol, bool is_by_ghc);
