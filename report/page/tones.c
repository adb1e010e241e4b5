#include "report/page/tones.h"

#include "base/alloc.h"
#include "profile/query/tables/hotspots.h"

static const struct tones blank = {
    .all = {
        { "", 30, 92 },
        { "", 206, 80 },
        { "", 140, 52 },
        { "", 330, 72 },
        { "", 70, 58 },
        { "", 178, 52 },
        [TONE_OTHER_CODE] = { "other code", 100, 22 },
        [TONE_KERNEL] = { "kernel", 245, 62 },
        [TONE_RUNNABLE] = { "waiting for a CPU", 2, 78 },
        [TONE_BLOCKED] = { "blocked", 215, 24 },
        [TONE_UNSAMPLED] = { "unsampled", 30, 4 },
        [TONE_UNKNOWN] = { "unknown", 30, 4 },
    },
};

unsigned tone_of(const struct tones *tones, name_id name)
{
    // The others go by their module.
    static const unsigned of_kind[FRAME_KIND_COUNT] = {
        [FRAME_KIND_KERNEL] = TONE_KERNEL,       [FRAME_KIND_IN_KERNEL] = TONE_KERNEL,
        [FRAME_KIND_RUNNABLE] = TONE_RUNNABLE,   [FRAME_KIND_BLOCKED] = TONE_BLOCKED,
        [FRAME_KIND_UNSAMPLED] = TONE_UNSAMPLED, [FRAME_KIND_UNKNOWN] = TONE_UNKNOWN,
    };
    if (of_kind[name_kind(tones->names, name)])
        return of_kind[name_kind(tones->names, name)];
    const char *module =
        profile_module_name(tones->names->profile, tones->names->all.items[name].module);
    // Imported stacks have no modules: the first caption is empty too, then.
    for (unsigned tone = 0; tone < TONE_MODULE_COUNT; tone++)
        if (strcmp(module, tones->all[tone].caption) == 0 && (*module || !tone))
            return tone;
    return TONE_OTHER_CODE;
}

void tones_init(struct tones *tones, struct query *query)
{
    *tones = blank;
    tones->names = &query->names;
    const struct profile *profile = query->profile;
    SCOPED(free_guard) struct weights *by_name = query_name_weights(query);
    SCOPED(free_guard) uint64_t *by_module = xcalloc(profile->modules.count, sizeof *by_module);
    for (name_id name = 1; name < query->names.all.count; name++) {
        module_id module = query->names.all.items[name].module;
        if (module && tone_of(tones, name) == TONE_OTHER_CODE)
            by_module[module] += by_name[name].self + (by_name[name].total > 0);
    }
    for (unsigned tone = 0; tone < TONE_MODULE_COUNT; tone++) {
        module_id heaviest = 0;
        for (module_id module = 1; module < profile->modules.count; module++)
            heaviest = by_module[module] > by_module[heaviest] ? module : heaviest;
        tones->all[tone].caption = profile_module_name(profile, heaviest);
        for (module_id module = 1; module < profile->modules.count; module++)
            if (strcmp(profile_module_name(profile, module), tones->all[tone].caption) == 0)
                by_module[module] = 0;
    }
}
