// Why a module's names are poorer than they might be. A zeroed list is empty.
#pragma once

#include "base/error.h"
#include "symbols/common/source_place.h"

struct problems {
    VECTOR_FIELDS(struct error *);
};

/** Takes over `problem`, which may be NULL. */
static inline void problems_add(struct problems *problems, struct error *problem)
{
    if (problem)
        vector_push(problems, problem);
}

/** For an error in reading a file, which only another copy of the file can cure. */
static inline void problems_add_damage(struct problems *problems, struct error *damage)
{
    if (damage)
        problems_add(problems, error_advise(damage, "install or build that file again"));
}

static inline void problems_deinit(struct problems *problems)
{
    vector_for_each (problem, problems)
        error_destroy(*problem);
    vector_deinit(problems);
}

/** For inlined calls, or parts of names, that are nested past a limit. */
static inline struct error *problem_of_depth(const char *path)
{
    return error_create(
        "%s has inlined calls or names that are nested too deeply: the rest shows as " PAST_LIMIT,
        path);
}
