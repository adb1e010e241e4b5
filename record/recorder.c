#include "record/recorder.h"

#include "base/alloc.h"
#include "profile/query/measure.h"
#include "record/calls/call_recorder.h"
#include "record/heap/ledger.h"
#include "record/markers/marker_collector.h"
#include "record/measures.h"
#include "record/threads/cgroups.h"
#include "record/threads/setuid.h"
#include "record/threads/survivors.h"
#include "record/time/losses.h"
#include "record/waits/inspection.h"
#include "record/waits/wall.h"
#include "source/sources.h"
#include "source/system/procfs.h"

/** After a look at the live process, another is likely for this long, and shouldn't be late. */
#define VIGILANCE (500 * NS_PER_MS)
/** Where mappings may or may not be among the lost samples, they are read again this often. */
#define REREAD_INTERVAL (250 * NS_PER_MS)

struct recorder {
    struct profile *profile;
    struct source *source;
    struct timeline timeline;
    struct pauses pauses;
    struct frame_table frames;
    struct module_table modules;
    struct runtimes runtimes;
    struct process_table processes;
    struct thread_table threads;
    struct stacker stacker;
    struct object_finder objects;
    /** NULL unless wall time is recorded. */
    struct wall *wall;
    /** NULL unless calls are traced. */
    struct call_recorder *calls;
    /** NULL unless the heap is sampled. */
    struct heap_ledger *heap;
    /** NULL for a stored recording. */
    struct marker_collector *markers;
    uint64_t pauses_read_at;
    /** That of the latest event, and of the latest that was no sample or count. */
    uint64_t time;
    uint64_t last_change;
    bool has_missed_mappings;
    uint64_t next_reread;
    bool samples_cpu_time;
    /** By `further` of the first source's events. */
    measure_id measure_of_event[1 + MAX_FURTHER_EVENTS];
};

static void end_thread(void *context, struct thread *thread, uint64_t time)
{
    struct recorder *recorder = context;
    if (recorder->wall)
        wall_end_thread(recorder->wall, thread, time);
    if (recorder->source->is_live && thread_table_ends_process(&recorder->threads, thread))
        setuid_note_escape(recorder->profile, thread);
}

static void name_labelled_frame(void *context, struct module *module, frame_id frame,
                                struct labels labels)
{
    struct recorder *recorder = context;
    frame_table_name_labelled(&recorder->frames, module, frame, labels);
}

static void name_thread(void *context, const struct runtime_process *process, const char *name)
{
    struct recorder *recorder = context;
    thread_table_take_runtime_name(&recorder->threads, (uint32_t)process->tid, name, process->time);
}

static void look_ahead(const struct backlog *backlog, void *context)
{
    struct recorder *recorder = context;
    stacker_look_ahead(&recorder->stacker, &recorder->processes.by_pid, backlog);
}

struct error *recorder_create(struct source *source, struct profile *profile,
                              const struct recorder_options *options, struct recorder **ret)
{
    SCOPED(recorder_guard) struct recorder *recorder = xcalloc(1, sizeof *recorder);
    recorder->profile = profile;
    recorder->source = source;
    recorder->timeline = (struct timeline){ profile, options->epoch, source->is_live, .batch = 1 };
    const struct timeline *timeline = &recorder->timeline;
    struct frame_table *frames = &recorder->frames;
    struct error *error =
        frame_table_init(frames, timeline, !options->no_inline)
            ?: add_measures(profile, source, options->wall, recorder->measure_of_event);
    if (error)
        return error;
    recorder->modules = (struct module_table){ profile, source, timeline, frames->namer,
                                               .copies = options->copies };
    namer_use_kernel_list(frames->namer, &source->kernel_list);
    runtimes_init(&recorder->runtimes, (struct runtime_host){ profile, source, name_labelled_frame,
                                                              name_thread, .context = recorder });
    recorder->processes = (struct process_table){ profile,  source,
                                                  timeline, &recorder->modules,
                                                  frames,   .runtimes = &recorder->runtimes };
    recorder->threads = (struct thread_table){ profile, timeline, &recorder->processes, end_thread,
                                               .context = recorder };
    stacker_init(&recorder->stacker, source, timeline, frames, &recorder->modules);
    source->preview = look_ahead;
    recorder->objects = (struct object_finder){ profile, .threads = &recorder->threads };
    if (find_heap_source(source))
        recorder->heap = heap_ledger_create(&recorder->stacker, &recorder->threads);
    if (options->wall)
        recorder->wall = wall_create(&recorder->stacker, &recorder->objects, &recorder->pauses);
    if (source->traces_calls)
        recorder->calls = call_recorder_create(timeline, options->call_limits, &recorder->modules,
                                               frames, &recorder->pauses);
    if (source->is_live)
        recorder->markers = marker_collector_create(profile, options->epoch);
    describe_source(profile, source);
    recorder->samples_cpu_time = measure_of(profile, MAIN_MEASURE).is_cpu_time;
    *ret = TAKE(recorder);
    return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    marker_collector_destroy(recorder->markers);
    call_recorder_destroy(recorder->calls);
    heap_ledger_destroy(recorder->heap);
    wall_destroy(recorder->wall);
    object_finder_deinit(&recorder->objects);
    stacker_deinit(&recorder->stacker);
    thread_table_deinit(&recorder->threads);
    process_table_deinit(&recorder->processes);
    runtimes_deinit(&recorder->runtimes);
    frame_table_deinit(&recorder->frames);
    module_table_deinit(&recorder->modules);
    pauses_deinit(&recorder->pauses);
    free(recorder);
}

