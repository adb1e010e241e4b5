#include "profile/transfer.h"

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
static void extend_maps(struct transfer *transfer)
{
#define EXTEND(table, built_in)                                                                    \
    extend_map(&transfer->table, &transfer->mapped.table, transfer->from->table.count, built_in)
    EXTEND(strings, 1 + FRAME_BUILT_IN_COUNT);
    EXTEND(modules, 1);
    EXTEND(functions, FRAME_BUILT_IN_COUNT);
    EXTEND(frames, FRAME_BUILT_IN_COUNT);
    EXTEND(stacks, STACK_BUILT_IN_COUNT);
    EXTEND(threads, 0);
#undef EXTEND
}

static void copy_facts(struct transfer *transfer)
{
    struct profile_facts *facts = &transfer->to->facts;
    *facts = transfer->from->facts;
    facts->source = transfer_string(transfer, facts->source);
    facts->event = transfer_string(transfer, facts->event);
    facts->plan_name = transfer_string(transfer, facts->plan_name);
    facts->unit = transfer_string(transfer, facts->unit);
}

void transfer_init(struct transfer *transfer, const struct profile *from)
{
    *transfer = (struct transfer){ .from = from, .to = profile_create() };
    extend_maps(transfer);
    copy_facts(transfer);
    vector_for_each (word, &from->command)
        vector_push(&transfer->to->command,
                    { transfer_string(transfer, word->text), word->names_file });
}

void transfer_deinit(struct transfer *transfer)
{
    profile_destroy(transfer->to);
    free(transfer->strings);
    free(transfer->modules);
    free(transfer->functions);
    free(transfer->frames);
    free(transfer->stacks);
    free(transfer->threads);
    vector_deinit(&transfer->callers);
}

string_id transfer_string(struct transfer *transfer, string_id id)
{
    if (!transfer->strings[id])
        transfer->strings[id] =
            profile_intern_string(transfer->to, profile_string(transfer->from, id)) + 1;
    return transfer->strings[id] - 1;
}

module_id transfer_module(struct transfer *transfer, module_id id)
{
    if (!transfer->modules[id]) {
        struct profile_module module = transfer->from->modules.items[id];
        module.path = transfer_string(transfer, module.path);
        module.build_id = transfer_string(transfer, module.build_id);
        vector_push(&transfer->to->modules, module);
        transfer->modules[id] = (uint32_t)transfer->to->modules.count;
    }
    return transfer->modules[id] - 1;
}

static function_id transfer_function(struct transfer *transfer, function_id id)
{
    if (!transfer->functions[id]) {
        struct profile_function function = transfer->from->functions.items[id];
        function.name = transfer_string(transfer, function.name);
        function.module = transfer_module(transfer, function.module);
        vector_push(&transfer->to->functions, function);
        transfer->functions[id] = (uint32_t)transfer->to->functions.count;
    }
    return transfer->functions[id] - 1;
}

static struct profile_frame copy_frame(struct transfer *transfer, frame_id id)
{
    struct profile *to = transfer->to;
    struct profile_frame frame = transfer->from->frames.items[id];
    const struct profile_place *places = &transfer->from->places.items[frame.first_place];
    frame.module = transfer_module(transfer, frame.module);
    frame.first_place = (uint32_t)to->places.count;
    frame.place_count = frame.named ? frame.place_count : 0; // a stand-in is made again
    for (size_t i = 0; i < frame.place_count; i++) {
        struct profile_place place = places[i];
        place.function = transfer_function(transfer, place.function);
        place.file = transfer_string(transfer, place.file);
        vector_push(&to->places, place);
    }
    return frame;
}

frame_id transfer_frame(struct transfer *transfer, frame_id id)
{
    if (!transfer->frames[id]) {
        struct profile_frame frame = copy_frame(transfer, id);
        vector_push(&transfer->to->frames, frame);
        transfer->frames[id] = (uint32_t)transfer->to->frames.count;
    }
    return transfer->frames[id] - 1;
}

stack_id transfer_stack(struct transfer *transfer, stack_id id)
{
    const struct profile_stack *old = transfer->from->stacks.items;
    for (; !transfer->stacks[id]; id = old[id].parent)
        vector_push(&transfer->callers, id);
    stack_id stack = transfer->stacks[id] - 1;
    while (transfer->callers.count) {
        id = transfer->callers.items[--transfer->callers.count];
        vector_push(&transfer->to->stacks, { stack, transfer_frame(transfer, old[id].frame) });
        stack = (stack_id)transfer->to->stacks.count - 1;
        transfer->stacks[id] = stack + 1;
    }
    return stack;
}

