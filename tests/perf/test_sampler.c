// What is particular to sampling with perf events.
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "perf/open/cpus.h"
#include "perf/read/drain.h"
#include "perf/read/fork_races.h"
#include "perf/read/hotplug.h"
#include "source/system/permissions.h"
#include "tests/source/observer.h"
#include "tests/support/chance.h"

#define OPTIONS(...) ((struct live_options){ .method = LIVE_PERF, __VA_ARGS__ })
/** Each page fault gives a sample, and the rings have room for all. */
#define EACH_FAULT(...)                                                                            \
    OPTIONS(.target = LIVE_PROCESSES, .event = "page-faults", .period = 1, .stack_bytes = 64,      \
            __VA_ARGS__)

static struct kernel_offer offer;

// The linker has these two stand in for sps's own functions, so that a test decides who wins a
// race.
int __wrap_attr_open(const struct perf_event_attr *attr, pid_t tid, int cpu);
int __real_attr_open(const struct perf_event_attr *attr, pid_t tid, int cpu);
bool __wrap_drain_watches(struct drain *drain, pid_t tid);
bool __real_drain_watches(struct drain *drain, pid_t tid);

/** After so many events on this actor, its gate is opened, and it runs until it says "at 2". */
static struct {
    struct job *job;
    size_t events_left;
} interlude;

int __wrap_attr_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
    if (interlude.job && tid == interlude.job->pid && !interlude.events_left--) {
        struct job *job = TAKE(interlude.job);
        open_gate();
        wait_until(strstr(job_output(job), "at 2"));
    }
    return __real_attr_open(attr, tid, cpu);
}

/** While it is on, the busy finder waits once it has seen a thread other than a leader run. */
static _Atomic bool holds_finder, finder_is_held;

bool __wrap_drain_watches(struct drain *drain, pid_t tid)
{
    while (holds_finder && procfs_process_of(tid) != tid) {
        finder_is_held = true;
        usleep(1000);
    }
    bool watches = __real_drain_watches(drain, tid);
    finder_is_held = false;
    return watches;
}

static void release_finder(void *unused __attribute__((unused)))
{
    holds_finder = false;
}

static void hold_finder(void)
{
    holds_finder = true;
    keep(NULL, release_finder);
}

/** The samples of the actor's `fault` step: those at the thread's most frequent instruction. */
static size_t count_faults(const struct observer *observer, pid_t tid)
{
    size_t most = 0;
    vector_for_each (first, &observer->events) {
        if (first->event.type != EVENT_SAMPLE || first->event.tid != (uint32_t)tid)
            continue;
        size_t count = 0;
        vector_for_each (each, &observer->events)
            count += each->event.type == EVENT_SAMPLE && each->event.tid == (uint32_t)tid &&
                     each->ip == first->ip;
        most = MAX(most, count);
    }
    return most;
}

/** Fails unless so many threads have exited, and each but the leader has that many samples. */
static void assert_workers_faulted(const struct observer *observer, size_t workers, size_t faults)
{
    assert_int_equal(count_events(observer, EVENT_EXIT, ANY), workers + 1);
    vector_for_each (each, &observer->events)
        if (each->event.type == EVENT_EXIT && each->event.tid != each->event.pid)
            assert_int_equal(count_faults(observer, (pid_t)each->event.tid), faults);
}

TEST(samples_stand_for_the_cpu_time)
{
    struct observer *observer = observer_launch(OPTIONS(), "work=300");
    observer_until_end(observer);
    assert_true(total_weight(observer) <= observer->source->cpu_ns);
    // The rest is time in the kernel, and what a hypervisor took.
    assert_hits(MIN(total_weight(observer) / NS_PER_MS, 300), 300, 0.8, 1);
    assert_string_equal(observer->source->unit, "nanoseconds");
    const struct observed *program = find_event(observer, EVENT_MAPPING, "/actor");
    if (offer.build_ids)
        assert_matches(shell_ok("readelf -n '%s'", ACTOR),
                       textf("ID: %s$", build_id_to_hex(&program->build_id).text));
}

