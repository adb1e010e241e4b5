// What both live sources promise. Each test runs once for each.
#include <glob.h>
#include <signal.h>

#include "base/clock.h"
#include "base/map.h"
#include "tests/source/observer.h"

static enum live_method method;

#define OPTIONS(...) ((struct live_options){ .method = method, __VA_ARGS__ })

/** As milliseconds for the actor to work: it then works on until release_worker(). */
#define HELD(ms) "-" #ms

static size_t samples_so_far(struct observer *observer, uint32_t tid)
{
    return count_events(observer_read(observer), EVENT_SAMPLE, tid);
}

static size_t user_samples_so_far(struct observer *observer, uint32_t tid)
{
    size_t count = 0;
    observer_read(observer);
    vector_for_each (each, &observer->events)
        count += each->event.type == EVENT_SAMPLE && each->event.tid == tid &&
                 !each->event.sample.in_kernel;
    return count;
}

/** Returns once the source has looked at all that has happened so far. */
static void catch_up(struct observer *observer)
{
    uint64_t now = clock_now();
    observer->source->ops->catch_up(observer->source);
    wait_until(observer_read(observer)->source->read_until > now);
}

/** Lets one thread go that has done its HELD() work, once that has been counted and sampled. */
static void release_worker(struct observer *observer)
{
    glob_t held;
    wait_until(!glob("held.*", 0, NULL, &held));
    const char *path = textf("%s", held.gl_pathv[0]);
    globfree(&held);
    uint32_t tid = (uint32_t)strtoul(strchr(path, '.') + 1, NULL, 10);
    wait_until(user_samples_so_far(observer, tid) >= 10);
    catch_up(observer);
    assert_int_equal(unlink(path), 0);
}

static size_t count_sampled_exits(const struct observer *observer)
{
    size_t count = 0;
    vector_for_each (each, &observer->events)
        count +=
            each->event.type == EVENT_EXIT && count_events(observer, EVENT_SAMPLE, each->event.tid);
    return count;
}

static size_t count_told_threads(const struct observer *observer)
{
    SCOPED(map_deinit) struct map told = { 0 };
    vector_for_each (each, &observer->events)
        if (each->event.type == EVENT_NAME || each->event.type == EVENT_FORK)
            map_put(&told, each->event.tid, each);
    return told.count;
}

static bool has_anonymous_code(const struct observer *observer)
{
    vector_for_each (each, &observer->events)
        if (each->event.type == EVENT_MAPPING && !strcmp(each->text, "//anon"))
            return true;
    return false;
}

TEST(a_launch_is_followed_into_threads_and_children)
{
    struct observer *observer = observer_launch(
        OPTIONS(), "thread=" HELD(100) " child=" HELD(100) " work=" HELD(100) " join quit=7");
    for (int i = 0; i < 3; i++)
        release_worker(observer);
    assert_int_equal(observer_exit_status(observer), 7);
    assert_int_equal(observer->events.items[0].event.type, EVENT_EXEC);
    assert_string_equal(observer->events.items[0].text, "actor");
    assert_int_equal(count_events(observer, EVENT_EXEC, ANY), 2);
    assert_int_equal(count_events(observer, EVENT_FORK, ANY), 2);
    assert_int_equal(count_events(observer, EVENT_EXIT, ANY), 3);
    assert_int_equal(count_sampled_exits(observer), 3);
    assert_int_equal(find_event(observer, EVENT_NAME, "wor) k\ner")->event.pid, observer->job->pid);
    assert_samples_are_of_actor(observer);
    assert_true(observer->source->cpu_ns >= 300 * NS_PER_MS);
    assert_true(total_weight(observer) <=
                observer->source->cpu_ns + 5 * NS_PER_SECOND / observer->source->hz);
}

TEST(it_ends_only_with_the_last_descendant)
{
    struct observer *observer = observer_launch(OPTIONS(), "orphan=" HELD(100));
    release_worker(observer);
    assert_int_equal(observer_exit_status(observer), 0);
    assert_int_equal(count_events(observer, EVENT_EXIT, ANY), 2);
    assert_true(observer->source->cpu_ns >= 100 * NS_PER_MS);
}

TEST(an_exec_by_another_thread_is_followed)
{
    struct observer *observer = observer_launch(OPTIONS(), "gate exec_in_thread=" HELD(50));
    wait_until(count_events(observer_read(observer), EVENT_EXEC, ANY));
    open_gate();
    release_worker(observer);
    assert_int_equal(observer_exit_status(observer), 0);
    assert_int_equal(count_events(observer, EVENT_EXEC, observer->job->pid), 2);
    assert_samples_are_of_actor(observer);
}

