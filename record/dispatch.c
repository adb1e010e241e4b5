#include "record/dispatch.h"

#include "record/threads/cgroups.h"
#include "record/time/losses.h"
#include "source/sources.h"
#include "source/system/procfs.h"

/** Where mappings may or may not be among the lost samples, they are read again this often. */
#define REREAD_INTERVAL (250 * NS_PER_MS)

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

void apply_pause_changes(struct recorder *recorder, uint64_t time)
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
    SCOPED(free_guard)
    char *early =
        event->type == EVENT_EXEC ? heap_ledger_take_early_maps(recorder->heap, event->pid) : NULL;
    // A process that has run another program since would show that one's.
    if (!procfs_tell_maps(thread, early, event->time, handle, recorder) &&
        !procfs_tell_mappings(thread, event->time, handle, recorder))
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

struct error *dispatch_batch(struct recorder *recorder)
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
    return error;
}
