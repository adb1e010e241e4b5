// The modules that any process has mapped, each opened once, and the frames within them.
#pragma once

#include "record/context.h"
#include "record/namer.h"
#include "unwind/module_cfi.h"

struct catalog_module {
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

struct catalog {
    struct record_context *context;
    struct namer *namer;
    /** NULL until some module has labels. */
    struct labeller *labeller;
    VECTOR(struct catalog_module *) modules;
    /** Those that nothing maps any more, the oldest first. */
    VECTOR(struct catalog_module *) idle;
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

MUST_CHECK struct error *catalog_init(struct catalog *catalog, struct record_context *context,
                                      bool use_dwarf);
void catalog_deinit(struct catalog *catalog);

/** The module that the event maps; NULL for plain memory. Its `file` is NULL if that is lost. */
struct catalog_module *catalog_module_of(struct catalog *catalog, const struct event *event);
/** Each mapping holds its module. These accept NULL. */
void catalog_hold(struct catalog *catalog, struct catalog_module *module);
void catalog_release(struct catalog *catalog, struct catalog_module *module);

/** NULL where the file is lost, or has been overwritten. */
const struct elf_file *catalog_file(const struct catalog *catalog, struct catalog_module *module);
enum lul_status catalog_find_rule(struct catalog *catalog, struct catalog_module *module,
                                  uint64_t svma, struct lul_row *ret);

// Each gives the same frame for the same arguments, and sees to its name.
frame_id catalog_frame(struct catalog *catalog, struct catalog_module *module, uint64_t svma,
                       uint64_t start_svma);
frame_id catalog_kernel_frame(struct catalog *catalog, uint64_t avma);
frame_id catalog_label(struct catalog *catalog, const char *name);

/** Call after each batch of events. */
void catalog_end_batch(struct catalog *catalog);
size_t catalog_cfi_bytes(const struct catalog *catalog);

/** Keeps the frames that have been copied already. The namer must have answered all. */
void catalog_transfer(struct catalog *catalog, struct transfer *transfer);
