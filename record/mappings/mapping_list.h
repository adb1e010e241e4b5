// The executable mappings of one process. Each holds its module.
#pragma once

#include "record/mappings/module_table.h"

struct mapping {
    struct address_range avmas;
    uint64_t load_bias;
    /** NULL for code that is in no file. */
    struct known_module *module;
    /** Its place in the order in which the process made them. */
    uint64_t number;
    /** The memory has been seen to hold a copy of the module's code. */
    bool is_moved;
};

/** A file's code, over which memory has been mapped that may get a copy of it. */
struct covered_code {
    struct mapping mapping;
    uint64_t since;
};

/** In order of address, and never overlapping. Start with a zeroed one, and set `modules`. */
struct mapping_list {
    VECTOR_FIELDS(struct mapping);
    struct module_table *modules;
    uint64_t made;
    /** How many are of modules in which a runtime lives. */
    size_t with_runtimes;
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
    size_t count = vector_count_up_to(list, avmas.start, avma);
    const struct mapping *mapping = count ? &list->items[count - 1] : NULL;
    return mapping && avma < mapping->avmas.end ? mapping : NULL;
}

static inline bool mapping_has_runtime(const struct mapping *mapping)
{
    return mapping->module && mapping->module->claims.residents;
}
