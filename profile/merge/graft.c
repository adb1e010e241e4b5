#include "profile/merge/graft.h"

#include "base/hash.h"
#include "profile/call_log.h"
#include "profile/file/repeats.h"
#include "profile/memory/copier.h"
#include "profile/memory/window.h"

_Static_assert(PROFILE_LOG_COUNT == 8, "a new log needs its part in graft_onto()");

void stock_deinit(struct stock *stock)
{
    id_index_deinit(&stock->modules);
    id_index_deinit(&stock->frames);
    vector_deinit(&stock->sources);
}

static void equate(struct copier *copier, enum profile_table table, uint32_t id, uint32_t copy)
{
    vector_extend_to(&copier->ids.tables[table], (size_t)id + 1);
    copier->ids.tables[table].items[id] = copy + 1;
}

static bool are_same_frame(const struct profile *profile, const struct profile_frame *a,
                           const struct profile_frame *b)
{
    const struct profile_place *places = profile->places.items;
    return a->module == b->module && a->svma == b->svma && a->start_svma == b->start_svma &&
           a->kind == b->kind && a->is_machinery == b->is_machinery &&
           a->place_count == b->place_count &&
           memcmp(places + a->first_place, places + b->first_place,
                  a->place_count * sizeof *places) == 0;
}

static void add_frame(struct stock *stock, struct copier *copier, frame_id id)
{
    struct profile *profile = stock->profile;
    frame_id copy = copy_frame(copier, id);
    const struct profile_frame *frame = &profile->frames.items[copy];
    uint64_t hash =
        secret_hash(secret_hash(frame->module, frame->svma),
                    secret_hash_bytes(&profile->places.items[frame->first_place],
                                      frame->place_count * sizeof *profile->places.items));
    id_index_for_each_match (known, &stock->frames, hash) {
        if (are_same_frame(profile, frame, &profile->frames.items[known])) {
            profile->places.count -= frame->place_count;
            profile->frames.count--;
            equate(copier, ROWS(frames), id, known);
            return;
        }
    }
    id_index_add(&stock->frames, hash, copy);
}

static void add_code(struct stock *stock, struct copier *copier)
{
    const struct profile *from = copier->from;
    struct profile *profile = stock->profile;
    for (module_id id = 1; id < from->modules.count; id++) {
        module_id copy = copy_module(copier, id);
        module_id first = first_equal_module(profile, &stock->modules, copy);
        profile->modules.count -= first != copy;
        equate(copier, ROWS(modules), id, first);
    }
    for (function_id id = 0; id < from->functions.count; id++) {
        struct profile_function function = from->functions.items[id];
        copy_references(copier, ROWS(functions), &function);
        equate(copier, ROWS(functions), id, profile_intern_function_row(profile, function));
    }
    for (frame_id id = FRAME_BUILT_IN_COUNT; id < from->frames.count; id++)
        add_frame(stock, copier, id);
    for (stack_id id = STACK_BUILT_IN_COUNT; id < from->stacks.count; id++) {
        struct profile_stack stack = from->stacks.items[id];
        copy_references(copier, ROWS(stacks), &stack);
        equate(copier, ROWS(stacks), id, profile_intern_stack(profile, stack.parent, stack.frame));
    }
}

static void add_notes_and_sources(struct stock *stock, struct copier *copier)
{
    const struct profile *from = copier->from;
    struct profile *profile = stock->profile;
    vector_for_each (note, &from->notes)
        profile_note(profile, note->topic, copy_module(copier, note->module),
                     profile_string(from, note->cause), profile_string(from, note->advice))
            ->samples += note->samples;
    vector_for_each (source, &from->sources) {
        string_id path = copy_row(copier, ROWS(strings), source->path);
        vector_extend_to(&stock->sources, (size_t)path + 1);
        uint32_t *row = &stock->sources.items[path];
        if (!*row) {
            vector_push(&profile->sources, { path, source->checksum });
            *row = (uint32_t)profile->sources.count;
        } else if (profile->sources.items[*row - 1].checksum != source->checksum) {
            profile->sources.items[*row - 1].checksum = 0; // no one text fits all of its lines
        }
    }
}