struct pauses *recorder_pauses(struct recorder *recorder)
{
    return &recorder->pauses;
}

struct call_recorder *recorder_calls(struct recorder *recorder)
{
    return recorder->calls;
}

static void follow_if_beacon(const struct event *event, void *markers)
{
    if (is_marker_beacon(&event->mapping))
        marker_collector_follow(markers, event);
}

void recorder_take_markers_of(struct recorder *recorder, pid_t pid, bool is_running)
{
    marker_collector_listen(recorder->markers, pid);
    // The source will tell of its mappings too, but only after we have said that we are ready.
    if (is_running)
        procfs_tell_mappings((struct thread_id){ pid, pid }, 0, follow_if_beacon,
                             recorder->markers);
}

static void add_pause(void *pauses, uint64_t time, bool paused)
{
    pauses_set(pauses, paused, time);
}

/** Makes sure that we know of the program's pauses up to `time`. */
static void read_pauses(struct recorder *recorder, uint64_t time)
{
    struct pauses *pauses = &recorder->pauses;
    // One program may not pause the recording of all. And probes keep their own account.
    if (!recorder->markers || recorder->calls || recorder->source->is_whole_machine ||
        time <= recorder->pauses_read_at)
        return;
    recorder->pauses_read_at = system_now();
    marker_collector_read_pauses(recorder->markers, add_pause, pauses);
    pauses->program_may_resume = marker_collector_has_programs(recorder->markers);
}

static void add_mapping(struct recorder *recorder, const struct event *event)
{
    struct thread *thread = thread_table_find(&recorder->threads, event);
    if (!is_marker_beacon(&event->mapping))
        process_add_mapping(thread->process, event);
    else if (recorder->markers)
        marker_collector_follow(recorder->markers, event);
}

static void apply_pause_changes(struct recorder *recorder, uint64_t time)
{
    struct pauses *pauses = &recorder->pauses;
    size_t due = pauses_due(pauses, time);
    for (size_t i = 0; i < due; i++) {
        struct pause_change change = pauses->changes.items[i];
        if (recorder->wall)
            wall_flush(recorder->wall, change.time, change.kind == PAUSE_SOURCE_BACK);
        pauses_apply(&recorder->pauses, &recorder->timeline, change);
    }
    vector_erase(&pauses->changes, 0, due);
}

static void add_sample(struct recorder *recorder, const struct event *event, measure_id measure)
{
    struct pauses *pauses = &recorder->pauses;
    if (measure == MAIN_MEASURE && recorder->samples_cpu_time)
        pauses_count_sample(pauses, event->sample.weight);
    if (pauses->is_paused)
        return;
    recorder->profile->facts.left_out_samples += event->sample.left_out;
    struct thread *thread = thread_table_find(&recorder->threads, event);
    thread->was_sampled = true;
    stacker_add_sample(&recorder->stacker, thread->process, thread->id, &thread->stacks, event,
                       measure);
    if (thread->process->runtimes.process.gil.own_state)
        object_finder_note_walk(&recorder->objects, thread);
}

static void handle(const struct event *event, void *context);

