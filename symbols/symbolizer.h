// An address in a module in; its function, inlined calls, files and lines out.
#pragma once

#include "base/error.h"
#include "module/module.h"
#include "symbols/common/source_place.h"

/** Names one module's addresses. One thread at a time may use it. */
struct symbolizer;

/** Reads nothing yet. Borrows `module`. Without `use_dwarf` it gives no lines or inlined calls. */
struct symbolizer *symbolizer_create(struct module *module, bool use_dwarf);
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_GUARD(symbolizer)

/**
 * Replaces the content of `ret` with the real function at `svma`, then the calls inlined into it,
 * the innermost last; with nothing where no name is sure. `start_svma` is the start of the
 * function as CFI gives it, or else `svma`. The strings live until the next call.
 */
void symbolizer_lookup(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                       struct source_places *ret);

/** What a caller tells of its callee, for code that several functions share. Zeroed: nothing. */
struct call_evidence {
    /** The last byte of the call, if that is in the same module. */
    uint64_t svma;
    /** The symbol that it went through, as stored, if it did. */
    const char *symbol;
};

/** Like symbolizer_lookup(), for an address that was reached by that call. */
void symbolizer_lookup_called(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                              struct call_evidence call, struct source_places *ret);

/**
 * The next reason, not taken yet, why lookups have given less than they might, or NULL: a stripped
 * module, a damaged or mismatched debug file. Its advice says what to install or rebuild.
 */
MUST_CHECK struct error *symbolizer_take_problem(struct symbolizer *symbolizer);
