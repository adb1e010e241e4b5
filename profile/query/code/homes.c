#include "profile/query/code/homes.h"

#include "base/alloc.h"

struct function_home *find_function_homes(const struct profile *profile)
{
    struct function_home *homes = xcalloc(profile->functions.count, sizeof *homes);
    // Boyer and Moore's majority vote.
    SCOPED(free_guard) uint32_t *leads = xcalloc(profile->functions.count, sizeof *leads);
    vector_for_each (place, &profile->places) {
        struct function_home *home = &homes[place->function];
        uint32_t *lead = &leads[place->function];
        if (place->file && !*lead)
            home->file = place->file;
        if (place->file)
            *lead = place->file == home->file ? *lead + 1 : *lead - 1;
    }
    vector_for_each (place, &profile->places) {
        struct function_home *home = &homes[place->function];
        if (place->file == home->file && place->line && (!home->line || place->line < home->line))
            home->line = place->line;
    }
    return homes;
}
