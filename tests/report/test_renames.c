// A thread counts under the name that it had at the time.
#include "profile/file/writer.h"
#include "profile/query/query.h"
#include "profile/renames.h"
#include "tests/profile/sketch.h"
#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

static void release_profile(void *profile)
{
    profile_destroy(profile);
}

static void do_job(struct profile *profile, const char *name, const char *function, size_t count)
{
    profile_rename_thread(profile, 0, name, profile->facts.wall_ns);
    sketch_samples(profile, 0, function, count);
}

/** Its one thread is "idle" in the first millisecond, and from the tenth on. */
static struct profile *sketch_jobs(void)
{
    struct profile *profile = keep(sketch_profile(), release_profile);
    profile_change_thread(profile, sketch_thread(profile, "idle", 7, 7))->end = 0;
    sketch_samples(profile, 0, "poll", 1);
    do_job(profile, "reading", "parse", 2);
    do_job(profile, "unseen", "nothing", 0);
    do_job(profile, "drawing", "render", 4);
    do_job(profile, "reading", "parse", 3);
    do_job(profile, "idle", "poll", 1);
    return profile;
}

static void save(struct profile *profile)
{
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    assert_ok(profile_writer_create("sps.data", &writer));
    assert_ok(profile_writer_flush(writer, profile));
    assert_ok(profile_writer_commit(writer));
}

static const char *sorted_stacks(const char *arguments)
{
    return shell_ok("sps report --folded %s | sort", arguments);
}

TEST(views_and_filters_go_by_the_name_at_the_time)
{
    save(sketch_jobs());
    assert_string_equal(sorted_stacks(""), "drawing;render 4\nidle;poll 2\nreading;parse 5\n");
    assert_string_equal(sorted_stacks("--thread reading"), "reading;parse 5\n");
    assert_string_equal(sorted_stacks("--thread 7"), sorted_stacks(""));

    const char *threads = shell_ok("sps report --threads");
    assert_matches(threads, " 1 thread");
    assert_matches(threads, " 5 +7 +7 +reading +parse\n.* drawing +render\n.* idle +poll\n");
    assert_no_match(threads, "unseen");
    assert_matches(shell_ok("sps report --processes"), "100.0%.* idle");
}

TEST(each_export_has_each_name)
{
    save(sketch_jobs());
    shell_ok("for to in p.json p.speedscope.json p.trace.json p.pb.gz; do sps export -o $to && "
             "for name in reading drawing idle; do zgrep -q $name $to || exit; done; done");
    // A track of its own keeps each job at its true time.
    assert_matches(read_text("p.trace.json"), "\"name\":\"render\"[^}]*\"ts\":3000[,.]");
}

TEST(a_span_goes_on_through_a_rename_and_a_wait_is_split_at_it)
{
    struct profile *profile = sketch_jobs();
    vector_push(&profile->markers,
                { 0, 5 * NS_PER_MS, .name = profile_intern_string(profile, "request") });
    vector_push(&profile->samples, { .time = 11 * NS_PER_MS,
                                     .weight = 9 * NS_PER_MS,
                                     .stack = profile->samples.items->stack,
                                     .state = SAMPLE_BLOCKED,
                                     .measure = profile_add_wall_time(profile) });
    profile_rename_thread(profile, 0, "woken", 18 * NS_PER_MS);
    profile->facts.wall_ns = 20 * NS_PER_MS;
    save(profile);
    assert_string_equal(sorted_stacks("--marker request"),
                        "drawing;render 2\nidle;poll 1\nreading;parse 2\n");
    assert_string_equal(sorted_stacks("--wall --time 11ms.."), "idle;poll 7000\nwoken;poll 2000\n");
}

