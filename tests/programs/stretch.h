// Lets a test make a program's work longer, for a source that takes few samples.
#pragma once

#include <stdlib.h>

static inline long stretch(void)
{
    return strtol(getenv("STRETCH") ?: "1", NULL, 10);
}