static void read_mappings(struct recorder *recorder, const struct event *event)
{
    // The thread may have ended since, and so may the leader.
    struct thread_id thread = { (pid_t)event->pid, (pid_t)event->tid };
    struct thread_id leader = { thread.pid, thread.pid };
    if (!procfs_tell_mappings(thread, event->time, handle, recorder))
        procfs_tell_mappings(leader, event->time, handle, recorder);
}

static void handle_in_measure(measure_id measure, const struct event *event, void *context)
{
    struct recorder *recorder = context;
    struct thread_table *threads = &recorder->threads;
    if (!recorder->timeline.epoch)
        recorder->timeline.epoch = event->time;
    recorder->time = MAX(recorder->time, event->time);
    read_pauses(recorder, event->time);
    if (recorder->pauses.changes.count)
        apply_pause_changes(recorder, event->time);

    if (event->type != EVENT_SAMPLE && event->type != EVENT_COUNT && event->type != EVENT_HEAP)
        recorder->last_change = recorder->time;

    switch (event->type) {
    case EVENT_SAMPLE:
        add_sample(recorder, event, measure);
        break;
    case EVENT_CALLS:
        call_recorder_read(recorder->calls, event->calls);
        break;
    case EVENT_MAPPING:
        add_mapping(recorder, event);
        break;
    case EVENT_FOUND:
        read_mappings(recorder, event);
        break;
    case EVENT_NAME:
        thread_table_on_name(threads, event);
        break;
    case EVENT_EXEC:
        thread_table_on_exec(threads, event);
        break;
    case EVENT_FORK:
        thread_table_on_fork(threads, event);
        break;
    case EVENT_EXIT:
        thread_table_on_exit(threads, event);
        break;
    case EVENT_LOST:
        count_loss(&recorder->timeline, event, measure);
        recorder->next_reread = event->lost.records ? 0 : recorder->next_reread;
        recorder->has_missed_mappings |= event->lost.records || event->lost.is_mixed;
        break;
    case EVENT_THROTTLE:
        count_throttle(&recorder->timeline, event);
        break;
    case EVENT_COUNT:
        pauses_count_cpu(&recorder->pauses, event->time, event->cpu_ns);
        break;
    case EVENT_NOTE:
        profile_note(recorder->profile, NOTE_RECORDING, 0, event->note.cause, event->note.advice);
        break;
    case EVENT_HEAP:
    case EVENT_SWITCH:
    case EVENT_LOOK:
    case EVENT_BREAKPOINT:
    case EVENT_CPU_TIME:
        break;
    }
    // Until the profile had this process, its pauses were left unread as a stranger's.
    if (event->type == EVENT_EXEC || (event->type == EVENT_FORK && event->pid == event->tid))
        recorder->pauses_read_at = 0;
    if (recorder->source->is_whole_machine)
        cgroups_on_event(threads, event);
    if (recorder->heap && source_polls_mappings(recorder->source) &&
        (event->type == EVENT_EXEC ||
         (event->type == EVENT_HEAP && event->heap.action == HEAP_INTRODUCE)))
        read_mappings(recorder, event);
    if (recorder->heap)
        heap_ledger_on_event(recorder->heap, event, recorder->pauses.is_paused);
    if (recorder->wall && measure == MAIN_MEASURE)
        wall_on_event(recorder->wall, event);
}

static void handle(const struct event *event, void *context)
{
    const struct recorder *recorder = context;
    handle_in_measure(recorder->measure_of_event[event->further], event, context);
}

static void update_facts(struct recorder *recorder)
{
    struct profile_facts *facts = &recorder->profile->facts;
    facts->wall_ns = timeline_time(&recorder->timeline, recorder->time);
    int64_t cpu_ns = (int64_t)recorder->source->cpu_ns - recorder->pauses.paused_cpu_ns;
    facts->cpu_ns = (uint64_t)MAX(cpu_ns, 0);
    facts->plan = recorder->source->plan;
    facts->own_cfi_bytes = module_table_cfi_bytes(&recorder->modules);
}

/** The time of the last event whose handling read from the live process. */
static uint64_t last_live_read(const struct recorder *recorder)
{
    uint64_t for_stacks = MAX(recorder->stacker.last_cut, recorder->runtimes.host.last_refresh);
    return MAX(recorder->last_change, for_stacks);
}

