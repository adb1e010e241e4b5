// Blocked threads get a snapshot. Only if some thread runs is a source opened, and for those alone.
#include "session/dump.h"

#include <poll.h>

#include "base/alloc.h"
#include "profile/waits.h"
#include "record/recorder.h"
#include "session/live.h"
#include "session/options.h"
#include "source/live/reach.h"
#include "source/live/refusal.h"
#include "source/live/targets.h"
#include "source/machine.h"
#include "source/system/snapshot.h"

/** A thread that runs gets this much CPU time to give a sample, and all of them this long. */
#define CPU_PATIENCE (100 * NS_PER_MS)
#define PATIENCE (2 * NS_PER_SECOND)
/** On a busy machine, ptrace skips most samples. So it gets this many times both for a first one.
 */
#define PTRACE_PATIENCE 5
#define LOCK_PATIENCE (200 * NS_PER_MS)
#define POLL_MS 2
/** From its first samples, the recorder learns what a thread's stack needs. */
#define ENOUGH_SAMPLES 4

/** A thread whose stack is yet to be had. */
struct runner {
    struct dump_thread *thread;
    uint64_t first_cpu_ns;
    unsigned samples;
    bool is_done;
};

struct dumper {
    /** Tells of the targets, and then passes on the events of `sampler`, if there is one. */
    struct source source;
    struct source *sampler;
    struct targets targets;
    struct recorder *recorder;
    struct dump *dump;
    VECTOR(struct runner) runners;
    /** When the wait for their samples began, and when the sampler was ready. */
    uint64_t began;
    uint64_t sampling_began;
    /** The last process that refused a snapshot. */
    uint32_t refused;
    struct snapshot snapshot;
    /** It has a reach of its own, which is also that of `source` until there is a sampler. */
    struct snapshot_finder finder;
};

static void dumper_destroy(struct dumper *dumper)
{
    recorder_destroy(dumper->recorder);
    source_destroy(dumper->sampler);
    reach_destroy(dumper->finder.reach);
    snapshot_finder_deinit(&dumper->finder);
    targets_deinit(&dumper->targets);
    vector_deinit(&dumper->runners);
    free(dumper);
}
DEFINE_GUARD(dumper)

static struct thread_id id_of(const struct dump_thread *thread)
{
    return (struct thread_id){ (pid_t)thread->pid, (pid_t)thread->tid };
}

static struct error *read_events(struct source *source, event_handler *handle, void *context)
{
    struct dumper *dumper = CONTAINER_OF(source, struct dumper, source);
    if (dumper->sampler)
        return dumper->sampler->ops->read(dumper->sampler, handle, context);
    // Their names come with their states, which spares a read of /proc for each.
    uint64_t now = system_now();
    vector_for_each (thread, &dumper->dump->threads) {
        struct event event = procfs_event(EVENT_NAME, id_of(thread), now);
        event.name = "";
        handle(&event, context);
    }
    targets_tell_mappings(&dumper->targets, now, handle, context);
    return NULL;
}

static int compare_tids(const void *left, const void *right)
{
    const struct dump_thread *a = left, *b = right;
    return COMPARE(a->tid, b->tid);
}

static void list_threads(struct dumper *dumper)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    targets_list(&dumper->targets, &threads);
    vector_for_each (thread, &threads)
        vector_push(&dumper->dump->threads,
                    { .pid = (uint32_t)thread->pid, .tid = (uint32_t)thread->tid });
    vector_sort(&dumper->dump->threads, compare_tids);
}

static void note_refusal(struct dumper *dumper, struct dump_thread *thread)
{
    thread->problem = "sps may not look at it";
    if (dumper->refused == thread->pid)
        return;
    dumper->refused = thread->pid;
    struct permissions permissions = permissions_read();
    vector_push(&dumper->dump->problems,
                refusal_of_ptrace(&permissions, (pid_t)thread->pid, EPERM));
}