TEST(an_attach_tells_what_exists_and_leaves_the_target_running)
{
    struct job *job = actor_start("map_code=3 thread=" FOREVER " say=1 work=" FOREVER);
    pid_t tid = other_thread(job->pid);
    wait_until(strstr(read_text(textf("/proc/%d/comm", tid)), "wor)"));
    struct observer *observer = observer_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    wait_until(samples_so_far(observer, job->pid) > 20 && samples_so_far(observer, tid) > 20);
    wait_until(observer_read(observer)->source->cpu_ns > 0);
    observer_stop(observer);
    assert_int_equal(find_event(observer, EVENT_NAME, "actor")->event.tid, job->pid);
    assert_int_equal(find_event(observer, EVENT_NAME, "wor) k\ner")->event.tid, tid);
    assert_true(find_event(observer, EVENT_MAPPING, "/actor")->event.mapping.inode);
    struct address_range code = find_event(observer, EVENT_MAPPING, "//anon")->event.mapping.avmas;
    assert_int_equal(code.end - code.start, 3 * getpagesize());
    assert_samples_are_of_actor(observer);

    assert_matches(read_text(textf("/proc/%d/status", tid)), "^TracerPid:\t0$");
    struct thread_id thread = { job->pid, tid };
    uint64_t used = procfs_cpu_ns(thread);
    wait_until(procfs_cpu_ns(thread) > used + 10 * NS_PER_MS);
}

TEST(a_process_whose_leader_has_exited_can_be_attached)
{
    struct job *job = actor_start("thread=" FOREVER " say=1 leave");
    wait_until(procfs_state((struct thread_id){ job->pid, job->pid }) == 'Z');
    struct observer *observer = observer_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    wait_until(samples_so_far(observer, ANY) > 20);
    kill(job->pid, SIGKILL);
    observer_until_end(observer);
    assert_samples_are_of_actor(observer);
    assert_int_equal(count_events(observer, EVENT_NAME, job->pid), 0);
}

TEST(one_thread_is_sampled_but_sees_the_mappings_of_all)
{
    struct job *job = actor_start("thread=" FOREVER " say=1 gate map_code=5 say=2 work=" FOREVER);
    pid_t tid = other_thread(job->pid);
    struct observer *observer =
        observer_attach(OPTIONS(.target = LIVE_THREADS, .ids = &tid, .id_count = 1), job);
    open_gate();
    wait_until(strstr(job_output(job), "at 2"));
    wait_until(has_anonymous_code(observer_read(observer)));
    size_t before = samples_so_far(observer, tid);
    wait_until(samples_so_far(observer, tid) > before + 50);
    observer_stop(observer);
    assert_int_equal(count_events(observer, EVENT_SAMPLE, job->pid), 0);
    assert_int_equal(find_event(observer, EVENT_MAPPING, "//anon")->event.pid, job->pid);
}

TEST(threads_born_during_the_attach_are_followed_once)
{
    struct job *job = actor_start("say=1 crowd=100 gate release join say=2 gate");
    struct observer *observer = observer_attach(OPTIONS(.target = LIVE_PROCESSES), job);
    wait_until(count_told_threads(observer_read(observer)) == 101);
    open_gate();
    wait_until(strstr(job_output(job), "at 2"));
    catch_up(observer);
    open_gate();
    observer_until_end(observer);
    assert_int_equal(count_events(observer, EVENT_EXIT, ANY), 101);
    vector_for_each (each, &observer->events)
        if (each->event.type == EVENT_EXIT)
            assert_int_equal(count_events(observer, EVENT_EXIT, each->event.tid), 1);
    assert_true(observer->source->cpu_ns >= 100 * 8 * NS_PER_MS);
}

TEST(a_paused_source_neither_samples_nor_counts)
{
    struct observer *observer =
        observer_launch(OPTIONS(.paused = true), "work=300 say=2 gate work=" HELD(50));
    wait_until(strstr(job_output(observer->job), "at 2"));
    wait_until(count_events(observer_read(observer), EVENT_EXEC, ANY));
    assert_int_equal(samples_so_far(observer, ANY), 0);
    assert_int_equal(observer->source->cpu_ns, 0);
    uint64_t resumed = clock_now();
    observer->source->ops->set_sampling(observer->source, true);
    catch_up(observer);
    open_gate();
    release_worker(observer);
    observer_until_end(observer);
    assert_samples_are_of_actor(observer);
    assert_in_range(observer->source->cpu_ns, 50 * NS_PER_MS, clock_now() - resumed);
}

