// Every view shows whichever measure its query selects, in that measure's unit.
#include "profile/counters.h"
#include "profile/query/lookup.h"
#include "report/export/export.h"
#include "report/page/data.h"
#include "report/page/tones.h"
#include "report/table.h"
#include "tests/profile/sketch.h"
#include "tests/support/outputs.h"

enum {
    ALLOCATED = MAIN_MEASURE + 1,
    CYCLES
};

static void add_measure(struct profile *profile, const char *name, const char *unit)
{
    string_id text = profile_intern_string(profile, name);
    vector_push(&profile->measures,
                { text, profile_intern_string(profile, unit), .kind = MEASURE_INSTANTS });
}

static void add_sample(struct profile *profile, measure_id measure, const char *frames,
                       uint64_t weight)
{
    struct profile_facts facts = profile->facts;
    sketch_samples(profile, 0, frames, 1);
    profile->facts = facts;
    vector_last(&profile->samples).time = profile->samples.count;
    vector_last(&profile->samples).weight = weight;
    vector_last(&profile->samples).measure = measure;
}

/** It has CPU time that was not sampled, and wall time. Neither belongs to the other measures. */
static struct profile *mixed_profile(void)
{
    struct profile *profile = sketch_profile();
    add_measure(profile, "allocated", "bytes");
    add_measure(profile, "cycles", "cycles");
    measure_id wall = profile_add_wall_time(profile);
    sketch_samples(profile, sketch_thread(profile, "app", 10, 10), "main|compute", 500);
    profile->facts.cpu_ns += 500 * NS_PER_MS;
    add_sample(profile, ALLOCATED, "main|load", 2 * MIB);
    add_sample(profile, ALLOCATED, "main|load", MIB);
    add_sample(profile, ALLOCATED, "main|grow", MIB);
    profile->facts.lost_samples[CYCLES] = 3;
    add_sample(profile, CYCLES, "main|spin", 1234567);
    add_sample(profile, wall, "main|nap", 250 * NS_PER_MS);
    vector_last(&profile->samples).state = SAMPLE_BLOCKED;
    return profile;
}

/** What `view` prints, or else `format`. It lasts until the next call. */
static const char *show(struct filter filter, void (*view)(const struct report *report),
                        const struct export_format *format)
{
    static char text[1 << 18];
    SCOPED(profile_guard) struct profile *profile = mixed_profile();
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    query.tree_share = view == report_tree ? 0.005 : 0;
    query_run(&query, &filter);
    FILE *out = fmemopen(text, sizeof text, "w");
    if (view)
        view(&(struct report){ .out = out, .query = &query });
    else
        format->write(&(struct export_job){ .out = out, .query = &query });
    assert_int_equal(fclose(out), 0);
    return text;
}

static struct filter filter_of(measure_id measure)
{
    static const char *const names[] = { [ALLOCATED] = "allocated", [CYCLES] = "Cycles" };
    return (struct filter){ .measure = names[measure] };
}

static const char *view_of(measure_id measure, void (*view)(const struct report *report))
{
    return show(filter_of(measure), view, NULL);
}

static const char *export_of(measure_id measure, const struct export_format *format)
{
    return show(filter_of(measure), NULL, format);
}

static void print_header(const struct report *report)
{
    const struct query *query = report->query;
    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(query->profile, query->measure.id);
    report_header(report, &counts);
}

static void print_page_data(const struct report *report)
{
    yajl_gen json = compact_json_create(report->out);
    yajl_gen_map_open(json);
    put_page_data(json, report->query, 0);
    yajl_gen_map_close(json);
    yajl_gen_free(json);
}

TEST(a_query_keeps_the_samples_of_one_measure)
{
    assert_string_equal(view_of(MAIN_MEASURE, report_folded), "app;main;compute 500\n");
    assert_string_equal(view_of(ALLOCATED, report_folded),
                        "app;main;load 3145728\napp;main;grow 1048576\n");
    assert_string_equal(view_of(CYCLES, report_folded), "app;main;spin 1\n");
    assert_string_equal(show((struct filter){ .wall = true }, report_folded, NULL),
                        "app;main;compute 500000\napp;main;nap 250000\n");
}

TEST(tables_print_a_measure_in_its_unit)
{
    assert_string_equal(view_of(ALLOCATED, report_flat),
                        "   Self      Size  Total      Size  Function  Module\n"
                        "  75.0%  3.00 MiB  75.0%  3.00 MiB  load      app\n"
                        "  25.0%  1.00 MiB  25.0%  1.00 MiB  grow      app\n"
                        "      .         . 100.0%  4.00 MiB  main      app\n");
    assert_matches(view_of(ALLOCATED, report_tree), "75.0% +3.00 MiB +75.0% .*-load$");
    assert_matches(view_of(ALLOCATED, report_lines), "25.0% +1.00 MiB +25.0% +grow ");
    assert_matches(view_of(ALLOCATED, report_threads), "100.0% +4.00 MiB +3 +10 +10 +app +load$");
    assert_matches(view_of(CYCLES, report_flat), "Count +Function +Module\n 100.0% 1,234,567 ");
    assert_matches(view_of(MAIN_MEASURE, report_flat), "50.0% +500 ms[ .]+\\[unsampled: kernel");
}

