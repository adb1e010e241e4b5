#include "profile/memory/copier.h"

#include "base/alloc.h"

/** Less growth than this is never worth a copy. */
#define LEAST_GROWTH (256 * KIB)
/** What a string takes beside its bytes: a pointer, a slot in the index, and malloc's share. */
#define STRING_OVERHEAD 40

static uint32_t *create_map(size_t count, uint32_t built_in)
{
    uint32_t *map = xcalloc(MAX(count, 1), sizeof *map);
    for (uint32_t id = 0; id < built_in; id++)
        map[id] = id + 1;
    return map;
}

static void extend_map(uint32_t **map, size_t *mapped, size_t count, uint32_t built_in)
{
    SCOPED(free_guard) uint32_t *old = *map;
    *map = create_map(count, built_in);
    if (old)
        memcpy(*map, old, *mapped * sizeof *old);
    *mapped = count;
}

/** Makes room for the rows that `from` has now. */
static void extend_maps(struct copier *copier)
{
#define EXTEND(table, built_in)                                                                    \
    extend_map(&copier->table, &copier->mapped.table, copier->from->table.count, built_in)
    EXTEND(strings, 1 + FRAME_BUILT_IN_COUNT);
    EXTEND(modules, 1);
    EXTEND(functions, FRAME_BUILT_IN_COUNT);
    EXTEND(frames, FRAME_BUILT_IN_COUNT);
    EXTEND(stacks, STACK_BUILT_IN_COUNT);
    EXTEND(threads, 0);
#undef EXTEND
}

static void copy_facts(struct copier *copier)
{
    struct profile_facts *facts = &copier->to->facts;
    *facts = copier->from->facts;
    facts->source = copy_string(copier, facts->source);
    facts->plan_name = copy_string(copier, facts->plan_name);
    copier->to->measures.count = 0;
    vector_for_each (old, &copier->from->measures) {
        struct profile_measure measure = *old;
        measure.name = copy_string(copier, measure.name);
        measure.unit = copy_string(copier, measure.unit);
        vector_push(&copier->to->measures, measure);
    }
}

void copier_init(struct copier *copier, const struct profile *from)
{
    *copier = (struct copier){ .from = from, .to = profile_create() };
    extend_maps(copier);
    copy_facts(copier);
    vector_for_each (word, &from->command)
        vector_push(&copier->to->command, { copy_string(copier, word->text), word->names_file });
}

void copier_deinit(struct copier *copier)
{
    profile_destroy(copier->to);
    free(copier->strings);
    free(copier->modules);
    free(copier->functions);
    free(copier->frames);
    free(copier->stacks);
    free(copier->threads);
    vector_deinit(&copier->callers);
}

string_id copy_string(struct copier *copier, string_id id)
{
    if (!copier->strings[id])
        copier->strings[id] =
            profile_intern_string(copier->to, profile_string(copier->from, id)) + 1;
    return copier->strings[id] - 1;
}

module_id copy_module(struct copier *copier, module_id id)
{
    if (!copier->modules[id]) {
        struct profile_module module = copier->from->modules.items[id];
        module.path = copy_string(copier, module.path);
        module.build_id = copy_string(copier, module.build_id);
        vector_push(&copier->to->modules, module);
        copier->modules[id] = (uint32_t)copier->to->modules.count;
    }
    return copier->modules[id] - 1;
}

static function_id copy_function(struct copier *copier, function_id id)
{
    if (!copier->functions[id]) {
        struct profile_function function = copier->from->functions.items[id];
        function.name = copy_string(copier, function.name);
        function.module = copy_module(copier, function.module);
        vector_push(&copier->to->functions, function);
        copier->functions[id] = (uint32_t)copier->to->functions.count;
    }
    return copier->functions[id] - 1;
}

static struct profile_frame translate_frame(struct copier *copier, frame_id id)
{
    struct profile *to = copier->to;
    struct profile_frame frame = copier->from->frames.items[id];
    const struct profile_place *places = &copier->from->places.items[frame.first_place];
    frame.module = copy_module(copier, frame.module);
    frame.first_place = (uint32_t)to->places.count;
    frame.place_count = frame.named ? frame.place_count : 0; // a stand-in is made again
    for (size_t i = 0; i < frame.place_count; i++) {
        struct profile_place place = places[i];
        place.function = copy_function(copier, place.function);
        place.file = copy_string(copier, place.file);
        vector_push(&to->places, place);
    }
    return frame;
}

frame_id copy_frame(struct copier *copier, frame_id id)
{
    if (!copier->frames[id]) {
        struct profile_frame frame = translate_frame(copier, id);
        vector_push(&copier->to->frames, frame);
        copier->frames[id] = (uint32_t)copier->to->frames.count;
    }
    return copier->frames[id] - 1;
}

stack_id copy_stack(struct copier *copier, stack_id id)
{
    const struct profile_stack *old = copier->from->stacks.items;
    for (; !copier->stacks[id]; id = old[id].parent)
        vector_push(&copier->callers, id);
    stack_id stack = copier->stacks[id] - 1;
    while (copier->callers.count) {
        id = copier->callers.items[--copier->callers.count];
        vector_push(&copier->to->stacks, { stack, copy_frame(copier, old[id].frame) });
        stack = (stack_id)copier->to->stacks.count - 1;
        copier->stacks[id] = stack + 1;
    }
    return stack;
}

static struct profile_thread translate_thread(struct copier *copier, thread_id id)
{
    struct profile_thread thread = copier->from->threads.items[id];
    thread.name = copy_string(copier, thread.name);
    thread.cgroup = copy_string(copier, thread.cgroup);
    return thread;
}