TEST(time_in_the_kernel_is_sampled_where_permitted_and_always_counted)
{
    struct observer *observer = observer_launch(OPTIONS(), "read_zeros=105");
    observer_until_end(observer);
    assert_true(observer->source->cpu_ns >= 100 * NS_PER_MS);
    size_t in_kernel = 0;
    vector_for_each (each, &observer->events) {
        if (each->event.type == EVENT_SAMPLE) {
            assert_int_equal(each->event.sample.in_kernel,
                             each->event.sample.kernel_chain.size > 0);
            in_kernel += each->event.sample.in_kernel;
        }
    }
    assert_int_equal(in_kernel > 0, observer->source->samples_kernel);
}

TEST(other_events_weigh_what_they_count)
{
    struct job *job = actor_start("pin say=1 gate touch=40000");
    struct observer *observer = observer_attach(
        OPTIONS(.target = LIVE_PROCESSES, .event = "Page-Faults", .stack_bytes = 64), job);
    open_gate();
    observer_until_end(observer);
    assert_string_equal(observer->source->event_name, "page-faults");
    assert_string_equal(observer->source->unit, "faults");
    uint64_t heaviest = 0;
    vector_for_each (each, &observer->events)
        heaviest = MAX(heaviest, each->event.type == EVENT_SAMPLE ? each->event.sample.weight : 0);
    // The kernel steers the period, and a sample can tell the one before its own. The last period
    // is never completed, and the actor's exit makes some faults too.
    uint64_t doubt = MIN(4 * heaviest + 200, 20000);
    assert_in_range(total_weight(observer), 40000 - doubt, 40000 + doubt);
}

TEST(a_hardware_event_samples_or_says_why_not)
{
    struct job *job = actor_start("say=1 work=" FOREVER);
    struct live_options options = OPTIONS(.target = LIVE_PROCESSES, .ids = &job->pid, .id_count = 1,
                                          .event = "cycles", .hz = 997);
    struct source *source = NULL;
    SCOPED(error_guard) struct error *error = live_open(&options, &source);
    struct observer *observer = observer_create(source);
    if (error)
        assert_matches(error->message, "no hardware counter that can sample cycles");
    else
        wait_until(count_events(observer_read(observer), EVENT_SAMPLE, ANY));
}

static void restore_descriptors(void *limit)
{
    setrlimit(RLIMIT_NOFILE, limit);
    free(limit);
}

/** Leaves so many to the source's events. */
static void limit_descriptors(size_t spare)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    keep(xmemdup(&limit, sizeof limit), restore_descriptors);
    for (limit.rlim_cur = 0; plan_spare_descriptors(limit.rlim_cur) < spare;)
        limit.rlim_cur++;
    limit.rlim_cur += procfs_open_descriptors();
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static bool refuses_extra_tables;

/** Takes the C library's place, to fail as under a container's filter. */
int unshare(int flags)
{
    errno = EPERM;
    return refuses_extra_tables ? -1 : (int)syscall(SYS_unshare, flags);
}

static void allow_extra_tables(void *refuses)
{
    *(bool *)refuses = false;
}

static void refuse_extra_tables(void)
{
    refuses_extra_tables = true;
    keep(&refuses_extra_tables, allow_extra_tables);
}

TEST(extra_tables_sample_count_and_end_like_our_own_table)
{
    struct job *job = actor_start("workers_fault=10 crowd=60 say=1 gate release leave");
    size_t cpus = permissions_read().cpus;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    limit_descriptors(10 * cpus);
    struct observer *observer = observer_attach(EACH_FAULT(), job);
    assert_string_equal(observer->source->plan_name, "threads");
    assert_true(observer->source->plan.descriptor_tables > 1);
    assert_int_equal(observer->source->plan.events, 61 * 2 * observer->source->plan.cpus);
    close(ends[1]);
    assert_int_equal(read(ends[0], &(char){ 0 }, 1), 0);
    close(ends[0]);
    open_gate();
    observer_until_end(observer);
    assert_workers_faulted(observer, 60, 10);
    assert_true(observer->source->cpu_ns >= 60 * 8 * NS_PER_MS);
}