/** Returns false if the thread runs. */
static bool look_at(struct dumper *dumper, struct dump_thread *thread)
{
    struct thread_stat stat;
    SCOPED(snapshot_files_close) struct snapshot_files files = snapshot_files_open(id_of(thread));
    enum snapshot_result result =
        snapshot_take_next(&dumper->snapshot, &files, &(struct snapshot_history){ 0 });
    if (procfs_stat(id_of(thread), &stat))
        thread->name = profile_intern_string(dumper->dump->profile, stat.name);
    bool is_taken = result == SNAPSHOT_TAKEN,
         runs = !is_taken && (stat.state == 'R' || result != SNAPSHOT_REFUSED);
    // Under ptrace, our own sampler stops it for a moment.
    bool has_resumed = is_taken && stat.state == 'R' && !*dumper->snapshot.site.syscall;
    if (dumper->sampler && (stat.state == 't' || has_resumed))
        return false;
    // An earlier sight of it stays, unless there is a new one.
    if (runs && thread->stack)
        return false;
    thread->state = stat.state == 'T' || stat.state == 't' ? "stopped"
                    : runs                                 ? "running"
                                                           : "blocked";
    if (is_taken) {
        thread->turns = dumper->snapshot.turns;
        recorder_inspect(dumper->recorder, &dumper->snapshot.site, thread);
    } else if (!procfs_state_is_alive(stat.state)) {
        thread->state = "exited";
        thread->problem =
            stat.state ? "it has exited, and has yet to be waited for" : "it exited meanwhile";
    } else if (result == SNAPSHOT_REFUSED) {
        note_refusal(dumper, thread);
    } else if (stat.state != 'R' && !stat.resident_bytes && !stat.image.code_start) {
        thread->state = "blocked";
        thread->problem = "it has no user code, as a thread of the kernel or one that exits";
    }
    return is_taken || thread->problem;
}

static struct error *open_sampler(struct dumper *dumper)
{
    SCOPED(vector_guard) VECTOR(pid_t) tids = { 0 };
    vector_for_each (runner, &dumper->runners)
        if (!runner->is_done)
            vector_push(&tids, (pid_t)runner->thread->tid);
    struct live_options options = { LIVE_ANY, LIVE_THREADS, .ids = tids.items,
                                    .id_count = tids.count, .hz = SESSION_DEFAULT_HZ };
    struct error *error = live_open(&options, &dumper->sampler);
    if (!error) {
        dumper->sampler->urgency = URGENCY_HIGH;
        dumper->source.reach = dumper->sampler->reach;
    }
    return error;
}

static void take_samples(struct dumper *dumper)
{
    struct profile *profile = dumper->dump->profile;
    vector_for_each (sample, &profile->samples) {
        vector_for_each (runner, &dumper->runners) {
            if (runner->is_done ||
                runner->thread->tid != profile->threads.items[sample->thread].tid)
                continue;
            struct dump_thread *thread = runner->thread;
            *thread = (struct dump_thread){ thread->pid, thread->tid, thread->name, "running",
                                            .stack = sample->stack };
            runner->is_done =
                ++runner->samples >= ENOUGH_SAMPLES && sample->kind != STACK_KIND_TRUNCATED;
        }
    }
    profile->samples.count = 0;
}

/** The others may have been seen to wait for it, while it ran with the lock that it now wants. */
static bool may_run_again(const struct dumper *dumper, const struct dump_thread *thread)
{
    return wait_is_for_lock(thread->kind) && clock_now() < dumper->began + LOCK_PATIENCE;
}

static bool is_in_time(const struct dumper *dumper, const struct runner *runner)
{
    bool is_slow = dumper->sampler && dumper->sampler->most_skips_a_sample && !runner->samples;
    uint64_t factor = is_slow ? PTRACE_PATIENCE : 1;
    return (!dumper->sampler || clock_now() < dumper->sampling_began + factor * PATIENCE) &&
           procfs_cpu_ns(id_of(runner->thread)) < runner->first_cpu_ns + factor * CPU_PATIENCE;
}

/** Returns whether some thread is still worth waiting for. */
static bool look_at_runners(struct dumper *dumper)
{
    bool is_any_left = false;
    vector_for_each (runner, &dumper->runners) {
        struct dump_thread *thread = runner->thread;
        // One that has given a sample is shown as it was then.
        if (!runner->is_done && runner->samples)
            runner->is_done = procfs_state(id_of(thread)) != 'R';
        else if (!runner->is_done)
            runner->is_done = look_at(dumper, thread) && !may_run_again(dumper, thread);
        is_any_left |= !runner->is_done && is_in_time(dumper, runner);
    }
    return is_any_left;
}

