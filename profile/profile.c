#include "profile/profile.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"

static void add_built_in_frame(struct profile *profile, const char *name)
{
    struct profile_place place = { .function = profile_intern_function(profile, name, 0) };
    frame_id frame = profile_add_frame(profile, FRAME_KIND_UNKNOWN, 0, 0, 0);
    profile_name_frame(profile, frame, &place, 1);
    vector_push(&profile->stacks, (struct profile_stack){ STACK_ROOT, frame });
}

struct profile *profile_create(void)
{
    struct profile *profile = xcalloc(1, sizeof *profile);
    profile_add_module(profile, "", "");
    vector_extend_to(&profile->measures, MAIN_MEASURE + 1);
    vector_extend_to(&profile->processes, 1);
    vector_push(&profile->stacks, (struct profile_stack){ STACK_ROOT, 0 });
    add_built_in_frame(profile, "[truncated]");
    add_built_in_frame(profile, "[broken]");
    profile_clear_logs(profile);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    profile_clear_logs(profile);
    vector_free_all(&profile->strings);
    for_each_table (table) {
        free(profile_rows(profile, table)->items);
        indexes_drop(&profile->indexes, table);
    }
    outbox_deinit(&profile->outbox);
    free(profile);
}

string_id profile_intern_string(struct profile *profile, const char *text)
{
    return indexes_intern_string(&profile->indexes, &profile->strings, text ?: "");
}

function_id profile_intern_function_row(struct profile *profile, struct profile_function function)
{
    return indexes_intern_function(&profile->indexes, &profile->functions, function);
}

function_id profile_intern_function(struct profile *profile, const char *name, module_id module)
{
    struct profile_function function = { profile_intern_string(profile, name), .module = module };
    return profile_intern_function_row(profile, function);
}

static struct profile_measure make_measure(struct profile *profile, enum measure_kind kind,
                                           const char *name, const char *unit)
{
    string_id name_id = profile_intern_string(profile, name);
    return (struct profile_measure){ name_id, profile_intern_string(profile, unit), .kind = kind };
}

struct profile_measure *profile_set_measure(struct profile *profile, enum measure_kind kind,
                                            const char *name, const char *unit)
{
    *profile_main_measure(profile) = make_measure(profile, kind, name, unit);
    return profile_main_measure(profile);
}

struct profile_measure *profile_add_measure(struct profile *profile, enum measure_kind kind,
                                            const char *name, const char *unit)
{
    vector_push(&profile->measures, make_measure(profile, kind, name, unit));
    return &vector_last(&profile->measures);
}

measure_id profile_add_wall_time(struct profile *profile)
{
    const struct profile_measure *measure =
        profile_find_measure(profile, MEASURE_INTERVALS)
            ?: profile_add_measure(profile, MEASURE_INTERVALS, "wall", TIME_UNIT);
    return (measure_id)(measure - profile->measures.items);
}

const struct profile_measure *profile_find_measure(const struct profile *profile,
                                                   enum measure_kind kind)
{
    vector_for_each (measure, &profile->measures)
        if (measure->kind == kind)
            return measure;
    return NULL;
}

void profile_add_argument(struct profile *profile, const char *text, bool names_file)
{
    vector_push(&profile->command, { profile_intern_string(profile, text), names_file });
}

module_id profile_add_module(struct profile *profile, const char *path, const char *build_id)
{
    struct profile_module module = { .path = profile_intern_string(profile, path) };
    module.build_id = profile_intern_string(profile, build_id);
    vector_push(&profile->modules, module);
    return (module_id)profile->modules.count - 1;
}

const char *profile_module_name(const struct profile *profile, module_id module)
{
    return basename(profile_string(profile, profile->modules.items[module].path));
}

frame_id profile_add_frame(struct profile *profile, enum frame_kind kind, module_id module,
                           uint64_t svma, uint64_t start_svma)
{
    vector_push(&profile->frames,
                { .svma = svma, .start_svma = start_svma, .module = module, .kind = kind });
    return (frame_id)profile->frames.count - 1;
}

