// Finds the files that hold a module's debug information, and checks that they belong to it.
// The caller owns each file that it gets.
#pragma once

#include "module/module.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/** Where a file may be, the likeliest place first. */
struct debug_paths {
    VECTOR_FIELDS(char *);
};

/**
 * Adds a path as the module's process sees it. That process may have ended, so it is added as sps
 * sees it too, but only where sps sees the module itself: a container must not name our files.
 */
void debug_paths_add(struct debug_paths *paths, const struct module *module, const char *format,
                     ...) PRINTF_LIKE(3, 4);
/** Adds `name` in the folder of the module. */
void debug_paths_add_beside(struct debug_paths *paths, const struct module *module,
                            const char *name);
/** Adds the files in the module's debug_search that are named as the last part of `path`. */
void debug_paths_add_namesakes(struct debug_paths *paths, const struct module *module,
                               const char *path);
void debug_paths_deinit(struct debug_paths *paths);

/** The separate debug file, looked for on first use, or NULL. Any thread may call it. */
struct elf_file *module_debug_file(struct module *module);
/** The one that has its DWARF: its own file, its debug file, or NULL. Likewise. */
struct elf_file *module_dwarf_file(struct module *module);
/** Why module_debug_file() refused what it found, or NULL. Only the first call gets it. */
MUST_CHECK struct error *module_take_debug_problem(struct module *module);

/** Reads .gnu_debugaltlink or .debug_sup: the file with what dwz moved out of `holder`. */
bool debug_file_names_shared(struct elf_file *holder, const char **path_ret,
                             struct build_id *id_ret);
/** Opens that file. Gives NULL, and no error, where `holder` names none. */
MUST_CHECK struct error *debug_file_open_shared(const struct module *module,
                                                struct elf_file *holder, struct elf_file **ret);

/** The ELF file in .gnu_debugdata. Gives NULL, and no error, where there is none. */
MUST_CHECK struct error *debug_file_open_embedded(const struct elf_file *holder,
                                                  struct elf_file **ret);
