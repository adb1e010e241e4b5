// Feeds the recorder made-up events, to see what it makes of orders that are hard to bring about.
#include "tests/test.h"

#include <elf.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "record/recorder.h"
#include "source/machine.h"
#include "source/system/procfs.h"

static struct {
    struct source source;
    VECTOR(struct event) events;
    struct profile *profile;
    struct recorder_options options;
} script;

static struct error *read_script(struct source *source, event_handler *handle, void *context)
{
    uint64_t time = 1000;
    vector_for_each (event, &script.events) {
        event->time = event->time ?: time++;
        handle(event, context);
    }
    source->ended = true;
    return NULL;
}

static int set_up(void **state)
{
    (void)state;
    static const struct source_ops ops = { .read = read_script };
    script.source = (struct source){ .ops = &ops, .hz = 1000, .machine = EM_X86_64 };
    script.profile = profile_create();
    script.options = (struct recorder_options){ 0 };
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    vector_deinit(&script.events);
    profile_destroy(script.profile);
    return 0;
}

static struct event *add(enum event_type type, uint32_t pid, uint32_t tid)
{
    vector_push(&script.events, { .type = type, .pid = pid, .tid = tid });
    return &vector_last(&script.events);
}

static void map(uint32_t pid, const char *path, uint64_t start, uint64_t end)
{
    add(EVENT_MAPPING, pid, pid)->mapping = (struct mapping_event){ { start, end }, .path = path };
}

static void sample(uint32_t pid, uint32_t tid, uint64_t avma)
{
    add(EVENT_SAMPLE, pid, tid)->sample = (struct sample_event){ .weight = 1, .avma = avma };
}

static void fork_from(uint32_t parent, uint32_t pid, uint32_t tid)
{
    struct event *event = add(EVENT_FORK, pid, tid);
    event->fork.parent_pid = event->fork.parent_tid = parent;
}

static void play(void)
{
    SCOPED(recorder_guard) struct recorder *recorder = NULL;
    assert_ok(recorder_create(&script.source, script.profile, &script.options, &recorder));
    assert_ok(recorder_step(recorder));
    recorder_finish(recorder);
    profile_fill_unnamed_frames(script.profile);
}

/** The modules don't exist, so a leaf is named by its module and offset. */
static void assert_sample(size_t number, const char *thread, const char *leaf)
{
    const struct profile *profile = script.profile;
    const struct profile_sample *sample = &profile->samples.items[number];
    const struct profile_frame *frame =
        &profile->frames.items[profile->stacks.items[sample->stack].frame];
    function_id function = profile->places.items[frame->first_place].function;
    assert_string_equal(profile_string(profile, profile->functions.items[function].name), leaf);
    assert_string_equal(profile_string(profile, profile->threads.items[sample->thread].name),
                        thread);
}

TEST(a_mapping_replaces_only_what_it_covers)
{
    add(EVENT_EXEC, 1, 1)->name = "app";
    map(1, "/no/old", 0x1000, 0x4000);
    sample(1, 1, 0x2010);
    map(1, "/no/new", 0x2000, 0x3000);
    for (uint64_t avma = 0x1010; avma < 0x5000; avma += 0x1000)
        sample(1, 1, avma);
    play();
    const char *const leaves[] = { "old+0x1010", "old+0x10", "new+0x10", "old+0x2010", "[broken]" };
    for (size_t i = 0; i < ARRAY_SIZE(leaves); i++)
        assert_sample(i, "app", leaves[i]);
}

TEST(a_child_has_its_parents_mappings_until_it_execs)
{
    add(EVENT_EXEC, 1, 1)->name = "shell";
    map(1, "/no/shell", 0x1000, 0x2000);
    fork_from(1, 2, 2);
    sample(2, 2, 0x1010);
    add(EVENT_EXEC, 2, 2)->name = "tool";
    sample(2, 2, 0x1010);
    map(2, "/no/tool", 0x1000, 0x2000);
    sample(2, 2, 0x1010);
    sample(1, 1, 0x1010);
    play();
    assert_sample(0, "shell", "shell+0x10");
    assert_sample(1, "tool", "[broken]");
    assert_sample(2, "tool", "tool+0x10");
    assert_sample(3, "shell", "shell+0x10");
}

TEST(a_process_outlives_its_leader_and_a_late_sample_finds_its_thread)
{
    add(EVENT_EXEC, 1, 1)->name = "app";
    map(1, "/no/app", 0x1000, 0x2000);
    fork_from(1, 1, 2);
    add(EVENT_NAME, 1, 2)->name = "worker";
    add(EVENT_EXIT, 1, 1);
    add(EVENT_EXIT, 1, 2);
    sample(1, 2, 0x1010);
    play();
    assert_sample(0, "worker", "app+0x10");
    assert_int_equal(script.profile->threads.count, 2);
}