enum frame_kind profile_infer_frame_kind(const struct profile *profile, frame_id id)
{
    static const struct {
        const char *prefix;
        enum frame_kind kind;
    } states[] = {
        { KERNEL_NAME, FRAME_KIND_IN_KERNEL }, { "[runnable]", FRAME_KIND_RUNNABLE },
        { "[blocked", FRAME_KIND_BLOCKED },    { "[unsampled", FRAME_KIND_UNSAMPLED },
        { "[truncated]", FRAME_KIND_UNKNOWN }, { "[broken]", FRAME_KIND_UNKNOWN },
        { "[unknown]", FRAME_KIND_UNKNOWN },   { "[no label]", FRAME_KIND_LABEL },
    };
    const struct profile_frame *frame = &profile->frames.items[id];
    const char *path = profile_string(profile, profile->modules.items[frame->module].path);
    if (frame->named) {
        const struct profile_place *place = &profile->places.items[frame->first_place];
        if (place->label_site)
            return FRAME_KIND_LABEL;
        const char *name = profile_string(profile, profile->functions.items[place->function].name);
        // Another tool's "[unknown]" in the kernel is still the kernel's code.
        if (strcmp(path, KERNEL_NAME) == 0 && strcmp(name, KERNEL_NAME) != 0)
            return FRAME_KIND_KERNEL;
        for (size_t i = 0; *name == '[' && i < ARRAY_SIZE(states); i++)
            if (starts_with(name, states[i].prefix))
                return states[i].kind;
        if (*name == '[' && !frame->module)
            return FRAME_KIND_OTHER;
    }
    if (*path != '[')
        return FRAME_KIND_NATIVE;
    return strcmp(path, KERNEL_NAME) == 0 ? FRAME_KIND_KERNEL
           : strcmp(path, JIT_NAME) == 0  ? FRAME_KIND_JIT
                                          : FRAME_KIND_NATIVE;
}

static void set_places(struct profile *profile, struct profile_frame *frame,
                       const struct profile_place *places, size_t count)
{
    frame->first_place = (uint32_t)profile->places.count;
    frame->place_count = (uint16_t)count;
    vector_append(&profile->places, places, count);
}

void profile_name_frame(struct profile *profile, frame_id frame, const struct profile_place *places,
                        size_t count)
{
    set_places(profile, &profile->frames.items[frame], places, count);
    profile->frames.items[frame].named = true;
    vector_push(&profile->outbox.named_frames, frame);
}

function_id profile_stand_in(struct profile *profile, frame_id id)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    const char *module = frame->module ? profile_module_name(profile, frame->module) : "?";
    SCOPED(free_guard) char *name = xasprintf("%s+0x%" PRIx64, module, frame->start_svma);
    return profile_intern_function(profile, name, frame->module);
}

/** `filled` has the frames that got a stand-in. Those of one function share it. */
static void give_stand_in(struct profile *profile, frame_id id, struct id_index *filled)
{
    struct profile_frame *frame = &profile->frames.items[id];
    uint64_t hash = secret_hash(frame->module, frame->start_svma);
    id_index_for_each_match (other_id, filled, hash) {
        const struct profile_frame *other = &profile->frames.items[other_id];
        if (other->module == frame->module && other->start_svma == frame->start_svma) {
            frame->first_place = other->first_place;
            frame->place_count = 1;
            return;
        }
    }
    function_id function = profile_stand_in(profile, id);
    set_places(profile, frame, &(struct profile_place){ .function = function }, 1);
    id_index_add(filled, hash, id);
}

void profile_fill_unnamed_frames(struct profile *profile)
{
    SCOPED(id_index_deinit) struct id_index filled = { 0 };
    size_t *done = &profile->indexes.frames_with_places;
    for (; *done < profile->frames.count; ++*done)
        if (!profile->frames.items[*done].place_count)
            give_stand_in(profile, (frame_id)*done, &filled);
}

process_id profile_add_process(struct profile *profile, struct profile_process process)
{
    process.run = (uint32_t)MAX(profile->runs.count, 1) - 1;
    vector_push(&profile->processes, process);
    return (process_id)profile->processes.count - 1;
}

