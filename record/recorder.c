#include "record/recorder.h"

#include "base/alloc.h"
#include "profile/query/measure.h"
#include "record/dispatch.h"
#include "record/measures.h"
#include "record/threads/setuid.h"
#include "record/threads/survivors.h"
#include "record/waits/inspection.h"
#include "source/system/procfs.h"

/** After a look at the live process, another is likely for this long, and shouldn't be late. */
#define VIGILANCE (500 * NS_PER_MS)

static void end_thread(void *context, struct thread *thread, uint64_t time)
{
    struct recorder *recorder = context;
    if (recorder->wall)
        wall_end_thread(recorder->wall, thread, time);
    // A source that polls dates an exit late, and tells of setuid programs itself.
    if (recorder->source->is_live && !recorder->source->polls_states &&
        thread_table_ends_process(&recorder->threads, thread))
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
    struct error *error = dispatch_batch(recorder);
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
    object_finder_forget_rows(&recorder->objects);
    module_table_copy_rows(&recorder->modules, copier);
    // Caches come last: they keep only what something else has kept.
    thread_table_copy_processes(&recorder->threads, copier);
    frame_table_copy_rows(&recorder->frames, copier);
    runtimes_copy_rows(&recorder->runtimes, copier);
    if (recorder->markers)
        marker_collector_copy_rows(recorder->markers, copier);
}
