// Excerpts and compactions of profiles that are sketched.
#include "profile/memory/compaction.h"
#include "session/outputs/flight.h"
#include "tests/profile/sketch.h"
#include "tests/test.h"

#define MS(count) ((count)*NS_PER_MS)

static bool has_string(const struct profile *profile, const char *text)
{
    vector_for_each (string, &profile->strings)
        if (strcmp(*string, text) == 0)
            return true;
    return false;
}

static thread_id add_thread(struct profile *profile, const char *name, uint32_t pid, uint64_t end)
{
    thread_id id = sketch_thread(profile, name, pid, pid);
    profile->threads.items[id].start = profile->facts.wall_ns;
    profile->threads.items[id].end = end;
    return id;
}

TEST(an_excerpt_has_its_own_part_and_facts_and_nothing_else)
{
    SCOPED(profile_guard) struct profile *live = sketch_profile();
    SCOPED(window_deinit) struct window window = { .profile = live };
    sketch_samples(live, add_thread(live, "gone", 1, MS(100)), "main|old", 100);
    profile_mark(live, "early", NULL, MS(10), MS(20));
    live->facts.lost_samples[MAIN_MEASURE] = 7;
    live->facts.lost_samples[1] = 100;
    window_count(&window, MS(100), MS(50));
    sketch_samples(live, add_thread(live, "kept", 2, 0), "main|new/inlined", 200);
    profile_mark(live, "sps:paused", NULL, MS(90), MS(130));
    profile_mark(live, "open", NULL, MS(190), MS(250));
    live->facts.lost_samples[MAIN_MEASURE] = 17;
    live->facts.lost_samples[1] = 140;
    window_count(&window, MS(300), MS(70));

    SCOPED(profile_guard)
    struct profile *excerpt =
        excerpt_create(&window, (struct excerpt_part){ .from = MS(100), .to = MS(200) });
    assert_int_equal(excerpt->samples.count, 100);
    assert_int_equal(excerpt->samples.items[0].time, 0);
    assert_int_equal(excerpt->threads.count, 1);
    assert_int_equal(excerpt->markers.count, 1);
    assert_true(has_string(excerpt, "inlined"));
    assert_false(has_string(excerpt, "old") || has_string(excerpt, "gone") ||
                 has_string(excerpt, "early"));
    assert_int_equal(excerpt->facts.start_unix_ns, MS(100));
    assert_int_equal(excerpt->facts.wall_ns, MS(100));
    assert_int_equal(excerpt->facts.cpu_ns, MS(110));
    assert_int_equal(excerpt->facts.paused_ns, MS(30));
    assert_int_equal(excerpt->facts.lost_samples[MAIN_MEASURE], 5);
    assert_int_equal(excerpt->facts.lost_samples[1], 20);

    SCOPED(profile_guard)
    struct profile *process = excerpt_create(&window, (struct excerpt_part){ 0, MS(200), 2, true });
    assert_int_equal(process->facts.wall_ns, MS(100));
    assert_int_equal(vector_last(&process->markers).end, MS(100));
}

TEST(periods_add_up_to_the_whole)
{
    SCOPED(profile_guard) struct profile *live = sketch_profile();
    SCOPED(window_deinit) struct window window = { .profile = live };
    thread_id thread = add_thread(live, "app", 1, 0);
    uint64_t seed = 1, weight = 0, markers = 0, lost = 0, cpu_ns = 0;
    measure_id wall = profile_add_wall_time(live);
    for (uint64_t i = 1; i <= 100; i++) {
        sketch_samples(live, thread, "main|work", 10);
        vector_push(&live->samples, { MS(i * 10 - 10), MS(10), STACK_BROKEN,
                                      .state = SAMPLE_BLOCKED, .measure = wall });
        profile_mark(live, "span", NULL, MS(i * 10 - 10), MS(i * 10 - random_below(&seed, 10)));
        live->facts.lost_samples[MAIN_MEASURE] += random_below(&seed, 5);
        window_count(&window, MS(i * 10), (int64_t)MS(i));
    }
    for (uint64_t to = 0; to < MS(1000);) {
        to += MS(1 + random_below(&seed, 90));
        SCOPED(profile_guard)
        struct profile *excerpt = excerpt_create(&window, (struct excerpt_part){ .to = to });
        window_forget(&window, to);
        vector_for_each (sample, &excerpt->samples)
            weight += sample->weight;
        markers += excerpt->markers.count;
        lost += excerpt->facts.lost_samples[MAIN_MEASURE];
        cpu_ns += excerpt->facts.cpu_ns;
    }
    assert_int_equal(weight, MS(2000));
    assert_int_equal(markers, 100);
    assert_int_equal(lost, live->facts.lost_samples[MAIN_MEASURE]);
    assert_int_equal(cpu_ns, MS(1100));
}

