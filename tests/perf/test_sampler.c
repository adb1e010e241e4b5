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
#include "source/system/permissions.h"
#include "tests/source/observer.h"

#define OPTIONS(...) ((struct live_options){ .method = LIVE_PERF, __VA_ARGS__ })

static struct kernel_offer offer;

TEST(samples_stand_for_the_cpu_time)
{
    struct observer *observer = observer_launch(OPTIONS(), "work=300");
    observer_until_end(observer);
    assert_in_range(total_weight(observer), 150 * NS_PER_MS, observer->source->cpu_ns);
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
    struct observer *observer = observer_launch(OPTIONS(.event = "Page-Faults"), "touch=40000");
    observer_until_end(observer);
    assert_string_equal(observer->source->event_name, "page-faults");
    assert_string_equal(observer->source->unit, "faults");
    uint64_t faults = 0;
    vector_for_each (each, &observer->events)
        faults += each->event.type == EVENT_SAMPLE ? each->event.sample.weight : 0;
    assert_in_range(faults, 20000, 60000);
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

static size_t count_sampled_threads(const struct observer *observer)
{
    SCOPED(map_deinit) struct map seen = { 0 };
    vector_for_each (each, &observer->events)
        if (each->event.type == EVENT_SAMPLE)
            map_put(&seen, each->event.tid, each);
    return seen.count;
}

TEST(extra_tables_sample_count_and_end_like_our_own_table)
{
    struct job *job = actor_start("crowd=60 say=1 gate release leave");
    size_t cpus = permissions_read().cpus;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    limit_descriptors(10 * cpus);
    struct observer *observer = observer_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    assert_string_equal(observer->source->plan_name, "threads");
    assert_true(observer->source->plan.descriptor_tables > 1);
    assert_int_equal(observer->source->plan.events, 61 * 2 * observer->source->plan.cpus);
    close(ends[1]);
    assert_int_equal(read(ends[0], &(char){ 0 }, 1), 0);
    close(ends[0]);
    open_gate();
    observer_until_end(observer);
    assert_int_equal(count_events(observer, EVENT_EXIT, ANY), 61);
    assert_in_range(count_sampled_threads(observer), 55, 61);
    assert_true(observer->source->cpu_ns >= 60 * 8 * NS_PER_MS);
}

TEST(a_thread_that_wakes_is_watched_late_and_its_start_is_counted)
{
    struct job *job = actor_start("crowd=0 thread=400 say=1 gate release leave");
    pid_t late = other_thread(job->pid);
    wait_until(procfs_state((struct thread_id){ job->pid, late }) == 'S');
    struct observer *observer =
        observer_attach(OPTIONS(.target = LIVE_PROCESSES, .plan = PLAN_BUSY), job);
    assert_int_equal(observer->source->plan.events, 2 * observer->source->plan.cpus);
    open_gate();
    observer_until_end(observer);
    const struct source *source = observer->source;
    assert_int_equal(source->plan.late_threads, 1);
    assert_in_range(source->plan.unwatched_ns, 1, 300 * NS_PER_MS);
    assert_true(count_events(observer, EVENT_SAMPLE, late) >= 50);
    assert_true(source->cpu_ns >= 385 * NS_PER_MS);
    assert_true(source->cpu_ns >= total_weight(observer) + source->plan.unwatched_ns);
}

TEST(threads_that_inherit_events_get_none_of_their_own)
{
    struct job *job = actor_start("say=1 gate thread=100 join");
    struct observer *observer =
        observer_attach(OPTIONS(.target = LIVE_PROCESSES, .plan = PLAN_BUSY), job);
    open_gate();
    observer_until_end(observer);
    assert_int_equal(observer->source->plan.late_threads, 0);
    assert_int_equal(observer->source->plan.unwatched_ns, 0);
    assert_true(total_weight(observer) >= 50 * NS_PER_MS);
}

TEST(few_descriptors_give_a_cheaper_plan_that_can_still_pause)
{
    struct job *job = actor_start("crowd=20 say=1 gate work=30 say=2 gate release join");
    size_t cpus = permissions_read().cpus;
    size_t before = procfs_open_descriptors();
    limit_descriptors(30 * cpus);
    refuse_extra_tables();
    struct observer *observer =
        observer_attach(OPTIONS(.target = LIVE_PROCESSES, .paused = true), job);
    assert_in_range(procfs_open_descriptors() - before, 21 * cpus, 30 * cpus);
    open_gate();
    wait_until(strstr(job_output(job), "at 2"));
    uint64_t resumed = clock_now();
    live_resume(observer->source);
    open_gate();
    observer_until_end(observer);
    assert_true(find_event(observer, EVENT_SAMPLE, "")->event.time >= resumed);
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

/** A drain over events that the test opens itself, with the smallest rings. */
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
    free(rig);
}

static struct rig *rig_create(size_t sample_ring_bytes)
{
    struct rig *rig = keep(xcalloc(1, sizeof *rig), rig_destroy);
    struct plan plan = { .stack_bytes = 64, .rings = { sample_ring_bytes, 16 * KIB } };
    struct attrs attrs =
        attrs_create(&OPTIONS(.target = LIVE_PROCESSES, .hz = 1000), counters, offer, &plan);
    SCOPED(cpus_deinit) struct cpus cpus;
    cpus_init(&cpus, &rig->targets.pids);
    perf_events_init(&rig->perf, &attrs, &plan, &cpus);
    assert_ok(queue_create(MIB, &rig->queue));
    return rig;
}

static struct observer *rig_drain_to_end(struct rig *rig)
{
    struct observer *observer = observer_create(NULL);
    struct drain_options options = { &rig->perf, &rig->targets, rig->queue, &rig->source.urgency,
                                     .attached = true };
    assert_ok(drain_start(&options, &rig->drain));
    wait_until(
        (queue_read(rig->queue, &rig->source, observer_handle, observer), rig->source.ended));
    return observer;
}

TEST(a_thread_that_is_watched_twice_counts_once)
{
    struct job *job = actor_start("say=1 gate crowd=0 thread=210 say=2 gate release join");
    struct rig *rig = rig_create(256 * KIB);
    assert_int_equal(perf_events_add(&rig->perf, (struct thread_id){ job->pid, job->pid }, true),
                     0);
    open_gate();
    wait_until(strstr(job_output(job), "at 2"));
    pid_t heir = other_thread(job->pid);
    assert_int_equal(perf_events_add(&rig->perf, (struct thread_id){ job->pid, heir }, true), 0);
    uint64_t began = clock_now();
    perf_events_set_sampling(&rig->perf, true);
    open_gate();
    struct observer *observer = rig_drain_to_end(rig);
    assert_int_equal(count_events(observer, EVENT_EXIT, heir), 1);
    assert_in_range(count_events(observer, EVENT_SAMPLE, heir), 100,
                    rig->source.cpu_ns / NS_PER_MS + 2);
    // Less than its 210 ms: the thread's own clock has a part of each switch that perf's lacks.
    assert_in_range(rig->source.cpu_ns, 200 * NS_PER_MS, clock_now() - began + 20 * NS_PER_MS);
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

TEST(losses_at_the_very_end_are_counted_and_spare_other_records)
{
    if (!offer.lost_counts)
        skip();
    struct job *job = actor_start("say=1 gate work=300 map_code=1");
    struct rig *rig = rig_create(4 * KIB);
    assert_int_equal(perf_events_add(&rig->perf, (struct thread_id){ job->pid, job->pid }, true),
                     0);
    perf_events_set_sampling(&rig->perf, true);
    open_gate();
    job_wait(job);
    struct observer *observer = rig_drain_to_end(rig);
    const struct event *loss = &find_event(observer, EVENT_LOST, "")->event;
    assert_true(loss->lost.samples > 0 && loss->lost.since < loss->time);
    uint64_t seen = count_events(observer, EVENT_SAMPLE, ANY);
    vector_for_each (each, &observer->events)
        seen += each->event.type == EVENT_LOST ? each->event.lost.samples : 0;
    assert_in_range(seen, 150, rig->source.cpu_ns / NS_PER_MS);
    assert_int_equal(count_events(observer, EVENT_MAPPING, ANY), 1);
    assert_int_equal(count_events(observer, EVENT_EXIT, ANY), 1);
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
        SCRATCH_TEST(a_thread_that_wakes_is_watched_late_and_its_start_is_counted),
        SCRATCH_TEST(threads_that_inherit_events_get_none_of_their_own),
        SCRATCH_TEST(few_descriptors_give_a_cheaper_plan_that_can_still_pause),
        SCRATCH_TEST(too_few_descriptors_are_named_as_the_cause),
        SCRATCH_TEST(a_thread_that_is_watched_twice_counts_once),
        SCRATCH_TEST(an_exec_that_is_told_twice_keeps_its_mappings),
        SCRATCH_TEST(losses_at_the_very_end_are_counted_and_spare_other_records),
        cmocka_unit_test(cpu_lists_may_have_holes),
    };
    return attr_probe(counters, &offer) ?: cmocka_run_group_tests(tests, NULL, NULL);
}