TEST(a_thread_that_is_born_between_two_events_is_sampled_once)
{
    for (size_t before = 0, all = 1; before < all; before += all / 8 + 1) {
        struct job *job =
            actor_start("workers_fault=10 crowd=0 say=1 gate thread=0 say=2 gate release join");
        interlude.job = job;
        interlude.events_left = before;
        struct observer *observer = observer_attach(EACH_FAULT(), job);
        assert_null(interlude.job);
        all = 2 * observer->source->plan.cpus;
        open_gate();
        observer_until_end(observer);
        assert_workers_faulted(observer, 1, 10);
        source_destroy(TAKE(observer->source)); // its rings take locked memory
    }
}

/** The leader waits, and its other thread does `steps`, the first of which is to be a gate. */
static struct observer *attach_to_idle_thread(struct live_options options, const char *steps)
{
    struct job *job = actor_start(textf("hand_over say=1 %s", steps));
    await_blocked(job->pid, job->pid, "futex");
    await_blocked(job->pid, other_thread(job->pid), "read");
    struct observer *observer = observer_attach(options, job);
    assert_int_equal(observer->source->plan.events, 2 * observer->source->plan.cpus);
    return observer;
}

TEST(a_thread_that_wakes_is_watched_late_and_its_start_is_counted)
{
    struct observer *observer = attach_to_idle_thread(EACH_FAULT(.plan = PLAN_BUSY),
                                                      "gate work=30 say=2 gate fault=50 work=30");
    struct thread_id late = { observer->job->pid, other_thread(observer->job->pid) };
    uint64_t before = procfs_cpu_ns(late);
    hold_finder();
    open_gate();
    wait_until(strstr(job_output(observer->job), "at 2"));
    await_blocked(late.pid, late.tid, "read");
    uint64_t unwatched_ns = procfs_cpu_ns(late) - before;
    release_finder(NULL);
    wait_until(observer_read(observer)->source->plan.late_threads);
    open_gate();
    observer_until_end(observer);
    const struct source *source = observer->source;
    assert_int_equal(source->plan.late_threads, 1);
    assert_int_equal(source->plan.unwatched_ns, unwatched_ns);
    assert_int_equal(count_faults(observer, late.tid), 50);
    assert_true(source->cpu_ns >= unwatched_ns + 30 * NS_PER_MS);
}

TEST(a_thread_can_be_watched_late_while_it_runs)
{
    struct observer *observer = attach_to_idle_thread(
        OPTIONS(.target = LIVE_PROCESSES, .plan = PLAN_BUSY), "gate work=" FOREVER);
    pid_t late = other_thread(observer->job->pid);
    open_gate();
    wait_until(count_events(observer_read(observer), EVENT_SAMPLE, late) >= 50);
    observer_stop(observer);
    const struct source *source = observer->source;
    assert_int_equal(source->plan.late_threads, 1);
    assert_true(source->plan.unwatched_ns > 0);
    assert_true(source->cpu_ns >= total_weight(observer) + source->plan.unwatched_ns);
}

/** The child comes first because the first fork after an attach is in doubt, and gets events. */
static struct observer *start_heir(void)
{
    struct job *job = actor_start(
        "say=1 gate child=0 workers_fault=20 crowd=0 thread=0 say=2 gate release join gate");
    struct observer *observer = observer_attach(EACH_FAULT(.plan = PLAN_BUSY), job);
    hold_finder();
    open_gate();
    wait_until(finder_is_held && strstr(job_output(job), "at 2"));
    return observer;
}

static void end_heir(struct observer *observer)
{
    pid_t heir = other_thread(observer->job->pid);
    open_gate();
    wait_until(count_events(observer_read(observer), EVENT_EXIT, heir));
    release_finder(NULL);
    observer_stop(observer);
    assert_int_equal(observer->source->plan.late_threads, 0);
    assert_int_equal(observer->source->plan.unwatched_ns, 0);
    assert_int_equal(count_faults(observer, heir), 20);
}

