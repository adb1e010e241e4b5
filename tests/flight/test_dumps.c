// --keep-last and --rotate, on a program whose stacks, threads and markers keep changing.
#include <signal.h>

#include "base/clock.h"
#include "profile/file/reader.h"
#include "tests/flight/helpers.h"

#define TRUE_STACK                                                                                 \
    "^t[0-9]+;.*;round_of_work;turn: [0-9]+(;even_[0-3];odd_[0-3]){20};even_[0-3];burn"

static struct job *start_recorder(const char *options)
{
    copy_programs();
    shell_drop_privileges();
    struct job *recorder = job_start("exec sps record %s -- ./churn", options);
    wait_until(strstr(job_errors(recorder), "ready"));
    return recorder;
}

static void stop(struct job *recorder)
{
    write_text("stop", "");
    assert_status(job_wait(recorder), 0);
}

static struct profile *load(const char *path)
{
    struct profile *profile;
    assert_ok(profile_load(path, &profile, NULL));
    return keep(profile, (void (*)(void *))profile_destroy);
}

static void assert_true_stacks(const char *path)
{
    const char *folded = folded_report(path);
    assert_true(folded_count(folded, TRUE_STACK) > 0);
    assert_int_equal(folded_count(folded, TRUE_STACK), folded_count(folded, ";burn"));
}

static void assert_is_window(const char *path, double seconds)
{
    assert_true_stacks(path);
    yajl_val info = info_json(path);
    assert_true(json_bool(info, "finished"));
    assert_float_equal(json_number(info, "wall_seconds"), seconds, 0.001);
    assert_true(json_number(info, "cpu_seconds") <= seconds * 1.2);
    const struct profile *profile = load(path);
    vector_for_each (sample, &profile->samples)
        assert_true(sample->time < profile->facts.wall_ns);
    vector_for_each (marker, &profile->markers)
        assert_true(marker->start <= marker->end && marker->end <= profile->facts.wall_ns);
    assert_true(profile->markers.count > profile->threads.count);
}

TEST(each_dump_has_the_last_window_with_its_names_and_facts)
{
    struct job *recorder = start_recorder("-F 4999 --keep-last 200ms");
    for (int dump = 1; dump <= 2; dump++) {
        usleep(350000);
        kill(recorder->pid, SIGUSR2);
        wait_until(exists(textf("sps.data.%d", dump)));
        assert_false(exists("sps.data"));
    }
    stop(recorder);
    assert_is_window("sps.data.1", 0.2);
    assert_is_window("sps.data.2", 0.2);
    assert_is_window("sps.data", 0.2);
    assert_true(load("sps.data.2")->facts.start_unix_ns >=
                load("sps.data.1")->facts.start_unix_ns + 300 * NS_PER_MS);
}

TEST(a_size_bounds_the_window)
{
    struct job *recorder = start_recorder("--keep-last 32K");
    await_cpu_time((pid_t)strtol(shell_ok("pgrep -P %d churn", recorder->pid), NULL, 10), 600);
    stop(recorder);
    assert_true_stacks("sps.data");
    assert_true(load("sps.data")->facts.ready_ns == 0); // the start has been dropped
}

TEST(periods_follow_one_another_with_no_gap)
{
    write_text("sps.data.7", "of an earlier run");
    struct job *recorder = start_recorder("-F 4999 --wall --rotate 150ms");
    wait_until(exists("sps.data.11"));
    stop(recorder);
    assert_string_equal(read_text("sps.data.7"), "of an earlier run");
    assert_true_stacks("sps.data.11");

    uint64_t end = 0, main_thread_ns = 0, all_ns = 0;
    for (int number = 8; exists(textf("sps.data.%d", number)); number++) {
        const struct profile *period = load(textf("sps.data.%d", number));
        assert_int_equal(period->facts.start_unix_ns, end ?: period->facts.start_unix_ns);
        end = period->facts.start_unix_ns + period->facts.wall_ns;
        if (number == 8 || number > 11)
            continue;
        assert_true(number == 11 || period->facts.wall_ns == 150 * NS_PER_MS);
        all_ns += period->facts.wall_ns;
        vector_for_each (sample, &period->samples) {
            const struct profile_thread *thread = &period->threads.items[sample->thread];
            main_thread_ns += thread->tid == thread->pid ? sample->weight : 0;
        }
    }
    assert_float_equal((double)main_thread_ns / (double)all_ns, 1, 0.1);
}

TEST(deep_and_generated_stacks_outlast_the_loss_of_their_ids)
{
    copy_programs();
    shell_ok("gcc -O2 $SRC/deep.c -o deep && gcc -O2 $SRC/small_jit.c -o jit");
    shell_ok("sps record -F 1999 --rotate 100ms -- sh -c './churn & ./deep 100; ./jit dump; touch "
             "stop; wait'");
    const char *folded = shell_ok("for f in sps.data.*; do sps report --folded $f; done; true");
    assert_int_equal(folded_count(folded, "^t[0-9].*;burn"), folded_count(folded, TRUE_STACK));
    assert_true(folded_count(folded, "^deep;_start;.*;main(;descend){101};burn") > 0);
    assert_int_equal(folded_count(folded, "^deep;_start;.*;burn"),
                     folded_count(folded, "^deep;_start;.*;main(;descend){101};burn"));
    assert_matches(folded, "^jit;.*;early [0-9]+$");
    assert_matches(folded, "^jit;.*;late [0-9]+$");
    assert_no_match(folded, "^(deep|jit);.*(even_|odd_)");
}

TEST(wrong_usage_is_refused)
{
    const char *const cases[][2] = {
        { "--keep-last 0", "neither a duration nor a size" },
        { "--keep-last soon", "neither a duration nor a size" },
        { "--rotate 1ms", "shortest period" },
        { "--rotate 1s --keep-last 1s", "only one of" },
        { "--rotate 1s -o /dev/null", "not a file" },
        { "--keep-last 1s -o -", "not a file" },
        { "--keep-last 1s -o missing/x", "cannot write missing/x" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_matches(shell("sps record %s -- touch ran", cases[i][0])->err, cases[i][1]);
    assert_false(exists("ran"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_dump_has_the_last_window_with_its_names_and_facts),
        SCRATCH_TEST(a_size_bounds_the_window),
        SCRATCH_TEST(periods_follow_one_another_with_no_gap),
        SCRATCH_TEST(deep_and_generated_stacks_outlast_the_loss_of_their_ids),
        SCRATCH_TEST(wrong_usage_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
