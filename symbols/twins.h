// Chooses a name for code that several functions share, because theirs was equal.
#pragma once

#include "symbols/identity.h"

/** The functions at one address. A zeroed one is ready. */
struct twins {
    struct symbol symbol;
    /** Empty unless they were folded. */
    struct symbols all;
    /** Theirs, demangled. */
    VECTOR(char *) names;
};

void twins_deinit(struct twins *twins);
/** Returns whether `symbol` has any. It is quick for the same symbol as the last time. */
bool twins_find(struct twins *twins, const struct module_symbols *symbols, struct symbol symbol);

/**
 * `places` are those that the debug information has for the code, if any, and so those of one twin.
 * Makes them those of `called`, if that is the start of a twin. Else marks them
 * as folded.
 */
void twins_choose(const struct twins *twins, struct source_place called,
                  struct source_places *places);