static struct profile_thread copy_thread(struct transfer *transfer, thread_id id)
{
    struct profile_thread thread = transfer->from->threads.items[id];
    thread.name = transfer_string(transfer, thread.name);
    thread.cgroup = transfer_string(transfer, thread.cgroup);
    return thread;
}

thread_id transfer_thread(struct transfer *transfer, thread_id id)
{
    if (!transfer->threads[id]) {
        vector_push(&transfer->to->threads, copy_thread(transfer, id));
        transfer->threads[id] = (uint32_t)transfer->to->threads.count;
    }
    return transfer->threads[id] - 1;
}

void transfer_catch_up(struct transfer *transfer)
{
    const struct profile *from = transfer->from;
    struct profile *to = transfer->to;
    extend_maps(transfer);
    copy_facts(transfer);
    for (thread_id id = 0; id < from->threads.count; id++)
        if (transfer->threads[id])
            to->threads.items[transfer->threads[id] - 1] = copy_thread(transfer, id);
    for (frame_id id = 0; id < from->frames.count; id++) {
        frame_id copy = transfer->frames[id] - 1;
        if (transfer->frames[id] && from->frames.items[id].named && !to->frames.items[copy].named) {
            to->frames.items[copy] = copy_frame(transfer, id);
            vector_push(&to->named_frames, copy);
        }
    }
}

void transfer_sample(struct transfer *transfer, struct profile_sample sample)
{
    sample.stack = transfer_stack(transfer, sample.stack);
    sample.thread = transfer_thread(transfer, sample.thread);
    vector_push(&transfer->to->samples, sample);
}

void transfer_marker(struct transfer *transfer, struct profile_marker marker)
{
    marker.name = transfer_string(transfer, marker.name);
    marker.detail = transfer_string(transfer, marker.detail);
    if (marker.thread != NO_THREAD)
        marker.thread = transfer_thread(transfer, marker.thread);
    vector_push(&transfer->to->markers, marker);
}

void transfer_logs(struct transfer *transfer, uint64_t time)
{
    const struct profile *from = transfer->from;
    SCOPED(free_guard) bool *has_samples = xcalloc(from->threads.count + 1, sizeof *has_samples);
    vector_for_each (sample, &from->samples)
        has_samples[sample->thread] = true;
    for (thread_id id = 0; id < from->threads.count; id++)
        if (has_samples[id] || !from->threads.items[id].end || from->threads.items[id].end > time)
            transfer_thread(transfer, id);
    vector_reserve(&transfer->to->samples, from->samples.count);
    vector_for_each (sample, &from->samples)
        transfer_sample(transfer, *sample);
    vector_for_each (marker, &from->markers)
        transfer_marker(transfer, *marker);
}

void transfer_notes(struct transfer *transfer)
{
    vector_for_each (old, &transfer->from->notes) {
        if (!transfer->modules[old->module])
            continue;
        struct profile_note note = *old;
        note.module = transfer_module(transfer, note.module);
        note.cause = transfer_string(transfer, note.cause);
        note.advice = transfer_string(transfer, note.advice);
        vector_push(&transfer->to->notes, note);
    }
}

struct profile *transfer_finish(struct transfer *transfer)
{
    transfer_notes(transfer);
    return TAKE(transfer->to);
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

static void continue_file(const struct transfer *transfer, struct profile *to)
{
    const struct profile *from = transfer->from;
#define FOLLOW(table, map)                                                                         \
    to->stored.table = follow_ids(&from->stored.table, map, from->table.count, to->table.count)
    FOLLOW(strings, transfer->strings);
    FOLLOW(modules, transfer->modules);
    FOLLOW(functions, transfer->functions);
    FOLLOW(frames, transfer->frames);
    FOLLOW(stacks, transfer->stacks);
    FOLLOW(threads, transfer->threads);
    SCOPED(free_guard) uint32_t *notes = create_map(from->notes.count, 0);
    for (uint32_t id = 0, kept = 0; id < from->notes.count; id++)
        notes[id] = transfer->modules[from->notes.items[id].module] ? ++kept : 0;
    FOLLOW(notes, notes);
#undef FOLLOW
    // Only new places are ever referred to.
    to->stored.places.forgotten =
        from->stored.places.forgotten + from->places.count - to->places.count;
}

void transfer_replace(struct transfer *transfer, struct profile *from)
{
    SCOPED(profile_guard) struct profile *copy = transfer_finish(transfer);
    if (transfer->continues_file)
        continue_file(transfer, copy);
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
