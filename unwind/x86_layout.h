// Works out the layout of a frame without CFI, by following its code. See struct arch.
#pragma once

#include "unwind/arch.h"

bool x86_layout_from_exit(const struct arch *arch, struct code_space *space,
                          struct code_address address, struct frame_layout *ret);
enum reach x86_layout_from_entry(const struct arch *arch, struct code_space *space, uint64_t entry,
                                 uint64_t avma, bool use_fp, struct frame_layout *ret);
bool x86_is_entering_handler(const struct arch *arch, struct code_space *space,
                             struct code_address address);
bool x86_has_switched_stacks(const struct arch *arch, struct code_space *space, uint64_t entry,
                             uint64_t avma);
