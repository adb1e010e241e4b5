#include "record/names/naming.h"

#include "base/alloc.h"

/** Inlining of C++ templates reaches a few dozen levels. */
#define MAX_PLACES 256

static function_id intern_function(struct profile *profile, module_id module,
                                   const struct source_place *place)
{
    struct profile_function function = { .module = module, .start_svma = place->start_svma };
    function.name = profile_intern_string(profile, place->function);
    function.file = profile_intern_string(profile, place->declaring_file);
    return profile_intern_function_row(profile, function);
}

void name_frame(struct profile *profile, frame_id frame, const struct source_place *places,
                size_t count)
{
    struct profile_place interned[MAX_PLACES];
    module_id module = profile->frames.items[frame].module;
    count = MIN(count, MAX_PLACES);
    for (size_t i = 0; i < count; i++) {
        interned[i].function = i || *places[i].function
                                   ? intern_function(profile, module, &places[i])
                                   : profile_stand_in(profile, frame);
        interned[i].file = profile_intern_string(profile, places[i].file);
        interned[i].line = places[i].line;
        interned[i].label_site = places[i].label_site;
    }
    if (count)
        profile_name_frame(profile, frame, interned, count);
}

void name_frame_by_labels(struct profile *profile, frame_id frame, const struct labels *labels)
{
    SCOPED(vector_guard) struct source_places places = { 0 };
    vector_for_each (label, labels)
        vector_push(&places, { label->name, .label_site = label_site_of(label->site_svma) });
    name_frame(profile, frame, places.items, places.count);
}

void frame_labels(const struct profile *profile, frame_id id, struct labels *ret)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    for (size_t i = 0; i < frame->place_count; i++) {
        const struct profile_place *place = &profile->places.items[frame->first_place + i];
        string_id name = profile->functions.items[place->function].name;
        if (place->label_site)
            vector_push(ret, { xstrdup(profile_string(profile, name)),
                               label_site_svma(place->label_site, frame->svma) });
    }
}

void note_problem(struct profile *profile, enum note_topic topic, module_id module,
                  struct error *problem)
{
    if (problem)
        profile_note(profile, topic, module, problem->message, problem->advice);
    error_destroy(problem);
}