TEST(threads_that_inherit_events_get_none_of_their_own)
{
    struct observer *observer = start_heir();
    release_finder(NULL);
    wait_until(!finder_is_held);
    end_heir(observer);
}

TEST(an_heir_that_exits_while_it_is_looked_at_counts_once)
{
    end_heir(start_heir());
}

TEST(few_descriptors_give_a_cheaper_plan_that_can_still_pause)
{
    struct job *job = actor_start("crowd=20 say=1 gate fault=10 say=2 gate fault=15 release join");
    size_t cpus = permissions_read().cpus;
    size_t before = procfs_open_descriptors();
    limit_descriptors(30 * cpus);
    refuse_extra_tables();
    struct observer *observer = observer_attach(EACH_FAULT(.paused = true), job);
    assert_in_range(procfs_open_descriptors() - before, 21 * cpus, 30 * cpus);
    open_gate();
    wait_until(strstr(job_output(job), "at 2"));
    uint64_t resumed = clock_now();
    observer->source->ops->set_sampling(observer->source, true);
    open_gate();
    observer_until_end(observer);
    assert_true(find_event(observer, EVENT_SAMPLE, "")->event.time >= resumed);
    assert_int_equal(count_faults(observer, job->pid), 15);
    assert_int_equal(count_events(observer, EVENT_EXIT, ANY), 21);
}

TEST(too_few_descriptors_are_named_as_the_cause)
{
    struct job *job = actor_start("crowd=20 say=1 gate");
    limit_descriptors(10);
    refuse_extra_tables();
    struct source *source = NULL;
    SCOPED(error_guard)
    struct error *error = live_open(&OPTIONS(.target = LIVE_PROCESSES, .ids = &job->pid,
                                             .id_count = 1, .hz = 997, .plan = PLAN_THREADS),
                                    &source);
    assert_non_null(error);
    assert_matches(error->message, "perf events on [0-9]+ CPUs need [0-9]+ descriptors");
    assert_matches(error->advice, "ulimit -n");
}

/** A drain over events that the test opens itself, with small rings and a sample for each fault. */
struct rig {
    struct perf_events perf;
    struct targets targets;
    struct queue *queue;
    struct drain *drain;
    struct source source;
};

static void rig_destroy(void *argument)
{
    struct rig *rig = argument;
    drain_destroy(rig->drain);
    perf_events_deinit(&rig->perf);
    queue_destroy(rig->queue);
    reach_destroy(rig->source.reach);
    free(rig);
}

static struct rig *rig_create(size_t sample_ring_bytes)
{
    struct rig *rig = keep(xcalloc(1, sizeof *rig), rig_destroy);
    struct plan plan = { .stack_bytes = 64, .rings = { sample_ring_bytes, 16 * KIB } };
    const struct event_kind *event_kind;
    assert_ok(event_kind_find("page-faults", &event_kind));
    struct attrs attrs = attrs_create(&EACH_FAULT(.hz = 1000), event_kind, offer, &plan);
    SCOPED(cpus_deinit) struct cpus cpus;
    cpus_init(&cpus, &rig->targets.pids);
    perf_events_init(&rig->perf, &attrs, &plan, &cpus);
    assert_ok(queue_create(MIB, &rig->queue));
    rig->source.reach = reach_create();
    return rig;
}

static void rig_watch(struct rig *rig, const struct job *job, pid_t tid)
{
    assert_int_equal(perf_events_add(&rig->perf, (struct thread_id){ job->pid, tid }, true), 0);
}

static struct observer *rig_drain_to_end(struct rig *rig)
{
    struct observer *observer = observer_create(NULL);
    struct stream_options options = { &rig->perf,        &rig->targets,        rig->queue,
                                      rig->source.reach, &rig->source.urgency, .attached = true };
    assert_ok(drain_start(&options, &rig->drain));
    wait_until(
        (queue_read(rig->queue, &rig->source, observer_handle, observer), rig->source.ended));
    return observer;
}

