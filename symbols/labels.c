#include "symbols/labels.h"

#include "base/alloc.h"

void labels_deinit(struct labels *labels)
{
    vector_for_each (label, labels)
        free(label->name);
    vector_deinit(labels);
}

void labelled_places_deinit(struct labelled_places *labelled)
{
    vector_free_all(&labelled->strings);
    vector_deinit(&labelled->places);
}

static const char *copy_string(struct labelled_places *owner, const char *text)
{
    return vector_push(&owner->strings, xstrdup(text ?: ""));
}

/** Gives one place at least, with strings that outlast the next lookup. */
static void look_up(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                    struct labelled_places *owner, struct source_places *ret)
{
    symbolizer_lookup(symbolizer, svma, start_svma, ret);
    vector_extend_to(ret, 1);
    vector_for_each (place, ret) {
        place->function = copy_string(owner, place->function);
        place->file = copy_string(owner, place->file);
        place->identity.file = copy_string(owner, place->identity.file);
    }
}

/** The real function is left out: a part that the compiler has split off may go by another name. */
static bool lies_within(const struct source_places *calls, const struct source_places *outer)
{
    for (size_t i = 1; i < outer->count; i++)
        if (i >= calls->count || strcmp(calls->items[i].function, outer->items[i].function) != 0)
            return false;
    return true;
}

void symbolizer_lookup_labelled(struct symbolizer *symbolizer, uint64_t svma, uint64_t start_svma,
                                const struct labels *labels, struct labelled_places *ret)
{
    labelled_places_deinit(ret);
    SCOPED(vector_guard) struct source_places calls = { 0 };
    SCOPED(vector_guard) struct source_places site = { 0 };
    SCOPED(vector_guard) struct u32_vector depths = { 0 };
    look_up(symbolizer, svma, start_svma, ret, &calls);
    vector_for_each (label, labels) {
        look_up(symbolizer, label->site_svma, label->site_svma, ret, &site);
        vector_push(&depths, (uint32_t)site.count);
    }
    // A compiler merges the like ends of inlined calls, and moves code across their bounds. Then
    // DWARF names one of several functions, and the innermost label knows better.
    if (!lies_within(&calls, &site)) {
        site.items[0].function = calls.items[0].function;
        site.items[0].identity = calls.items[0].identity;
        vector_replace(&calls, 0, calls.count, site.items, site.count);
    }

    size_t taken = 0;
    for (size_t i = 0; i < depths.count; i++) {
        while (taken < MIN(depths.items[i], calls.count))
            vector_push(&ret->places, calls.items[taken++]);
        const struct source_place *outer = &vector_last(&ret->places);
        struct source_place place = { copy_string(ret, labels->items[i].name), outer->file,
                                      outer->line,
                                      .label_site = label_site_of(labels->items[i].site_svma) };
        vector_push(&ret->places, place);
    }
    vector_append(&ret->places, calls.items + taken, calls.count - taken);
}