TEST(only_cpu_time_has_gaps_and_wall_time)
{
    const char *header = view_of(MAIN_MEASURE, print_header);
    assert_matches(header, "^500 samples at 1000 Hz: 1.00 s of CPU time in 500 ms");
    assert_matches(header, "unsampled");
    assert_matches(header, "--wall shows waiting");
    header = view_of(ALLOCATED, print_header);
    assert_matches(header, "^3 samples: 4.00 MiB allocated in 500 ms");
    assert_null(strstr(header, "CPU"));

    SCOPED(profile_guard) struct profile *profile = mixed_profile();
    SCOPED(error_guard)
    struct error *error =
        check_filter(profile, &(struct filter){ .measure = "allocated", .wall = true });
    assert_non_null(error);
}

TEST(a_measure_tells_of_its_own_losses)
{
    assert_matches(view_of(CYCLES, print_header), "; 3 lost\nNote: 3 samples lost \\(75.0%\\)");
    assert_matches(view_of(CYCLES, print_page_data), "1 taken, 3 lost");
    assert_matches(view_of(MAIN_MEASURE, print_header), "; none lost$");
    assert_null(strstr(view_of(MAIN_MEASURE, print_header), "samples lost"));
}

TEST(exports_give_the_unit_in_their_own_terms)
{
    assert_matches(export_of(ALLOCATED, &speedscope_format), "\"unit\":\"bytes\"");
    assert_matches(export_of(ALLOCATED, &speedscope_format), "\"endValue\":4194304");
    assert_matches(export_of(CYCLES, &speedscope_format), "\"unit\":\"none\"");
    assert_matches(export_of(ALLOCATED, &firefox_format),
                   "\"weightType\":\"bytes\",\"weight\":.2097152,1048576,1048576]}");
    assert_matches(export_of(ALLOCATED, &trace_json_format), "\"main\".*\"count\":4194304");
    assert_matches(export_of(ALLOCATED, &svg_format), "load \\(3.00 MiB, 75.0%\\)");
    assert_matches(export_of(CYCLES, &svg_format), "spin \\(1,234,567 cycles, 100.0%\\)");
    assert_matches(view_of(ALLOCATED, print_page_data),
                   "\"unit\":\"bytes\",\"heading\":\"Size\",\"caption\":\"allocated\"");

    // Its strings are there as they are, each behind its tag and its length.
    const char *pprof = export_of(ALLOCATED, &pprof_format);
    static const char quantity[] = "2\011allocated2\005bytes";
    assert_non_null(memmem(pprof, 256, quantity, strlen(quantity)));
}

TEST(a_frame_is_coloured_by_its_kind_and_not_by_its_name)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    sketch_samples(profile, sketch_thread(profile, "app", 10, 10), "[blocked: a name]|asleep", 1);
    vector_last(&profile->frames).kind = FRAME_KIND_BLOCKED;
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    const struct filter keep_all = { 0 };
    query_run(&query, &keep_all);
    struct tones tones;
    tones_init(&tones, &query);
    assert_int_equal(tone_of(&tones, names_intern(&query.names, "asleep")), TONE_BLOCKED);
    assert_int_equal(tone_of(&tones, names_intern(&query.names, "[blocked: a name]")), 0);
}

TEST(a_window_has_room_for_the_counters_that_accrue)
{
    int count = 0;
    for_each_counter (counter)
        count += counter->accrues;
    assert_int_equal(count, ACCRUING_COUNTER_COUNT);
}

TEST(every_counter_can_say_its_phrases)
{
    for (uint64_t value = 1; value <= 2; value++) {
        struct profile_facts facts = { 0 };
        for_each_counter (counter)
            *counter_in(&facts, counter) = value;
        SCOPED(free_guard) char *all = xstrdup("");
        for_each_counter (counter) {
            assert_non_null(counter->name);
            assert_true(!counter->line == !counter->phrase && (counter->flaw || !counter->advice));
            SCOPED(free_guard) char *phrase = counter_say(&facts, counter, counter->phrase ?: "");
            SCOPED(free_guard) char *flaw = counter_say(&facts, counter, counter->flaw ?: "");
            text_append(&all, "\n", "%s\n%s", phrase, flaw);
        }
        assert_null(strpbrk(all, "#@{|}"));
        assert_matches(all, value == 1 ? "^1 entry unseen$" : "^2 entries unseen$");
        assert_matches(all, value == 1 ? "^1 ns in 1 wait for sps$" : "^2 ns in 2 waits for sps$");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_query_keeps_the_samples_of_one_measure),
        cmocka_unit_test(tables_print_a_measure_in_its_unit),
        cmocka_unit_test(only_cpu_time_has_gaps_and_wall_time),
        cmocka_unit_test(a_measure_tells_of_its_own_losses),
        cmocka_unit_test(exports_give_the_unit_in_their_own_terms),
        cmocka_unit_test(a_frame_is_coloured_by_its_kind_and_not_by_its_name),
        cmocka_unit_test(a_window_has_room_for_the_counters_that_accrue),
        cmocka_unit_test(every_counter_can_say_its_phrases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