TEST(a_thread_that_is_watched_twice_counts_once)
{
    struct job *job = actor_start("say=1 gate hand_over say=2 gate fault=100 work=100");
    struct rig *rig = rig_create(256 * KIB);
    rig_watch(rig, job, job->pid);
    open_gate();
    wait_until(strstr(job_output(job), "at 2"));
    pid_t heir = other_thread(job->pid);
    await_blocked(job->pid, job->pid, "futex");
    rig_watch(rig, job, heir);
    uint64_t began = clock_now();
    perf_events_set_sampling(&rig->perf, true);
    open_gate();
    struct observer *observer = rig_drain_to_end(rig);
    assert_int_equal(count_events(observer, EVENT_EXIT, heir), 1);
    assert_int_equal(count_faults(observer, heir), 100);
    assert_int_equal(perf_events_running_ns(&rig->perf, 1, 2), 0);
    assert_in_range(rig->source.cpu_ns, 100 * NS_PER_MS, clock_now() - began);
}

TEST(an_exec_that_is_told_twice_keeps_its_mappings)
{
    struct job *job = job_start("mkfifo gate; echo held; read -r _ <gate; exec '%s'", ACTOR);
    wait_until(*job_output(job));
    struct rig *rig = rig_create(4 * KIB);
    for (int i = 0; i < 2; i++)
        assert_int_equal(
            perf_events_add(&rig->perf, (struct thread_id){ job->pid, job->pid }, true), 0);
    open_gate();
    struct observer *observer = rig_drain_to_end(rig);
    assert_int_equal(count_events(observer, EVENT_EXEC, ANY), 1);
    assert_int_equal(find_event(observer, EVENT_MAPPING, "/actor")->event.pid, job->pid);
}

/** As the kernel has counted them. */
static uint64_t rig_count_all_faults(const struct rig *rig)
{
    uint64_t total = 0;
    for (size_t i = 0; i < rig->perf.cpu_count; i++) {
        struct event_counts counts = { 0 };
        if (read(rig->perf.threads.items[0]->events[i].fd, &counts, sizeof counts) > 0)
            total += counts.value;
    }
    return total;
}

TEST(losses_at_the_very_end_are_counted_and_spare_other_records)
{
    if (!offer.lost_counts)
        skip();
    struct job *job = actor_start("pin say=1 gate fault=300 map_code=1");
    struct rig *rig = rig_create(4 * KIB);
    rig_watch(rig, job, job->pid);
    perf_events_set_sampling(&rig->perf, true);
    open_gate();
    job_wait(job);
    struct observer *observer = rig_drain_to_end(rig);
    const struct event *loss = &find_event(observer, EVENT_LOST, "")->event;
    assert_true(loss->lost.samples > 0 && loss->lost.since < loss->time);
    uint64_t seen = count_events(observer, EVENT_SAMPLE, ANY);
    vector_for_each (each, &observer->events)
        seen += each->event.type == EVENT_LOST ? each->event.lost.samples : 0;
    assert_true(seen >= 300);
    assert_int_equal(seen, rig_count_all_faults(rig));
    assert_int_equal(count_events(observer, EVENT_MAPPING, ANY), 1);
    assert_int_equal(count_events(observer, EVENT_EXIT, ANY), 1);
}

static struct event birth_of(pid_t child, pid_t parent)
{
    struct event fork = procfs_event(EVENT_FORK, (struct thread_id){ child, child }, 1);
    fork.fork.parent_pid = fork.fork.parent_tid = (uint32_t)parent;
    return fork;
}

/** Unrelated processes stand for children that have inherited nothing. */
TEST(only_the_first_child_after_an_attach_gets_events_of_its_own)
{
    struct job *jobs[3];
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        jobs[i] = actor_start("say=1 await_signal");
    struct rig *rig = rig_create(4 * KIB);
    rig_watch(rig, jobs[0], jobs[0]->pid);
    struct fork_races races;
    fork_races_init(&races, &rig->perf, true);
    struct event forks[] = { birth_of(jobs[1]->pid, jobs[0]->pid),
                             birth_of(jobs[2]->pid, jobs[0]->pid),
                             birth_of(jobs[2]->pid, jobs[1]->pid) };
    for (size_t i = 0; i < ARRAY_SIZE(forks); i++)
        fork_races_note_fork(&races, &forks[i]);
    fork_races_deinit(&races);
    assert_int_equal(rig->perf.threads.count, 2);
    assert_int_equal(rig->perf.threads.items[1]->id.tid, jobs[1]->pid);
}

