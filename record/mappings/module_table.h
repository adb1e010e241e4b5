// The modules that any process has mapped, each opened once.
#pragma once

#include "record/names/namer.h"
#include "runtime/runtimes.h"
#include "unwind/module_cfi.h"

struct known_module {
    /** Owns its module, which is NULL once it has been retired. */
    struct module_cfi cfi;
    module_id id;
    /** Of the file on disk, of which it may be a member. */
    struct build_id build_id;
    uint64_t inode;
    /** Else its mapping gave a build id instead. */
    bool is_by_inode;
    /** How many mappings of live processes show it. */
    size_t uses;
    /** The batch in which its file was last seen to be sound. */
    uint64_t checked_batch;
    bool is_idle;
    bool is_spoiled;
    struct runtime_claims claims;
    /** Where a process begins in it, or 0. */
    uint64_t entry_svma;
};

/** Start with a zeroed one, and set the first five fields. */
struct module_table {
    struct profile *profile;
    const struct source *source;
    const struct timeline *timeline;
    /** Takes over the modules that are retired. */
    struct namer *namer;
    /** Where else binaries and debug files may be. May be NULL. */
    const struct debug_search *copies;

    VECTOR(struct known_module *) all;
    /** Those that nothing maps any more, the oldest first. */
    VECTOR(struct known_module *) idle;
    /** How many of `all` are retired; and the bytes of CFI that all retired ones had. */
    size_t retired_count;
    size_t retired_cfi_bytes;
    /** Of all processes together, with a module or without. */
    size_t mapping_count;
    /** By path and inode, and by path and build id. */
    struct id_index index;
    /** From the first to the last compiling of CFI in this batch; 0 if there was none. */
    uint64_t cfi_started;
    uint64_t cfi_ended;
};

void module_table_deinit(struct module_table *modules);

/** The module that the event maps; NULL for plain memory. Its `file` is NULL if that is lost. */
struct known_module *module_table_find(struct module_table *modules, const struct event *event);
uint64_t known_module_load_bias(const struct known_module *module,
                                const struct mapping_event *mapping);
/** Each mapping holds its module. These accept NULL. */
void module_table_hold(struct module_table *modules, struct known_module *module);
void module_table_release(struct module_table *modules, struct known_module *module);

/** NULL where the file is lost, or has been overwritten. */
const struct elf_file *module_table_file(const struct module_table *modules,
                                         struct known_module *module);
enum lul_status module_table_find_rule(struct module_table *modules, struct known_module *module,
                                       uint64_t svma, struct lul_row *ret);

/** Call after each batch of events. */
void module_table_end_batch(struct module_table *modules);
size_t module_table_cfi_bytes(const struct module_table *modules);

void module_table_copy_rows(struct module_table *modules, struct copier *copier);
