// Split DWARF: a skeleton unit in the module, and the rest in a .dwo file or a .dwp package.
#pragma once

#include "module/module.h"
#include "symbols/common/problems.h"
#include "symbols/dwarf/unit.h"

/** Zeroed at first, but for `module` and `problems`. */
struct split_files {
    const struct module *module;
    struct problems *problems;
    /** Each file that was opened, by its device and inode. */
    struct map sources;
    VECTOR(struct dwarf_source *) packages;
    bool packages_searched;
    bool miss_reported;
};

/** Destroy the skeletons first. */
void split_files_deinit(struct split_files *files);

/** The unit that has the entries of `unit`: its split unit, if it has one that can be found. */
struct dwarf_unit *split_files_complete(struct split_files *files, struct dwarf_unit *unit);
