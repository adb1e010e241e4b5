// Finds the very file that a mapping shows, which its path may no longer lead to.
#pragma once

#include "module/debug_search.h"
#include "module/elf_file.h"
#include "source/event.h"

struct mapped_file_query {
    const struct mapping_event *mapping;
    /** A thread of the process; 0 if the mapping is from a stored recording. */
    pid_t tid;
    /** By when the file was mapped, in Unix nanoseconds; 0 if unknown. */
    uint64_t unix_ns;
    /** Where else a file with the mapping's build id may be. May be NULL. */
    const struct debug_search *copies;
};

/** Whether the mapping is of a file, or of the vdso, rather than of plain memory. */
bool mapping_has_file(const struct mapping_event *mapping);
/** Its offset is in the file on disk, of which `file` may be a member. */
bool mapping_shows_code_of(const struct mapping_event *mapping, const struct elf_file *file);
/** The mapping's path without " (deleted)". The caller frees it. */
char *mapping_plain_path(const struct mapping_event *mapping);

/** Sets `ret` to NULL, with no error, if what is mapped is no ELF file: a JIT's memory. */
MUST_CHECK struct error *mapped_file_open(const struct mapped_file_query *query,
                                          struct elf_file **ret);

/**
 * Whether `file`, which has the mapping's path and its build id or inode, is still what that path
 * holds. A rebuilt file often gets its old inode, and one that differs only in names its old id.
 * `was_in_other_root`: the process through which it was opened had a root of its own.
 * `is_mapped`: some process has it mapped, as far as we know.
 */
bool mapped_file_is(const struct mapped_file_query *query, const struct elf_file *file,
                    bool was_in_other_root, bool is_mapped);
