// A unit's functions and the calls that were inlined into them, by address.
#pragma once

#include "symbols/dwarf/entry.h"

struct entry unit_function_at(struct dwarf_unit *unit, uint64_t svma);

/** Of the calls that were inlined right into `caller`, a function or such a call: that at `svma`.
 */
struct entry entry_inlined_call_at(struct entry caller, uint64_t svma);

/** What the call in `function` whose last byte is at `svma` calls, where the compiler has told. */
struct entry entry_callee_at(struct entry function, uint64_t svma);