static struct error *sample_runners(struct dumper *dumper)
{
    struct error *error = NULL;
    dumper->began = clock_now();
    // It fails if one of them exits meanwhile, and then the others get another try.
    for (int tries = 0; tries < 3 && !dumper->sampler; tries++) {
        error_destroy(TAKE(error));
        if (!look_at_runners(dumper))
            return NULL;
        error = open_sampler(dumper);
    }
    vector_for_each (runner, &dumper->runners)
        runner->first_cpu_ns = procfs_cpu_ns(id_of(runner->thread));
    struct source *sampler = dumper->sampler;
    dumper->sampling_began = clock_now();
    while (!error && look_at_runners(dumper)) {
        if (sampler->ops->await)
            sampler->ops->await(sampler);
        else
            poll(&(struct pollfd){ .fd = sampler->fd, .events = POLLIN }, 1, POLL_MS);
        error = recorder_step(dumper->recorder);
        take_samples(dumper);
    }
    if (sampler)
        sampler->ops->stop(sampler);
    return error;
}

/** The snapshots were taken one by one. A cycle is real if none of its threads was woken since. */
static void find_deadlocks(struct dump *dump)
{
    dump_find_deadlocks(dump);
    size_t kept = 0;
    vector_for_each (cycle, &dump->deadlocks) {
        bool is_real = true;
        vector_for_each (index, cycle) {
            const struct dump_thread *thread = &dump->threads.items[*index];
            is_real &= procfs_state(id_of(thread)) != 'R' &&
                       procfs_run_counts(id_of(thread)).turns == thread->turns;
        }
        if (is_real)
            dump->deadlocks.items[kept++] = *cycle;
        else
            vector_deinit(cycle);
    }
    dump->deadlocks.count = kept;
}

/** A runtime may know a thread by another name than the kernel. */
static void take_names(struct dump *dump)
{
    vector_for_each (row, &dump->profile->threads) {
        struct dump_thread *thread = dump_find_thread(dump, row->tid);
        if (thread && row->name)
            thread->name = row->name;
    }
}

static struct error *explain_absence(pid_t pid, struct error *error)
{
    struct thread_stat stat;
    if (!procfs_stat((struct thread_id){ pid, pid }, &stat) || stat.state != 'Z')
        return error;
    error_destroy(error);
    return error_advise(error_create("process %d (%s) has exited, and is a zombie", pid, stat.name),
                        "Its parent has yet to wait for it: sps dump %d", stat.parent_pid);
}

struct error *dump_take(const struct dump_options *options, struct dump *ret)
{
    static const struct source_ops ops = { .read = read_events };
    *ret = (struct dump){ .profile = profile_create() };
    SCOPED(dumper_guard) struct dumper *dumper = xcalloc(1, sizeof *dumper);
    dumper->dump = ret;
    dumper->source = (struct source){ &ops,
                                      "dump",
                                      "cpu-clock",
                                      TIME_UNIT,
                                      .hz = SESSION_DEFAULT_HZ,
                                      .machine = HOST_MACHINE,
                                      .is_live = true,
                                      .reach = reach_create() };
    snapshot_finder_init(&dumper->finder, dumper->source.reach, &dumper->snapshot);
    struct live_options live = { .target = LIVE_PROCESSES,
                                 .ids = &options->pid,
                                 .id_count = 1,
                                 .with_descendants = options->with_descendants };
    struct error *error = targets_init(&dumper->targets, &live);
    if (error)
        return explain_absence(options->pid, error);
    list_threads(dumper);
    if (!ret->threads.count)
        return error_create("process %d has just exited", options->pid);
    if ((error = recorder_create(&dumper->source, ret->profile, &(struct recorder_options){ 0 },
                                 &dumper->recorder)) ||
        (error = recorder_step(dumper->recorder)))
        return error;

    vector_for_each (thread, &ret->threads)
        if (!look_at(dumper, thread))
            vector_push(&dumper->runners, { thread, .first_cpu_ns = procfs_cpu_ns(id_of(thread)) });
    if ((error = sample_runners(dumper)))
        vector_push(&ret->problems, error);
    vector_for_each (runner, &dumper->runners)
        if (!runner->thread->stack && !runner->thread->problem)
            runner->thread->problem = error ? "sps could not sample it"
                                            : "it gave no sample, as when it runs in the kernel";
    if (dumper->targets.has_protected_descendant)
        vector_push(
            &ret->problems,
            error_advise(
                error_create("a descendant is another user's or is protected, and was left out"),
                "Run sps with sudo."));
    recorder_complete_dump(dumper->recorder, ret);
    dump_doubt_holders(ret);
    find_deadlocks(ret);
    recorder_finish(dumper->recorder);
    take_names(ret);
    return NULL;
}
