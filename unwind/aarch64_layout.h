// Works out the layout of an AArch64 frame by following its code. See struct arch.
#pragma once

#include "unwind/arch.h"

bool a64_layout_from_exit(const struct arch *arch, struct code_space *space,
                          struct code_address address, struct frame_layout *ret);
enum reach a64_layout_from_entry(const struct arch *arch, struct code_space *space, uint64_t entry,
                                 uint64_t avma, bool use_fp, struct frame_layout *ret);
bool a64_is_entering_handler(const struct arch *arch, struct code_space *space,
                             struct code_address address);
bool a64_has_switched_stacks(const struct arch *arch, struct code_space *space, uint64_t entry,
                             uint64_t avma);

bool a64_mend_layout(struct code_space *space, uint64_t entry, uint64_t avma,
                     struct frame_layout *layout);
uint64_t a64_find_entry(struct code_space *space, uint64_t return_avma);
size_t a64_list_calls(struct code_space *space, uint64_t entry, struct call_site *sites,
                      size_t most);
