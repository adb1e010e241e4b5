// Which processes belong to a service: those with a name, or in a control group.
#pragma once

#include <sys/types.h>

#include "base/text.h"
#include "profile/query/shape/pattern.h"

/** A process has to match any one of its parts. Zeroed, it is empty. */
struct selector {
    struct patterns names;
    /** Paths from the root; or patterns of whole names, which may lie at any depth. */
    VECTOR(char *) cgroups;
    /** The first part in a word, for a title; NULL while it is empty. */
    char *title;
};

void selector_deinit(struct selector *selector);

MUST_CHECK struct error *selector_add_name(struct selector *selector, const char *regex);
/** `path` may begin with the folder where cgroups are mounted. */
void selector_add_cgroup(struct selector *selector, const char *path);
/** Without a suffix such as ".scope", it is a service. */
void selector_add_unit(struct selector *selector, const char *unit);

/** `name` is the kernel's for that process. */
bool selector_matches(const struct selector *selector, pid_t pid, const char *name);
/** Appends the processes that the groups with a whole path have now, and those below them. */
void selector_list_members(const struct selector *selector, struct u32_vector *pids);
