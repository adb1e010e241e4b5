#include "record/naming.h"

/** Inlining of C++ templates reaches a few dozen levels. */
#define MAX_PLACES 256

void name_frame(struct profile *profile, frame_id frame, const struct source_place *places,
                size_t count)
{
    struct profile_place interned[MAX_PLACES];
    module_id module = profile->frames.items[frame].module;
    count = MIN(count, MAX_PLACES);
    for (size_t i = 0; i < count; i++) {
        interned[i].function = profile_intern_function(profile, places[i].function, module);
        interned[i].file = profile_intern_string(profile, places[i].file);
        interned[i].line = places[i].line;
    }
    if (count)
        profile_name_frame(profile, frame, interned, count);
}

void note_problem(struct profile *profile, enum note_topic topic, module_id module,
                  struct error *problem)
{
    if (problem)
        profile_note(profile, topic, module, problem->message, problem->advice);
    error_destroy(problem);
}
