// Code that a program has copied from its file into other memory at the same address, as is done to
// get huge pages. The mapping then tells nothing of the file.
#pragma once

#include "module/elf_file.h"
#include "source/source.h"

/** It ends at or before its start if they have nothing in common. */
static inline struct address_range range_intersection(struct address_range a,
                                                      struct address_range b)
{
    return (struct address_range){ MAX(a.start, b.start), MIN(a.end, b.end) };
}

enum likeness {
    LIKENESS_SAME,
    LIKENESS_OTHER,
    LIKENESS_BLANK,      // the copy may be under way
    LIKENESS_UNREADABLE, // the process is gone
};

/** Compares some of the process's memory in `avmas` with what `file` would put there. */
enum likeness moved_code_compare(pid_t tid, struct address_range avmas, const struct elf_file *file,
                                 uint64_t load_bias);

/**
 * For code that was moved before we knew the process. Hands over, for each copy that lies next to
 * a part of its file, the EVENT_MAPPING that it has replaced.
 */
void moved_code_search(pid_t pid, pid_t tid, uint64_t time, event_handler *handle, void *context);
