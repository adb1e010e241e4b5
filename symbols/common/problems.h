// Why a module's names are poorer than they might be. A zeroed list is empty.
#pragma once

#include "base/error.h"
#include "base/vector.h"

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