static uint64_t weight_of(const struct profile *profile, thread_id thread, enum sample_state state)
{
    uint64_t sum = 0;
    vector_for_each (sample, &profile->samples)
        sum += sample->thread == thread && sample->state == state ? sample->weight : 0;
    return sum;
}

TEST(wall_time_fills_a_window_whichever_side_of_its_start_a_heavy_sample_is_on)
{
    SCOPED(profile_guard) struct profile *live = sketch_profile();
    SCOPED(window_deinit) struct window window = { .profile = live };
    measure_id wall = profile_add_wall_time(live);
    // Each runs from 60 to 110 ms, and then sleeps.
    for (uint32_t i = 0; i < 2; i++) {
        thread_id thread = add_thread(live, "app", 1 + i, 0);
        vector_push(&live->samples, { MS(i ? 95 : 105), MS(50), STACK_BROKEN, .thread = thread });
        vector_push(&live->samples, { MS(110), MS(290), STACK_BROKEN, thread,
                                      .state = SAMPLE_BLOCKED, .measure = wall });
    }
    SCOPED(profile_guard)
    struct profile *dump =
        excerpt_create(&window, (struct excerpt_part){ MS(100), MS(400), 0, true });
    assert_int_equal(weight_of(dump, 0, SAMPLE_TAKEN), MS(10));
    assert_int_equal(weight_of(dump, 0, SAMPLE_UNSEEN), 0);
    assert_int_equal(weight_of(dump, 1, SAMPLE_UNSEEN), MS(10));
    for (thread_id thread = 0; thread < 2; thread++)
        assert_int_equal(weight_of(dump, thread, SAMPLE_BLOCKED), MS(290));
}

TEST(the_counts_of_a_day_without_samples_stay_small)
{
    SCOPED(profile_guard) struct profile *live = sketch_profile();
    SCOPED(window_deinit) struct window window = { .profile = live };
    const uint64_t hour = 3600 * NS_PER_SECOND;
    for (uint64_t time = MS(100); time <= 24 * hour; time += MS(100)) {
        live->facts.own_cpu_ns += MS(1);
        window_count(&window, time, 0);
    }
    assert_in_range(window.counts.count * sizeof *window.counts.items, 1, 4 * MIB);
    struct profile_facts facts = { 0 };
    window_facts_between(&window, 23 * hour, 24 * hour, &facts);
    assert_in_range(facts.own_cpu_ns, hour / 100, hour / 100 + 1); // it is rounded down
}

TEST(a_note_counts_only_the_broken_stacks_of_its_excerpt)
{
    SCOPED(profile_guard) struct profile *live = sketch_profile();
    SCOPED(window_deinit) struct window window = { .profile = live };
    thread_id thread = add_thread(live, "app", 1, 0);
    stack_id broken =
        profile_intern_stack(live, STACK_BROKEN, sketch_frame(live, (char[]){ "odd" }, 0));
    for (uint64_t i = 0; i < 10; i++)
        vector_push(&live->samples, { MS(i), MS(1), broken, thread, .kind = STACK_KIND_BROKEN });
    profile_note(live, NOTE_STACKS, 1, "no tables", NULL)->samples = 10;
    live->facts.wall_ns = MS(10);
    sketch_samples(live, thread, "main", 10);

    SCOPED(profile_guard)
    struct profile *some =
        excerpt_create(&window, (struct excerpt_part){ .from = MS(7), .to = MS(20) });
    assert_int_equal(some->notes.items[0].samples, 3);
    SCOPED(profile_guard)
    struct profile *none =
        excerpt_create(&window, (struct excerpt_part){ .from = MS(10), .to = MS(20) });
    assert_int_equal(none->notes.count, 0);
}

TEST(a_compaction_leaves_the_same_size_after_each_window)
{
    SCOPED(profile_guard) struct profile *live = sketch_profile();
    SCOPED(window_deinit) struct window window = { .profile = live };
    size_t sizes[10];
    for (uint32_t round = 0; round < ARRAY_SIZE(sizes); round++) {
        uint64_t start = live->facts.wall_ns;
        for (uint32_t i = 1000 + 100 * round; i < 1100 + 100 * round; i++) {
            SCOPED(free_guard) char *name = xasprintf("name%u", i);
            profile_note(live, NOTE_NAMES, profile_add_module(live, name, name), name, NULL);
            sketch_samples(live, add_thread(live, name, i, live->facts.wall_ns + MS(1)), name, 1);
            profile_mark(live, name, name, start + 1, start + 1);
        }
        window_forget(&window, start);
        profile_compact(live, (struct compaction){ .threads_since = start },
                        &(struct id_holders){ 0 });
        SCOPED(retention_deinit) struct retention meter;
        retention_init(&meter, live, RETENTION_OF_FILE);
        sizes[round] = retention_bytes(&meter);
        assert_int_equal(live->samples.count + live->markers.count + live->notes.count, 200);
    }
    assert_int_equal(sizes[9], sizes[1]);
}