TEST(a_pid_that_is_used_again_starts_afresh)
{
    add(EVENT_EXEC, 1, 1)->name = "shell";
    add(EVENT_EXEC, 2, 2)->name = "first";
    map(2, "/no/first", 0x1000, 0x2000);
    fork_from(1, 2, 2); // the exit was lost
    sample(2, 2, 0x1010);
    play();
    assert_sample(0, "shell", "[broken]");
    assert_int_not_equal(script.profile->threads.items[1].end, 0);
}

static void map_pages(const char *path, uint64_t first, uint64_t count)
{
    for (uint64_t page = first; page < first + count; page++)
        map(1, path, page << 12, (page + 1) << 12);
}

static bool has_note(const char *part)
{
    vector_for_each (note, &script.profile->notes)
        if (strstr(profile_string(script.profile, note->cause), part))
            return true;
    return false;
}

TEST(many_files_of_one_path_are_told_apart_and_found_again)
{
    const uint64_t count = 50000;
    add(EVENT_EXEC, 1, 1)->name = "app";
    for (uint64_t i = 0; i < 2 * count; i++) {
        map_pages("/no/a.out", 1, 1);
        vector_last(&script.events).mapping.inode = 1 + (i < count ? i : 2 * count - 1 - i);
    }
    play();
    assert_int_equal(script.profile->modules.count, 1 + count);
    assert_int_equal(script.profile->notes.count, count);
}

TEST(too_many_mappings_are_thinned_out_in_the_middle)
{
    add(EVENT_EXEC, 1, 1)->name = "app";
    map_pages("/no/first", 1, 1);
    map_pages("/no/churn", 2, 30000);
    map_pages("//anon", 30002, 1);
    map_pages("/no/churn", 30003, 65536 - 30002);
    sample(1, 1, 30000 << 12 | 0x10);
    map_pages("/no/last", 70000, 1);
    const uint64_t pages[] = { 1, 30000, 30002, 70000 };
    for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
        sample(1, 1, pages[i] << 12 | 0x10);
    play();
    const char *const leaves[] = { "churn+0x10", "first+0x10", "[broken]", "[jit]+0x7532000",
                                   "last+0x10" };
    for (size_t i = 0; i < ARRAY_SIZE(leaves); i++)
        assert_sample(i, "app", leaves[i]);
    assert_true(has_note("limit of 65,536 mappings"));
}

TEST(children_inherit_mappings_only_up_to_a_limit)
{
    add(EVENT_EXEC, 1, 1)->name = "app";
    map_pages("/no/app", 1, 65536);
    for (uint32_t pid = 2; pid <= 129; pid++)
        fork_from(1, pid, pid);
    sample(128, 128, 0x1010);
    sample(129, 129, 0x1010);
    add(EVENT_EXEC, 2, 2)->name = "tool"; // which makes room
    fork_from(1, 130, 130);
    sample(130, 130, 0x1010);
    play();
    assert_sample(0, "app", "app+0x10");
    assert_sample(1, "app", "[broken]");
    assert_sample(2, "app", "app+0x10");
    assert_true(has_note("limit of 8 million mappings"));
}

TEST(losses_are_counted_and_marked)
{
    add(EVENT_EXEC, 1, 1)->name = "app";
    struct event *lost = add(EVENT_LOST, 0, 0);
    lost->lost.since = 1000;
    lost->lost.samples = 7;
    add(EVENT_THROTTLE, 0, 0)->throttle.since = 1000;
    play();
    const struct profile *profile = script.profile;
    assert_int_equal(profile->facts.lost_samples, 7);
    assert_int_equal(profile->facts.throttled_ns, 2);
    assert_int_equal(profile->markers.count, 2);
    assert_string_equal(profile_string(profile, profile->markers.items[0].name), "sps:lost");
    assert_int_equal(profile->markers.items[0].end, 1);
}