thread_id graft_find_thread(const struct graft *graft, const struct profile *stock,
                            const struct profile_thread *thread)
{
    uintptr_t found = (uintptr_t)map_get(graft->threads, thread->tid);
    if (!found)
        return NO_THREAD;
    // An excerpt gives time 0 to the threads that were there before it.
    const struct profile_thread *known = &stock->threads.items[found - 1];
    bool is_same = thread->start ? known->start == graft->offset + thread->start
                                 : known->start <= graft->offset &&
                                       (!known->end || known->end > graft->offset);
    return is_same && known->pid == thread->pid ? (thread_id)(found - 1) : NO_THREAD;
}

/** The later file knows better what became of a thread and its process. */
static void continue_thread(const struct graft *graft, struct copier *copier, thread_id id,
                            thread_id known)
{
    struct profile_thread later = graft->from->threads.items[id];
    struct profile_thread *thread = &copier->to->threads.items[known];
    struct profile_process later_process = graft->from->processes.items[later.process];
    struct profile_process *process = &copier->to->processes.items[thread->process];
    equate(copier, ROWS(threads), id, known);
    equate(copier, ROWS(processes), later.process, thread->process);
    if (graft->from->facts.wall_ns < graft->known_until)
        return;
    copy_references(copier, ROWS(threads), &later);
    later.start = thread->start;
    later.end = later.end ? graft->offset + later.end : 0;
    *thread = later;
    copy_references(copier, ROWS(processes), &later_process);
    later_process.arguments = later_process.arguments ?: process->arguments;
    later_process.run = process->run;
    *process = later_process;
}

static void add_threads(const struct graft *graft, struct copier *copier)
{
    const struct profile *from = graft->from;
    for (thread_id id = 0; id < from->threads.count; id++) {
        thread_id known = graft_find_thread(graft, copier->to, &from->threads.items[id]);
        if (known != NO_THREAD)
            continue_thread(graft, copier, id, known);
    }
    for (thread_id id = 0; id < from->threads.count; id++)
        if (!from->threads.items[id].end || from->threads.items[id].end > graft->known_until)
            copy_thread(copier, id);
}

/** Call it once nothing more can refer to a thread. */
static void place_new_threads(const struct graft *graft, struct profile *profile,
                              size_t first_thread, size_t first_process)
{
    for (size_t id = first_thread; id < profile->threads.count; id++) {
        struct profile_thread *thread = &profile->threads.items[id];
        thread->start += graft->offset;
        thread->end += thread->end ? graft->offset : 0;
        map_put(graft->threads, thread->tid, (void *)(id + 1));
    }
    for (size_t id = first_process; id < profile->processes.count; id++)
        profile->processes.items[id].run += graft->first_run;
}

static double add_samples(const struct graft *graft, struct copier *copier)
{
    uint64_t all = 0, added = 0;
    vector_for_each (each, &graft->from->samples) {
        struct profile_sample sample = *each;
        all += sample.measure == MAIN_MEASURE ? sample.weight : 0;
        if (!clip_sample(&sample, graft->known_until, UINT64_MAX))
            continue;
        added += sample.measure == MAIN_MEASURE ? sample.weight : 0;
        sample.time += graft->offset;
        if (__builtin_mul_overflow(sample.weight, graft->scale, &sample.weight))
            sample.weight = UINT64_MAX; // the caller checks the bounds
        copy_references(copier, ROWS(samples), &sample);
        vector_push(&copier->to->samples, sample);
    }
    return all ? share_of(added, all) : !graft->known_until;
}

static void add_waits(const struct graft *graft, struct copier *copier)
{
    vector_for_each (each, &graft->from->waits) {
        struct profile_wait wait = *each;
        if (!clip_wait(&wait, graft->known_until, UINT64_MAX))
            continue;
        wait.time += graft->offset;
        copy_references(copier, ROWS(waits), &wait);
        vector_push(&copier->to->waits, wait);
    }
}

