// The executable mappings of one process. Each holds its module.
#pragma once

#include "record/mappings/mapping_set.h"
#include "record/mappings/module_table.h"

/** A file's code, over which memory has been mapped that may get a copy of it. */
struct covered_code {
    struct mapping mapping;
    uint64_t since;
};

/** Start with a zeroed one, and set `modules`. */
struct mapping_list {
    struct mapping_set all;
    /** Copies of those that have a module, and of those in whose module a runtime lives. */
    struct mapping_set of_files;
    struct mapping_set with_runtimes;
    struct module_table *modules;
    uint64_t made;
    /** How many are of generated code. */
    size_t generated;
    /** Each holds its module. */
    VECTOR(struct covered_code) covered;
};

void mapping_list_deinit(struct mapping_list *list);
/** For an empty list. */
void mapping_list_inherit(struct mapping_list *list, const struct mapping_list *parent);

/** What is no longer as it was. */
struct code_changes {
    bool in_files;
    bool generated;
    /** Mappings in which a runtime lives have come or gone. */
    bool of_runtimes;
};

/** Puts the event's mapping, which is not empty, in place of whatever it overlaps. */
struct code_changes mapping_list_add(struct mapping_list *list, const struct event *event);

/** Gives covered code its place back where it has been copied. `tid` is 0 in a stored recording. */
struct code_changes mapping_list_uncover(struct mapping_list *list, pid_t tid, uint64_t time);

static inline const struct mapping *mapping_list_find(const struct mapping_list *list,
                                                      uint64_t avma)
{
    const struct mapping *mapping = mapping_set_next(&list->all, avma);
    return mapping && mapping->avmas.start <= avma ? mapping : NULL;
}
