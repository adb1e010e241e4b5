#include "symbols/dwarf/naming.h"

#include "symbols/common/source_place.h"
#include "symbols/dwarf/budget.h"

const char *cached_name(struct naming *naming, struct entry entry,
                        char *(*make)(struct naming *, struct entry))
{
    if (!entry.tag)
        return "";
    const char *cached = map_get(&entry.unit->caches[CACHE_NAMES], entry.offset);
    if (cached)
        return unit_charge_work(entry.unit, strlen(cached)) ? cached : "";
    if (!naming_enter(naming))
        return PAST_LIMIT;
    char *name = make(naming, entry);
    naming_leave(naming);
    return unit_cache(entry.unit, CACHE_NAMES, entry.offset, name, strlen(name));
}

const char *entry_function_name(struct naming *naming, struct entry entry)
{
    const char *name = cached_name(naming, entry, naming->spell_function);
    return *name ? name : NULL;
}
