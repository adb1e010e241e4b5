// A program or library that some process mapped, with the debug file that belongs to it.
#pragma once

#include "module/debug_search.h"
#include "module/elf_file.h"

struct module {
    /** As the process saw it, such as "/usr/lib/libc.so.6" or "[vdso]". */
    char *path;
    /** What to put before `path` and /usr/lib/debug to reach the process's files; "" for ours. */
    char *root;
    struct build_id build_id;
    /** NULL where the file could not be had. A debug file may still be found by build id. */
    struct elf_file *file;
    /** Where the first loaded segment starts. Without `file`, whoever knows it sets it. */
    uint64_t base_svma;
    /** Where to look for debug files before the standard places. Borrowed; may be NULL. */
    const struct debug_search *search;

    // Private to module_debug_file().
    pthread_mutex_t debug_lock;
    bool debug_searched;
    struct elf_file *debug_file;
    struct error *debug_problem;

    // Private to module_symbols(), in symbols/.
    pthread_mutex_t symbols_lock;
    struct module_symbols *symbols;
    void (*destroy_symbols)(struct module_symbols *symbols);
};

/** Takes over `file`, which may be NULL. The file's build id wins over `build_id`. */
struct module *module_create(const char *path, const char *root, const struct build_id *build_id,
                             struct elf_file *file, const struct debug_search *search);
void module_destroy(struct module *module);
DEFINE_GUARD(module)
