// What is known of whether a function is alone with its name.
#pragma once

/** The values are stored. */
enum function_kind {
    FUNCTION_UNKNOWN,
    FUNCTION_GLOBAL, // its module has no other global one of that name
    FUNCTION_LOCAL,  // such as a static function or a closure
    FUNCTION_PIECE,  // such as "f.cold", where only its symbol tells: of a local f or a global one
    FUNCTION_FOLDED, // its code is that of others too, and any of them may have been called
    FUNCTION_KIND_COUNT,
};
