// The modules that any process has mapped, each opened once, and the frames within them.
#pragma once

#include "record/context.h"
#include "record/names/namer.h"
#include "unwind/module_cfi.h"

struct known_module {
    /** Owns its module, which is NULL once it has been retired. */
    struct module_cfi cfi;
    module_id id;
    uint64_t inode;
    /** Else its mapping gave a build id instead. */
    bool is_by_inode;
    /** How many mappings of live processes show it. */
    size_t uses;
    /** The batch in which its file was last seen to be sound. */
    uint64_t checked_batch;
    bool is_idle;
    bool is_spoiled;
    bool is_go;
    bool has_labels;
    /** Where a process begins in it, or 0. */
    uint64_t entry_svma;
};

struct module_table {
    struct record_context *context;
    struct namer *namer;
    /** NULL until some module has labels. */
    struct labeller *labeller;
    VECTOR(struct known_module *) modules;
    /** Those that nothing maps any more, the oldest first. */
    VECTOR(struct known_module *) idle;
    /** How many of `modules` are retired; and the bytes of CFI that all retired ones had. */
    size_t retired_count;
    size_t retired_cfi_bytes;
    /** By path and inode, and by path and build id. */
    struct id_index module_index;
    /** The profile's frames in files and in the kernel, by module and address. */
    struct id_index frame_index;
    /** Frames that stand for no address, such as "[kernel]", by name. */
    struct id_index label_index;
    /** 0 until it is needed. */
    module_id kernel;
    /** From the first to the last compiling of CFI in this batch; 0 if there was none. */
    uint64_t cfi_started;
    uint64_t cfi_ended;
};

MUST_CHECK struct error *module_table_init(struct module_table *module_table,
                                           struct record_context *context, bool use_dwarf);
void module_table_deinit(struct module_table *module_table);

/** The module that the event maps; NULL for plain memory. Its `file` is NULL if that is lost. */
struct known_module *module_table_find(struct module_table *module_table,
                                       const struct event *event);
/** Each mapping holds its module. These accept NULL. */
void module_table_hold(struct module_table *module_table, struct known_module *module);
void module_table_release(struct module_table *module_table, struct known_module *module);

/** NULL where the file is lost, or has been overwritten. */
const struct elf_file *module_table_file(const struct module_table *module_table,
                                         struct known_module *module);
enum lul_status module_table_find_rule(struct module_table *module_table,
                                       struct known_module *module, uint64_t svma,
                                       struct lul_row *ret);

// Each gives the same frame for the same arguments, and sees to its name.
frame_id module_table_frame(struct module_table *module_table, struct known_module *module,
                            uint64_t svma, uint64_t start_svma);
frame_id module_table_kernel_frame(struct module_table *module_table, uint64_t avma);
frame_id module_table_label(struct module_table *module_table, const char *name);

/** Call after each batch of events. */
void module_table_end_batch(struct module_table *module_table);
size_t module_table_cfi_bytes(const struct module_table *module_table);

/** Keeps the frames that have been copied already. The namer must have answered all. */
void module_table_copy_rows(struct module_table *module_table, struct copier *copier);