struct error *recorder_step(struct recorder *recorder)
{
    struct source *source = recorder->source;
    struct error *error = sources_read(source, handle, handle_in_measure, recorder);
    stacker_end_batch(&recorder->stacker);
    if (source->is_live)
        recorder->time = MAX(recorder->time, source->read_until);
    if (source->is_live && recorder->has_missed_mappings &&
        recorder->time >= recorder->next_reread) {
        process_table_reread_mappings(&recorder->processes, recorder->time);
        recorder->has_missed_mappings = false;
        recorder->next_reread = recorder->time + REREAD_INTERVAL;
    }
    read_pauses(recorder, recorder->time);
    apply_pause_changes(recorder, recorder->time);
    bool markers_hurry =
        recorder->markers && marker_collector_step(recorder->markers, recorder->time);

    bool wall_hurries = recorder->wall && wall_end_batch(recorder->wall, recorder->time);
    if (wall_hurries || markers_hurry)
        source->urgency = URGENCY_HIGH;
    else if (recorder->time < last_live_read(recorder) + VIGILANCE)
        source->urgency = URGENCY_USUAL;
    else
        source->urgency = source->may_doze ? URGENCY_LEAST : URGENCY_LOW;
    if (recorder->heap)
        heap_ledger_end_batch(recorder->heap, recorder->time);
    thread_table_end_batch(&recorder->threads, recorder->time);
    module_table_end_batch(&recorder->modules);
    namer_exchange(recorder->frames.namer);
    update_facts(recorder);
    recorder->timeline.batch++;
    return error;
}

void recorder_inspect(struct recorder *recorder, const struct wait_site *site,
                      struct dump_thread *thread)
{
    struct event event = { .pid = thread->pid, .tid = thread->tid, .time = site->time };
    recorder->objects.peers.is_thorough = true;
    inspect_wait(&recorder->objects, &recorder->stacker,
                 thread_table_find(&recorder->threads, &event), site, thread);
}

void recorder_complete_dump(struct recorder *recorder, struct dump *dump)
{
    inspect_gil_holders(&recorder->objects, dump);
}

void recorder_note_survivors(struct recorder *recorder)
{
    if (!recorder->source->is_whole_machine)
        survivors_note(recorder->profile, &recorder->threads.by_tid);
}

void recorder_stop(struct recorder *recorder)
{
    if (recorder->calls) {
        call_recorder_finish(recorder->calls);
        recorder->time = system_now();
        apply_pause_changes(recorder, recorder->time);
    }
    if (recorder->heap)
        heap_ledger_finish(recorder->heap, recorder->time);
    thread_table_finish(&recorder->threads, recorder->time);
    if (recorder->wall)
        wall_flush(recorder->wall, recorder->time, false);
    pauses_apply(&recorder->pauses, &recorder->timeline,
                 (struct pause_change){ recorder->time, PAUSE_FLUSH });
    if (recorder->markers)
        marker_collector_finish(recorder->markers, recorder->time);
    describe_source(recorder->profile, recorder->source);
    update_facts(recorder);
}

void recorder_finish(struct recorder *recorder)
{
    recorder_stop(recorder);
    namer_finish(recorder->frames.namer);
}

bool recorder_has_process(const struct recorder *recorder, uint32_t pid)
{
    return thread_table_has_process(&recorder->threads, pid);
}

bool recorder_await_names(struct recorder *recorder)
{
    return namer_await(recorder->frames.namer);
}

void recorder_add_open_spans(struct recorder *recorder)
{
    marker_collector_add_unfinished(recorder->markers, recorder->time);
}

void recorder_copy_rows(struct recorder *recorder, struct copier *copier)
{
    thread_table_copy_threads(&recorder->threads, copier);
    if (recorder->wall)
        wall_copy_rows(recorder->wall, copier);
    if (recorder->heap)
        heap_ledger_copy_rows(recorder->heap, copier);
    stacker_forget_rows(&recorder->stacker);
    module_table_copy_rows(&recorder->modules, copier);
    // Caches come last: they keep only what something else has kept.
    thread_table_copy_processes(&recorder->threads, copier);
    frame_table_copy_rows(&recorder->frames, copier);
    runtimes_copy_rows(&recorder->runtimes, copier);
    if (recorder->markers)
        marker_collector_copy_rows(recorder->markers, copier);
}
