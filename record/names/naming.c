#include "record/names/naming.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

static function_id intern_function(struct profile *profile, module_id module,
                                   const struct source_place *place)
{
    const struct function_identity *identity = &place->identity;
    struct profile_function function = { .module = module,
                                         .kind = identity->kind,
                                         .line = identity->line,
                                         .number = identity->number,
                                         .start_svma = identity->start_svma };
    function.name = profile_intern_string(profile, place->function);
    if (identity->file && *identity->file) {
        SCOPED(free_guard) char *file = path_without_detours(identity->file);
        function.file = profile_intern_string(profile, file);
    }
    return profile_intern_function_row(profile, function);
}

void name_frame(struct profile *profile, frame_id frame, const struct source_place *places,
                size_t count)
{
    if (!count)
        return;
    count = MIN(count, UINT16_MAX); // only a damaged file can have more
    SCOPED(free_guard) struct profile_place *interned = xcalloc(count, sizeof *interned);
    module_id module = profile->frames.items[frame].module;
    for (size_t i = 0; i < count; i++) {
        interned[i].function = i || *places[i].function
                                   ? intern_function(profile, module, &places[i])
                                   : profile_stand_in(profile, frame);
        interned[i].file = profile_intern_string(profile, places[i].file);
        interned[i].line = places[i].line;
        interned[i].label_site = places[i].label_site;
    }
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