static void add_markers_and_renames(const struct graft *graft, struct copier *copier)
{
    vector_for_each (each, &graft->from->markers) {
        struct profile_marker marker = *each;
        if (!marker_ends_after(&marker, graft->known_until))
            continue;
        marker.start += graft->offset;
        marker.end += graft->offset;
        copy_references(copier, ROWS(markers), &marker);
        vector_push(&copier->to->markers, marker);
    }
    vector_for_each (each, &graft->from->renames) {
        struct profile_rename rename = *each;
        if (rename.time <= graft->known_until)
            continue;
        rename.time += graft->offset;
        copy_references(copier, ROWS(renames), &rename);
        vector_push(&copier->to->renames, rename);
    }
}

/** `goes_on`: the stock has the recording up to here, and so the blocks that are held at first. */
static void add_memory(const struct graft *graft, struct copier *copier, bool goes_on)
{
    vector_for_each (each, &graft->from->blocks) {
        struct profile_block block = *each;
        if (block.time < graft->known_until ||
            (goes_on && !block.time && block.change == BLOCK_HELD))
            continue;
        block.time += graft->offset;
        copy_references(copier, ROWS(blocks), &block);
        vector_push(&copier->to->blocks, block);
    }
    __auto_type residents = &copier->to->residents;
    vector_for_each (resident, &graft->from->residents) {
        uint64_t time = resident->time + graft->offset;
        if (!residents->count || time > vector_last(residents).time)
            vector_push(residents, { time, resident->bytes });
    }
}

/** Steps name their stacks by distances between ids, so they have to be written anew. */
static void replay_steps(struct step_reader *reader, struct copier *copier, struct call_log *log)
{
    for (struct call_step step; step_reader_next(reader, &step);) {
        uint64_t length = step.time - step.since, time = log->tip.time + length;
        if (step.entered) {
            frame_id frame = copier->from->stacks.items[step.entered->stack].frame;
            call_log_enter(log, copy_frame(copier, frame), time, step.entered->is_inherited);
        } else if (step.left) {
            call_log_leave(log, time, step.left->is_repaired);
        } else if (step.running) {
            call_log_advance(log, time);
        } else {
            call_log_skip(log, length);
        }
    }
    call_log_settle(log);
}

static void add_calls(const struct graft *graft, struct copier *copier)
{
    struct profile *profile = copier->to;
    vector_for_each (each, &graft->from->call_sums) {
        struct profile_call_sum sum = *each;
        copy_references(copier, ROWS(call_sums), &sum);
        vector_push(&profile->call_sums, sum);
    }
    if (!graft->from->call_blocks.count)
        return;
    size_t sum_count = profile->call_sums.count;
    struct call_encoder *encoder = call_encoder_create();
    SCOPED(step_readers_deinit) struct step_readers readers;
    step_readers_init(&readers, graft->from);
    vector_for_each (reader, &readers) {
        SCOPED(call_log_deinit) struct call_log log;
        call_log_init(&log, profile, copy_thread(copier, reader->thread), encoder);
        call_log_skip(&log, graft->offset);
        replay_steps(reader, copier, &log);
    }
    call_encoder_destroy(encoder);
    profile->call_sums.count = sum_count; // the logs have summed the same calls again
}

double graft_onto(const struct graft *graft, struct stock *stock)
{
    struct profile *profile = stock->profile;
    size_t first_thread = profile->threads.count, first_process = profile->processes.count;
    SCOPED(copier_deinit) struct copier copier;
    copier_init(&copier, graft->from);
    // Only the rows that every profile starts with keep their ids, so the stock can take its place.
    SCOPED(profile_guard) struct profile *empty = copier.to;
    copier.to = profile;
    for (measure_id id = 0; id < graft->from->measures.count; id++)
        equate(&copier, ROWS(measures), id, graft->measures[id]);

    bool goes_on = graft->threads->count;
    add_code(stock, &copier);
    add_notes_and_sources(stock, &copier);
    add_threads(graft, &copier);
    double new_share = add_samples(graft, &copier);
    add_waits(graft, &copier);
    add_markers_and_renames(graft, &copier);
    add_memory(graft, &copier, goes_on);
    add_calls(graft, &copier);
    place_new_threads(graft, profile, first_thread, first_process);
    copier.to = NULL;
    return new_share;
}