TEST(no_sum_of_short_waits_reaches_into_a_long_one)
{
    const uint32_t nobody = 4194305; // above the highest pid
    const struct {
        uint64_t ms;
        enum thread_state state;
    } switches[] = {
        { 1, THREAD_BLOCKED },   { 3, THREAD_RUNNABLE }, { 5, THREAD_BLOCKED },
        { 25, THREAD_RUNNABLE }, { 27, THREAD_BLOCKED }, { 30, THREAD_RUNNING },
    };
    for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
        struct event *event = add(EVENT_SWITCH, nobody, nobody);
        event->time = switches[i].ms * NS_PER_MS;
        event->state = switches[i].state;
    }
    script.options.wall = true;
    play();
    assert_int_equal(script.profile->samples.count, ARRAY_SIZE(switches) - 1);
    vector_for_each (entry, &script.profile->samples) {
        uint64_t start = switches[0].ms * NS_PER_MS + entry->time;
        size_t i = 0;
        while (i + 2 < ARRAY_SIZE(switches) && switches[i].ms * NS_PER_MS != start)
            i++;
        assert_int_equal(start, switches[i].ms * NS_PER_MS);
        assert_int_equal(entry->weight, (switches[i + 1].ms - switches[i].ms) * NS_PER_MS);
        assert_int_equal(entry->state == SAMPLE_BLOCKED, switches[i].state == THREAD_BLOCKED);
    }
}

TEST(the_mappings_of_a_process_that_was_found_are_read)
{
    uint32_t pid = (uint32_t)getpid();
    add(EVENT_FOUND, pid, pid)->time = clock_now();
    sample(pid, pid, (uintptr_t)play);
    vector_last(&script.events).time = clock_now();
    play();
    const struct profile *profile = script.profile;
    frame_id leaf = profile->stacks.items[profile->samples.items[0].stack].frame;
    module_id module = profile->frames.items[leaf].module;
    assert_non_null(
        strstr(profile_string(profile, profile->modules.items[module].path), "/test_recorder"));
}

static void switch_to(enum thread_state state, pid_t pid, uint64_t time)
{
    struct event *event = add(EVENT_SWITCH, (uint32_t)pid, (uint32_t)pid);
    event->state = state;
    event->time = time;
}

static void step(struct recorder *recorder)
{
    script.source.read_until = vector_last(&script.events).time;
    assert_ok(recorder_step(recorder));
    script.events.count = 0;
}

TEST(a_snapshot_that_was_ahead_of_the_mappings_is_taken_again)
{
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    uint64_t start = clock_now();
    pid_t child = fork();
    if (!child)
        _exit(close(gate[1]) || read(gate[0], &(char){ 0 }, 1));
    assert_true(child > 0);
    while (procfs_state((struct thread_id){ child, child }) != 'S')
        usleep(1000);

    script.source.is_live = script.options.wall = true;
    script.source.machine = HOST_MACHINE;
    SCOPED(recorder_guard) struct recorder *recorder = NULL;
    assert_ok(recorder_create(&script.source, script.profile, &script.options, &recorder));
    switch_to(THREAD_BLOCKED, child, start);
    step(recorder);
    switch_to(THREAD_RUNNING, child, start + 1);
    add(EVENT_FOUND, (uint32_t)child, (uint32_t)child)->time = start + 2;
    switch_to(THREAD_BLOCKED, child, start + 3);
    step(recorder);
    switch_to(THREAD_RUNNING, child, clock_now() + NS_PER_SECOND);
    step(recorder);
    recorder_finish(recorder);
    close(gate[0]);
    close(gate[1]);
    waitpid(child, NULL, 0);

    uint64_t rooted_ns = 0;
    vector_for_each (entry, &script.profile->samples)
        if (entry->state == SAMPLE_BLOCKED && entry->kind != STACK_KIND_BROKEN)
            rooted_ns += entry->weight;
    assert_true(rooted_ns >= NS_PER_SECOND);
}

#define SCRIPT_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT_TEST(a_mapping_replaces_only_what_it_covers),
        SCRIPT_TEST(a_child_has_its_parents_mappings_until_it_execs),
        SCRIPT_TEST(a_process_outlives_its_leader_and_a_late_sample_finds_its_thread),
        SCRIPT_TEST(a_pid_that_is_used_again_starts_afresh),
        SCRIPT_TEST(the_mappings_of_a_process_that_was_found_are_read),
        SCRIPT_TEST(a_snapshot_that_was_ahead_of_the_mappings_is_taken_again),
        SCRIPT_TEST(many_files_of_one_path_are_told_apart_and_found_again),
        SCRIPT_TEST(too_many_mappings_are_thinned_out_in_the_middle),
        SCRIPT_TEST(children_inherit_mappings_only_up_to_a_limit),
        SCRIPT_TEST(losses_are_counted_and_marked),
        SCRIPT_TEST(no_sum_of_short_waits_reaches_into_a_long_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