struct profile_process *profile_change_process(struct profile *profile, process_id process)
{
    struct u32_vector *changed = &profile->outbox.changed_processes;
    if (!changed->count || vector_last(changed) != process)
        vector_push(changed, process);
    return &profile->processes.items[process];
}

string_id profile_intern_arguments(struct profile *profile, const char *words, size_t size)
{
    SCOPED(vector_guard) VECTOR(char) text = { 0 };
    for (const char *at = words; at < words + size; at++) {
        if (*at == '\n' || *at == '\\')
            vector_push(&text, '\\');
        vector_push(&text, (char)(*at == '\n' ? 'n' : *at ?: '\n'));
    }
    vector_push(&text, '\0');
    return profile_intern_string(profile, text.items);
}

void profile_find_lifetimes(struct profile *profile)
{
    // Any thread's will do to begin with.
    vector_for_each (thread, &profile->threads) {
        profile->processes.items[thread->process].start = thread->start;
        profile->processes.items[thread->process].end = thread->end;
    }
    vector_for_each (thread, &profile->threads) {
        struct profile_process *process = &profile->processes.items[thread->process];
        process->start = MIN(process->start, thread->start);
        process->end = process->end && thread->end ? MAX(process->end, thread->end) : 0;
    }
}

void profile_set_fate(struct profile *profile, uint32_t pid, int wait_status)
{
    process_id id = (process_id)profile->processes.count - 1;
    while (id && profile->processes.items[id].pid != pid)
        id--;
    if (!id)
        return;
    struct profile_process *process = profile_change_process(profile, id);
    process->fate = WIFSIGNALED(wait_status) ? FATE_KILLED : FATE_EXITED;
    process->status = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

thread_id profile_add_thread(struct profile *profile, struct profile_thread thread)
{
    thread_id id = (thread_id)profile->threads.count;
    vector_push(&profile->threads, thread);
    vector_push(&profile->outbox.changed_threads, id);
    return id;
}

struct profile_thread *profile_change_thread(struct profile *profile, thread_id thread)
{
    vector_push(&profile->outbox.changed_threads, thread);
    return &profile->threads.items[thread];
}

void profile_rename_thread(struct profile *profile, thread_id thread, const char *name,
                           uint64_t time)
{
    struct profile_thread old = profile->threads.items[thread];
    string_id new_name = profile_intern_string(profile, name);
    if (new_name == old.name)
        return;
    if (old.name && time > old.start)
        vector_push(&profile->renames, { time, thread, old.name });
    profile_change_thread(profile, thread)->name = new_name;
}

void profile_mark(struct profile *profile, const char *name, const char *detail, uint64_t start,
                  uint64_t end)
{
    struct profile_marker marker = { .start = start, .end = end, .thread = NO_THREAD };
    marker.name = profile_intern_string(profile, name);
    marker.detail = profile_intern_string(profile, detail);
    vector_push(&profile->markers, marker);
}

struct profile_note *profile_note(struct profile *profile, enum note_topic topic, module_id module,
                                  const char *cause, const char *advice)
{
    struct profile_note note = { topic, module, .cause = profile_intern_string(profile, cause) };
    struct profile_note *known = indexes_find_note(&profile->indexes, &profile->notes, &note);
    if (known)
        return known;
    note.advice = profile_intern_string(profile, advice);
    vector_push(&profile->notes, note);
    return &vector_last(&profile->notes);
}

void profile_keep_notes(struct profile *profile, size_t count)
{
    profile->notes.count = count;
    indexes_drop(&profile->indexes, ROWS(notes));
}

void profile_clear_logs(struct profile *profile)
{
    vector_for_each (block, &profile->call_blocks) {
        vector_deinit(&block->codes);
        vector_deinit(&block->times);
    }
    for_each_table (table)
        if (table_layout(table)->life == LIFE_IN_LOG)
            profile_rows(profile, table)->count = 0;
    outbox_clear(&profile->outbox);
}