TEST(switches_begin_with_the_state_of_each_thread)
{
    struct job *job = actor_start("say=1 gate work=" HELD(1) " await_signal");
    await_blocked(job->pid, job->pid, "read");
    struct observer *observer =
        observer_attach(OPTIONS(.target = LIVE_PROCESSES, .switches = true), job);
    wait_until(count_events(observer_read(observer), EVENT_SWITCH, ANY));
    assert_int_equal(find_event(observer, EVENT_SWITCH, "")->event.state, THREAD_BLOCKED);
    assert_int_equal(count_switches(observer, job->pid, THREAD_RUNNING), 0);
    open_gate();
    release_worker(observer);
    assert_true(count_switches(observer, job->pid, THREAD_RUNNING) > 0);
    wait_until(count_switches(observer_read(observer), job->pid, THREAD_BLOCKED) > 1);
}

TEST(the_stack_is_cut_at_the_size_asked_for)
{
    struct observer *observer = observer_launch(OPTIONS(.stack_bytes = 131), "work=" HELD(1));
    release_worker(observer);
    observer_until_end(observer);
    assert_int_equal(observer->source->stack_bytes, 128);
    size_t cut = 0;
    vector_for_each (each, &observer->events) {
        if (each->event.type == EVENT_SAMPLE) {
            const struct sample_event *sample = &each->event.sample;
            assert_int_equal(sample->stack_is_cut, sample->stack.size - sample->read_bytes == 128);
            cut += each->event.sample.stack_is_cut;
        }
    }
    assert_true(cut > 0);
}

static void assert_refused(struct live_options options, pid_t id, const char *pattern)
{
    options.ids = &id;
    options.id_count = 1;
    struct source *source = NULL;
    SCOPED(error_guard) struct error *error = live_open(&options, &source);
    assert_non_null(error);
    assert_non_null(error->advice);
    assert_matches(textf("%s; %s", error->message, error->advice), pattern);
}

TEST(bad_requests_get_their_cause_and_a_next_step)
{
    struct job *job = actor_start("say=1 gate");
    struct live_options good = OPTIONS(.target = LIVE_PROCESSES, .hz = 997);
    assert_refused(good, INT32_MAX, "there is no process 2147483647");
    assert_refused(good, 0, "there is no process 0");
    assert_refused(OPTIONS(.target = LIVE_THREADS, .hz = 997), -1, "there is no thread -1");
    assert_refused(OPTIONS(.hz = 0), job->pid, "at least 1 Hz");
    assert_refused(OPTIONS(.hz = 2000000000), job->pid, "2000000000 Hz.*-F");
    assert_refused(OPTIONS(.hz = 1, .stack_bytes = 7), job->pid, "--stack-bytes");
    assert_refused(OPTIONS(.hz = 1, .stack_bytes = MIB), job->pid, "to 64K");
    assert_refused(OPTIONS(.hz = 1, .event = "joules"), job->pid, "cpu-clock, cycles");
    open_gate();
    wait_until(procfs_state((struct thread_id){ job->pid, job->pid }) == 'Z');
    assert_refused(good, job->pid, "has exited");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_launch_is_followed_into_threads_and_children),
        SCRATCH_TEST(it_ends_only_with_the_last_descendant),
        SCRATCH_TEST(an_exec_by_another_thread_is_followed),
        SCRATCH_TEST(an_attach_tells_what_exists_and_leaves_the_target_running),
        SCRATCH_TEST(a_process_whose_leader_has_exited_can_be_attached),
        SCRATCH_TEST(one_thread_is_sampled_but_sees_the_mappings_of_all),
        SCRATCH_TEST(threads_born_during_the_attach_are_followed_once),
        SCRATCH_TEST(a_paused_source_neither_samples_nor_counts),
        SCRATCH_TEST(switches_begin_with_the_state_of_each_thread),
        SCRATCH_TEST(the_stack_is_cut_at_the_size_asked_for),
        SCRATCH_TEST(bad_requests_get_their_cause_and_a_next_step),
    };
    method = LIVE_PERF;
    int failures = cmocka_run_group_tests_name("perf", tests, NULL, NULL);
    method = LIVE_PTRACE;
    return failures + cmocka_run_group_tests_name("ptrace", tests, NULL, NULL);
}