thread_id copy_thread(struct copier *copier, thread_id id)
{
    if (!copier->threads[id]) {
        vector_push(&copier->to->threads, translate_thread(copier, id));
        copier->threads[id] = (uint32_t)copier->to->threads.count;
    }
    return copier->threads[id] - 1;
}

void copier_catch_up(struct copier *copier)
{
    const struct profile *from = copier->from;
    struct profile *to = copier->to;
    extend_maps(copier);
    copy_facts(copier);
    for (thread_id id = 0; id < from->threads.count; id++)
        if (copier->threads[id])
            to->threads.items[copier->threads[id] - 1] = translate_thread(copier, id);
    for (frame_id id = 0; id < from->frames.count; id++) {
        frame_id copy = copier->frames[id] - 1;
        if (copier->frames[id] && from->frames.items[id].named && !to->frames.items[copy].named) {
            to->frames.items[copy] = translate_frame(copier, id);
            vector_push(&to->named_frames, copy);
        }
    }
}

void copy_sample(struct copier *copier, struct profile_sample sample)
{
    sample.stack = copy_stack(copier, sample.stack);
    sample.thread = copy_thread(copier, sample.thread);
    vector_push(&copier->to->samples, sample);
}

void copy_marker(struct copier *copier, struct profile_marker marker)
{
    marker.name = copy_string(copier, marker.name);
    marker.detail = copy_string(copier, marker.detail);
    if (marker.thread != NO_THREAD)
        marker.thread = copy_thread(copier, marker.thread);
    vector_push(&copier->to->markers, marker);
}

void copy_logs(struct copier *copier, uint64_t time)
{
    const struct profile *from = copier->from;
    SCOPED(free_guard) bool *has_samples = xcalloc(from->threads.count + 1, sizeof *has_samples);
    vector_for_each (sample, &from->samples)
        has_samples[sample->thread] = true;
    for (thread_id id = 0; id < from->threads.count; id++)
        if (has_samples[id] || !from->threads.items[id].end || from->threads.items[id].end > time)
            copy_thread(copier, id);
    vector_reserve(&copier->to->samples, from->samples.count);
    vector_for_each (sample, &from->samples)
        copy_sample(copier, *sample);
    vector_for_each (marker, &from->markers)
        copy_marker(copier, *marker);
}

void copy_notes(struct copier *copier)
{
    vector_for_each (old, &copier->from->notes) {
        if (!copier->modules[old->module])
            continue;
        struct profile_note note = *old;
        note.module = copy_module(copier, note.module);
        note.cause = copy_string(copier, note.cause);
        note.advice = copy_string(copier, note.advice);
        vector_push(&copier->to->notes, note);
    }
}

struct profile *copier_finish(struct copier *copier)
{
    copy_notes(copier);
    return TAKE(copier->to);
}

/** `map` is one of a transfer's, for a table that had `count` rows and has `kept`. */
static struct stored_ids follow_ids(const struct stored_ids *old, const uint32_t *map, size_t count,
                                    size_t kept)
{
    struct stored_ids ids = { .forgotten = old->forgotten + count - kept };
    vector_extend_to(&ids.kept, kept);
    for (size_t id = 0; kept && id < count; id++)
        if (map[id])
            ids.kept.items[map[id] - 1] = stored_id(old, id);
    return ids;
}

static void continue_file(const struct copier *copier, struct profile *to)
{
    const struct profile *from = copier->from;
#define FOLLOW(table, map)                                                                         \
    to->stored.table = follow_ids(&from->stored.table, map, from->table.count, to->table.count)
    FOLLOW(strings, copier->strings);
    FOLLOW(modules, copier->modules);
    FOLLOW(functions, copier->functions);
    FOLLOW(frames, copier->frames);
    FOLLOW(stacks, copier->stacks);
    FOLLOW(threads, copier->threads);
    SCOPED(free_guard) uint32_t *notes = create_map(from->notes.count, 0);
    for (uint32_t id = 0, kept = 0; id < from->notes.count; id++)
        notes[id] = copier->modules[from->notes.items[id].module] ? ++kept : 0;
    FOLLOW(notes, notes);
#undef FOLLOW
    // Only new places are ever referred to.
    to->stored.places.forgotten =
        from->stored.places.forgotten + from->places.count - to->places.count;
}

void copier_replace(struct copier *copier, struct profile *from)
{
    SCOPED(profile_guard) struct profile *copy = copier_finish(copier);
    if (copier->continues_file)
        continue_file(copier, copy);
    struct profile old = *from;
    *from = *copy;
    *copy = old;
}

#define TABLE_BYTES(table) ((table).count * sizeof *(table).items)

size_t table_meter_read(struct table_meter *meter, const struct profile *profile)
{
    while (meter->counted_strings < profile->strings.count)
        meter->string_bytes +=
            strlen(profile->strings.items[meter->counted_strings++]) + STRING_OVERHEAD;
    size_t bytes = meter->string_bytes + TABLE_BYTES(profile->modules) +
                   TABLE_BYTES(profile->functions) + TABLE_BYTES(profile->places) +
                   TABLE_BYTES(profile->frames) + TABLE_BYTES(profile->stacks) +
                   TABLE_BYTES(profile->threads);
    meter->first_bytes = meter->first_bytes ?: bytes;
    return bytes;
}

bool table_meter_has_grown(struct table_meter *meter, const struct profile *profile)
{
    size_t bytes = table_meter_read(meter, profile);
    return bytes >= meter->first_bytes + MAX(meter->first_bytes / 4, LEAST_GROWTH);
}
