// Machine code as text, through capstone.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/**
 * Visits the instructions of a file from `first_svma` to a little past `last_svma`. `callee` is
 * the name of the function that one calls, or "". Fails unless the file has `build_id`, in hex.
 */
MUST_CHECK struct error *disassemble(const char *path, const char *build_id, uint64_t first_svma,
                                     uint64_t last_svma,
                                     void (*visit)(uint64_t svma, size_t size, const char *text,
                                                   const char *callee, void *context),
                                     void *context);
