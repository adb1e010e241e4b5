// A module's CFI: its .eh_frame, and .debug_frame for what that leaves out.
#pragma once

#include "lul/table.h"
#include "module/module.h"

enum cfi_source {
    CFI_EH_FRAME,
    CFI_DEBUG_FRAME, // in the module or in its debug file
    CFI_SOURCE_COUNT,
};

/** Start with a zeroed one and set `module`. Each table is set up when it is first needed. */
struct module_cfi {
    struct module *module;
    struct {
        bool is_loaded;
        /** NULL where the module has no such section. */
        struct lul_table *table;
        size_t section_size;
    } sources[CFI_SOURCE_COUNT];
};

void module_cfi_deinit(struct module_cfi *cfi);

struct lul_table *module_cfi_table(struct module_cfi *cfi, enum cfi_source source);
enum lul_status module_cfi_find(struct module_cfi *cfi, uint64_t svma, struct lul_row *ret);
/** Of the work done so far. */
struct lul_stats module_cfi_stats(const struct module_cfi *cfi);
