// ELF files that are mapped from inside another file, such as a zip that stores them on whole
// pages.
#pragma once

#include "module/elf_file.h"

/** Whether the file, which may be a member, has code within `size` bytes at the container's
 * `offset`. */
bool elf_file_has_code_at(const struct elf_file *file, uint64_t offset, uint64_t size);

/** Where the member that has code within those bytes starts; 0 if there is none. */
uint64_t member_find(struct span container, uint64_t offset, uint64_t size);

/** "bundle.zip!/lib/member.so", or "bundle!/0x1000" if it has no name. The caller frees it. */
char *member_path(const struct elf_file *member);