TEST(waits_and_blocks_go_by_the_name_at_their_start)
{
    struct profile *profile = sketch_jobs();
    vector_push(&profile->waits, { .time = 4 * NS_PER_MS, .weight = 1, .holder = NO_THREAD });
    vector_push(&profile->blocks, { 2 * NS_PER_MS, .number = 1, .change = BLOCK_ALLOCATED });
    profile_split_renamed_threads(profile);
    vector_push(&profile->blocks, { 4 * NS_PER_MS, .number = 1, .change = BLOCK_FREED });
    profile_split_renamed_threads(profile);
    const struct profile_thread *threads = profile->threads.items;
    assert_string_equal(profile_string(profile, threads[profile->waits.items->thread].name),
                        "drawing");
    vector_for_each (block, &profile->blocks)
        assert_string_equal(profile_string(profile, threads[block->thread].name), "reading");
}

TEST(a_growing_profile_is_split_as_it_grows_and_can_be_saved)
{
    struct profile *profile = sketch_jobs();
    profile->facts.finished = false;
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, (struct name_style){ 0 });
    do_job(profile, "drawing", "render", 2);
    do_job(profile, "done", "quit", 1);
    query_run(&query, &(struct filter){ 0 });
    assert_int_equal(profile->threads.count, 4);
    assert_true(profile->threads.items[profile->samples.items[12].thread].is_former_name);

    profile->facts.finished = true;
    save(profile);
    assert_string_equal(sorted_stacks(""),
                        "done;quit 1\ndrawing;render 6\nidle;poll 2\nreading;parse 5\n");
    assert_matches(shell_ok("sps report --processes"), "100.0%.* done");
}

TEST(a_recording_has_the_names)
{
    shell_ok("gcc -O2 -D_GNU_SOURCE -DBY_FAULTS -pthread $SRC/jobs.c -o app && " RECORD_FAULTS
             " ./app");
    const char *folded = folded_report("");
    assert_int_equal(folded_count(folded, "^job-parse;.*;parse$"), 2 * SAMPLES_A_SPIN);
    assert_int_equal(folded_count(folded, "^job-rendering;.*;render$"), 2 * SAMPLES_A_SPIN);
}

TEST(a_trace_has_the_names)
{
    shell_ok("gcc -O2 -D_GNU_SOURCE -finstrument-functions -pthread $SRC/jobs.c -o app && "
             "sps trace ./app");
    const char *calls = folded_report("--calls");
    assert_int_equal(folded_count(calls, "^job-parse;work;parse$"), 2);
    assert_int_equal(folded_count(calls, "^job-rendering;work;render$"), 2);
    assert_int_equal(folded_count(calls, ";work$"), 1);
    assert_no_match(folded_report(""), "^(job-parse;.*render|job-rendering;.*parse)");

    const char *sequence = shell_ok("sps report --sequence --min 0 --thread job-rendering");
    assert_matches(sequence, " render$");
    assert_no_match(sequence, " parse$");
    shell_ok("sps export --thread job-parse -o p.trace.json && sps view -o p.html");
    assert_matches(read_text("p.trace.json"), "\"name\":\"parse\"");
    assert_no_match(read_text("p.trace.json"), "\"name\":\"render\"");

    // The page's time order has each thread's calls together, under its last name.
    const char *data = shell_ok("sed -n 's/.*id=\"profile\"[^>]*>\\([^<]*\\).*/\\1/p' p.html | "
                                "base64 -d | python3 -c 'import sys, zlib; "
                                "print(zlib.decompress(sys.stdin.buffer.read()).decode())'");
    assert_matches(data, "\"firsts\":\\[0,1(,10)+\\]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(views_and_filters_go_by_the_name_at_the_time),
        SCRATCH_TEST(each_export_has_each_name),
        SCRATCH_TEST(a_span_goes_on_through_a_rename_and_a_wait_is_split_at_it),
        SCRATCH_TEST(waits_and_blocks_go_by_the_name_at_their_start),
        SCRATCH_TEST(a_growing_profile_is_split_as_it_grows_and_can_be_saved),
        SCRATCH_TEST(a_recording_has_the_names),
        SCRATCH_TEST(a_trace_has_the_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
