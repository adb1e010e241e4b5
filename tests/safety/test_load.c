// Small forms of `./dev bench load`.
#include <signal.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "profile/file/reader.h"
#include "tests/support/outputs.h"

static void build_load(void)
{
    shell_ok(
        "gcc -O1 $SRC/load.c -o load && gcc -O1 -shared -fPIC -DPLUGIN $SRC/load.c -o plugin.so");
}

static yajl_val record_at(int hz, const char *load)
{
    build_load();
    shell_ok("sps record -F %d --no-inline -- ./load %s", hz, load);
    return info_json("");
}

static yajl_val record(const char *load)
{
    return record_at(997, load);
}

// On a fast CPU, each thread or process of these two ends within a period of the default rate.

TEST(many_threads)
{
    assert_int_equal(json_number(record_at(2999, "threads 300"), "threads"), 301);
    assert_matches(folded_report(""), ";in_thread");
}

TEST(many_processes)
{
    assert_int_equal(json_number(record_at(2999, "processes 150"), "processes"), 151);
    assert_matches(folded_report(""), "main;in_process");
}

TEST(many_libraries)
{
    record("libraries 100");
    assert_matches(folded_report(""), "libraries;run_library;in_library");
}

/** For what sps has to see in the live process. */
static void record_until(const char *load, const char *pattern)
{
    build_load();
    write_text("hold", "");
    struct job *recorder = job_start("exec sps record --no-inline -- ./load %s", load);
    await_samples(recorder, "", pattern, 1);
    shell_ok("rm hold");
    assert_status(job_wait(recorder), 0);
}

TEST(ten_thousand_frames)
{
    record_until("frames 10000", "main;frames;.*frames;burn");
    assert_string_equal(shell_ok("sps report --folded | awk '/main;.*frames;burn/ "
                                 "{ print gsub(/;frames/, \"\") }' | sort -u"),
                        "10000\n");
}

TEST(a_jit_that_keeps_writing_code)
{
    record_until("jit 0", "run_new_code;generated_[0-9]+99(;|$)");
}

static off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : status.st_size;
}

TEST(samples_that_find_no_room_are_counted)
{
    build_load();
    struct job *job =
        job_start("exec sps record --source perf --no-inline -F 4999 -- ./load novelty 100000");
    wait_until(size_of("sps.data"));
    pid_t target = (pid_t)strtol(shell_ok("pgrep -P %d load", job->pid), NULL, 10);
    kill(job->pid, SIGSTOP);
    await_cpu_time(target, 600);
    kill(target, SIGTERM);
    kill(job->pid, SIGCONT);
    job_wait(job);
    yajl_val info = info_json("");
    assert_true(json_number(info, "lost_samples") + json_number(info, "samples") > 1500);
    assert_true(json_number(info, "lost_samples") > 0);
}

static void assert_no_string_is_used_twice(const struct profile *profile)
{
    string_id flush = 0;
    vector_for_each (marker, &profile->markers) {
        if (strcmp(profile_string(profile, marker->name), "sps:flush") != 0)
            continue;
        flush = flush ?: marker->name;
        assert_int_equal(marker->name, flush);
    }
    assert_int_not_equal(flush, 0);
}

TEST(rows_that_were_forgotten_are_stored_again)
{
    build_load();
    struct job *job =
        job_start("exec sps record --no-inline -F 2999 -- sh -c "
                  "'for i in $(seq 900); do test -e stop || ./load novelty 200; done; "
                  "for i in $(seq 900); do test -e seen || ./load frames 3; done'");
    SCOPED(profile_guard) struct profile *profile = NULL;
    while (!profile || !profile->facts.has_repeats) {
        off_t size = size_of("sps.data");
        wait_until(size_of("sps.data") > size + 250000);
        profile_destroy(TAKE(profile));
        assert_ok(profile_load("sps.data", &profile, NULL));
        assert_true(profile->stacks.count < 20000000);
    }
    write_text("stop", "");
    // An overloaded recorder may shed all samples of the first such process.
    await_samples(job, "--ignore novelty", "frames;burn$", 1);
    write_text("seen", "");
    assert_status(job_wait(job), 0);

    profile_destroy(TAKE(profile));
    assert_ok(profile_load("sps.data", &profile, NULL));
    assert_no_string_is_used_twice(profile);
    assert_string_equal(profile_string(profile, profile_main_measure(profile)->name), "cpu-clock");
    vector_for_each (sample, &profile->samples) {
        const struct profile_thread *thread = &profile->threads.items[sample->thread];
        assert_in_range(sample->time, thread->start, thread->end + NS_PER_SECOND);
    }
    assert_matches(folded_report("--ignore novelty"), "^load;_start;.*;main;(frames;){3}burn ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(many_threads),
        SCRATCH_TEST(many_processes),
        SCRATCH_TEST(many_libraries),
        SCRATCH_TEST(ten_thousand_frames),
        SCRATCH_TEST(a_jit_that_keeps_writing_code),
        SCRATCH_TEST(samples_that_find_no_room_are_counted),
        SCRATCH_TEST(rows_that_were_forgotten_are_stored_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