/** The events of a thread that doesn't run stand still, like those of a CPU that went offline. */
TEST(events_that_have_ended_are_opened_again_and_keep_their_time)
{
    struct job *job = actor_start("say=1 gate work=5 say=2 gate fault=20");
    struct rig *rig = rig_create(64 * KIB);
    rig->perf.plan.kind = PLAN_CPUS;
    rig_watch(rig, job, job->pid);
    perf_events_set_sampling(&rig->perf, true);
    open_gate();
    wait_until(strstr(job_output(job), "at 2"));
    await_blocked(job->pid, job->pid, "read");
    uint64_t running_ns = perf_events_running_ns(&rig->perf, 0, 1);
    assert_true(running_ns >= 5 * NS_PER_MS);

    struct hotplug hotplug;
    struct event loss;
    hotplug_init(&hotplug, &rig->perf);
    hotplug_follow(&hotplug, UINT64_MAX, &loss); // it spares the CPUs on which the thread has run
    assert_true(hotplug_follow(&hotplug, UINT64_MAX, &loss));
    hotplug_deinit(&hotplug);
    assert_true(loss.type == EVENT_LOST && loss.lost.records && loss.lost.since < loss.time);
    for (size_t i = 0; i < rig->perf.cpu_count; i++)
        assert_int_equal(perf_events_cpu_running_ns(&rig->perf, i), 0);
    assert_int_equal(perf_events_running_ns(&rig->perf, 0, 1), running_ns);
    open_gate();
    assert_int_equal(count_faults(rig_drain_to_end(rig), job->pid), 20);
}

TEST(cpu_lists_may_have_holes)
{
    SCOPED(vector_guard) struct u32_vector cpus = { 0 };
    cpu_list_parse("0-2,5,7-8\n", &cpus);
    const uint32_t wanted[] = { 0, 1, 2, 5, 7, 8 };
    assert_int_equal(cpus.count, ARRAY_SIZE(wanted));
    assert_memory_equal(cpus.items, wanted, sizeof wanted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(samples_stand_for_the_cpu_time),
        SCRATCH_TEST(time_in_the_kernel_is_sampled_where_permitted_and_always_counted),
        SCRATCH_TEST(other_events_weigh_what_they_count),
        SCRATCH_TEST(a_hardware_event_samples_or_says_why_not),
        SCRATCH_TEST(extra_tables_sample_count_and_end_like_our_own_table),
        SCRATCH_TEST(a_thread_that_is_born_between_two_events_is_sampled_once),
        SCRATCH_TEST(a_thread_that_wakes_is_watched_late_and_its_start_is_counted),
        SCRATCH_TEST(a_thread_can_be_watched_late_while_it_runs),
        SCRATCH_TEST(threads_that_inherit_events_get_none_of_their_own),
        SCRATCH_TEST(an_heir_that_exits_while_it_is_looked_at_counts_once),
        SCRATCH_TEST(few_descriptors_give_a_cheaper_plan_that_can_still_pause),
        SCRATCH_TEST(too_few_descriptors_are_named_as_the_cause),
        SCRATCH_TEST(a_thread_that_is_watched_twice_counts_once),
        SCRATCH_TEST(an_exec_that_is_told_twice_keeps_its_mappings),
        SCRATCH_TEST(losses_at_the_very_end_are_counted_and_spare_other_records),
        SCRATCH_TEST(only_the_first_child_after_an_attach_gets_events_of_its_own),
        SCRATCH_TEST(events_that_have_ended_are_opened_again_and_keep_their_time),
        cmocka_unit_test(cpu_lists_may_have_holes),
    };
    return attr_probe(event_kinds, &offer) ?: cmocka_run_group_tests(tests, NULL, NULL);
}