TEST(m_is_minutes_and_capital_m_is_a_size)
{
    const struct {
        const char *text;
        struct keep keep;
    } cases[] = {
        { "8m", { MS(480000), 0 } }, { "8M", { 0, 8 * MIB } }, { "8mb", { 0, 8 * MIB } },
        { "8MS", { MS(8), 0 } },     { "8", { MS(8000), 0 } }, { "64k", { 0, 64 * KIB } }
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct keep keep;
        assert_ok(keep_parse(cases[i].text, &keep));
        assert_memory_equal(&keep, &cases[i].keep, sizeof keep);
    }
}

TEST(processes_and_renames_go_where_their_threads_go)
{
    SCOPED(profile_guard) struct profile *live = sketch_profile();
    SCOPED(window_deinit) struct window window = { .profile = live };
    static const char *const programs[] = { "gone", "kept" };
    for (uint32_t i = 0; i < 2; i++) {
        struct profile_process process = { i + 1,
                                           .arguments = profile_intern_string(live, programs[i]) };
        thread_id thread = add_thread(live, "first", process.pid, i ? 0 : MS(50));
        live->threads.items[thread].process = profile_add_process(live, process);
        profile_rename_thread(live, thread, "second", MS(20));
    }
    profile_rename_thread(live, 1, "third", MS(130));

    SCOPED(profile_guard)
    struct profile *excerpt =
        excerpt_create(&window, (struct excerpt_part){ .from = MS(100), .to = MS(200) });
    window_forget(&window, MS(100));
    profile_compact(live, (struct compaction){ .threads_since = MS(100) },
                    &(struct id_holders){ 0 });
    const struct profile *both[] = { excerpt, live };
    for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
        assert_int_equal(both[i]->processes.count, 1 + 1);
        assert_int_equal(both[i]->processes.items[both[i]->threads.items->process].pid, 2);
        assert_true(has_string(both[i], "kept") && has_string(both[i], "second"));
        assert_false(has_string(both[i], "gone") || has_string(both[i], "first"));
        assert_int_equal(both[i]->renames.count, 1);
        assert_int_equal(both[i]->renames.items->time, both[i] == live ? MS(130) : MS(30));
    }
}

TEST(a_draft_gets_each_sample_once_and_names_that_come_late)
{
    SCOPED(profile_guard) struct profile *live = sketch_profile();
    SCOPED(window_deinit) struct window window = { .profile = live };
    thread_id thread = add_thread(live, "app", 1, 0);
    sketch_samples(live, thread, "main|old", 100);
    window_forget(&window, MS(100));
    frame_id late = profile_add_frame(live, FRAME_KIND_NATIVE, 1, 0x10, 0x10);
    vector_push(&live->samples,
                { MS(100), MS(1), profile_intern_stack(live, STACK_ROOT, late), .thread = thread });

    struct excerpt_draft *draft = excerpt_draft_create(&window);
    struct profile *part = excerpt_draft_update(draft, &window);
    assert_int_equal(part->samples.count, 1);
    assert_int_equal(part->samples.items[0].time, 0);
    profile_clear_logs(part);

    function_id function = profile_intern_function(live, "late", 1);
    profile_name_frame(live, late, &(struct profile_place){ .function = function }, 1);
    sketch_samples(live, thread, "main|new", 50);
    live->threads.items[thread].end = MS(150);
    part = excerpt_draft_update(draft, &window);
    assert_int_equal(part->samples.count, 50);
    assert_int_equal(part->outbox.named_frames.count, 1);
    assert_int_equal(part->outbox.changed_threads.count, 1);
    assert_int_equal(part->threads.items[0].end, MS(50));
    assert_int_equal(part->facts.start_unix_ns, MS(100));
    assert_int_equal(part->facts.wall_ns, MS(50));
    assert_true(has_string(part, "late") && !has_string(part, "old"));
    excerpt_draft_destroy(draft);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_excerpt_has_its_own_part_and_facts_and_nothing_else),
        cmocka_unit_test(periods_add_up_to_the_whole),
        cmocka_unit_test(wall_time_fills_a_window_whichever_side_of_its_start_a_heavy_sample_is_on),
        cmocka_unit_test(the_counts_of_a_day_without_samples_stay_small),
        cmocka_unit_test(a_note_counts_only_the_broken_stacks_of_its_excerpt),
        cmocka_unit_test(a_compaction_leaves_the_same_size_after_each_window),
        cmocka_unit_test(m_is_minutes_and_capital_m_is_a_size),
        cmocka_unit_test(processes_and_renames_go_where_their_threads_go),
        cmocka_unit_test(a_draft_gets_each_sample_once_and_names_that_come_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
