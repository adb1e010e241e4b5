// The installed perf makes the recordings, and `perf script` says what is in them.
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/alloc.h"
#include "perf/data/data.h"
#include "tests/source/observer.h"
#include "tests/support/chance.h"

#define RECORD "perf record -q -N --no-bpf-event -m 64 -F 997 --all-user --user-callchains "
#define THREAD_AND_CHILD " '" ACTOR "' thread=60 child=60 join"

static struct observer *import(const char *path, const char *event)
{
    struct source *source;
    assert_ok(data_open(path, event, &source));
    struct observer *observer = observer_create(source);
    observer_until_end(observer);
    return observer;
}

static struct observer *import_through_pipe(const char *path)
{
    mkfifo("pipe", 0600);
    job_start("cat %s >pipe", path);
    return import("pipe", NULL);
}

static const char *notes_of(const struct observer *observer)
{
    const char *notes = "";
    vector_for_each (note, &data_facts(observer->source)->notes)
        notes = textf("%s%s\n", notes, *note);
    return notes;
}

/** The same samples as perf finds, by thread and time. */
static void assert_agrees_with_perf(const struct observer *observer, const char *path,
                                    const char *event)
{
    FILE *out = fopen("ours", "w");
    vector_for_each (each, &observer->events)
        if (each->event.type == EVENT_SAMPLE)
            fprintf(out, "%u %lu.%09lu: %lu\n", each->event.tid, each->event.time / 1000000000,
                    each->event.time % 1000000000, each->event.sample.weight);
    fclose(out);
    shell_ok("perf script -i %s --ns -F tid,time,period,event | awk '/%s/ { print $1, $2, $3 }' | "
             "sort >theirs; "
             "test -s theirs && sort ours | diff - theirs >&2",
             path, event);
}

static void assert_has_thread_and_child(const struct observer *observer, const char *path)
{
    assert_agrees_with_perf(observer, path, "cpu-clock");
    assert_int_equal(count_events(observer, EVENT_EXEC, ANY), 2);
    assert_int_equal(count_events(observer, EVENT_FORK, ANY), 2);
    assert_samples_are_of_actor(observer);
    const struct data_facts *facts = data_facts(observer->source);
    assert_true(facts->is_whole);
    assert_string_equal(notes_of(observer), "");
    assert_int_equal(facts->command.count, 4);
    assert_string_equal(facts->command.items[0], ACTOR);
    assert_true(facts->start_time > 0 && facts->start_time == observer->events.items[0].event.time);
    assert_true(observer->source->hz == 997 && observer->source->stack_bytes == 1024);
}

static void assert_has_build_id(const struct observer *observer)
{
    const struct build_id *id = &find_event(observer, EVENT_MAPPING, "/actor")->build_id;
    assert_matches(shell_ok("readelf -n '%s'", ACTOR), textf("ID: %s$", build_id_to_hex(id).text));
}

TEST(a_file_reads_the_same_from_disk_and_through_a_pipe)
{
    shell_ok(RECORD "-e cpu-clock --call-graph dwarf,1024" THREAD_AND_CHILD);
    struct observer *observer = import("perf.data", NULL);
    assert_has_thread_and_child(observer, "perf.data");
    assert_has_build_id(observer);
    assert_has_thread_and_child(import_through_pipe("perf.data"), "perf.data");
}

TEST(the_pipe_format_reads_live_and_saved)
{
    shell_ok(RECORD "-e cpu-clock --call-graph dwarf,1024 -o - --" THREAD_AND_CHILD
                    " | cat >saved");
    assert_has_thread_and_child(import("saved", NULL), "saved");
    assert_has_thread_and_child(import_through_pipe("saved"), "saved");
}

TEST(compressed_records_are_unpacked)
{
    shell_ok(
        RECORD
        "-e cpu-clock --call-graph dwarf,1024 -z --buildid-mmap -k monotonic" THREAD_AND_CHILD);
    struct observer *observer = import("perf.data", NULL);
    assert_has_thread_and_child(observer, "perf.data");
    assert_has_build_id(observer);
    assert_in_range(data_facts(observer->source)->start_unix_ns / 1000000000, time(NULL) - 600,
                    time(NULL));
}

TEST(frame_pointer_chains_and_bare_addresses_come_through)
{
    shell_ok(RECORD "-e cpu-clock:u -g -o chains" THREAD_AND_CHILD "; " RECORD
                    "-e cpu-clock:u -o bare" THREAD_AND_CHILD);
    const struct sample_event *sample =
        &find_event(import("chains", NULL), EVENT_SAMPLE, "")->event.sample;
    assert_true(sample->user_chain.size >= 8 && !sample->address_size);
    struct observer *bare = import("bare", NULL);
    sample = &find_event(bare, EVENT_SAMPLE, "")->event.sample;
    assert_true(sample->avma && !sample->user_chain.size && !bare->source->samples_kernel);
    assert_matches(notes_of(bare), "no stacks.*--call-graph dwarf");
}

static const char *failure_of(const char *path, const char *event)
{
    struct source *source = NULL;
    SCOPED(error_guard) struct error *error = data_open(path, event, &source);
    assert_non_null(error);
    return textf("%s; %s", error->message, error->advice);
}

TEST(of_several_events_time_wins_unless_one_is_named)
{
    shell_ok(RECORD "-g -e page-faults:u,cpu-clock:u '%s' touch=3000 work=50", ACTOR);
    struct observer *observer = import("perf.data", NULL);
    assert_string_equal(observer->source->event_name, "cpu-clock");
    assert_string_equal(observer->source->further[0].event_name, "page-faults");
    assert_string_equal(notes_of(observer), "");
    assert_agrees_with_perf(import("perf.data", "cpu-clock"), "perf.data", "cpu-clock");
    observer = import("perf.data", "Page-Faults");
    assert_string_equal(observer->source->unit, "faults");
    assert_agrees_with_perf(observer, "perf.data", "page-faults");
    assert_matches(failure_of("perf.data", "page"),
                   "no event named 'page'; .* page-faults:u, cpu-clock:u");
}

/** Leaves perf running. */
static struct job *record_until_size(const char *options, size_t bytes)
{
    struct job *perf = job_start("exec " RECORD "%s '%s' work=" FOREVER, options, ACTOR);
    struct stat file;
    wait_until(!stat("perf.data", &file) && (size_t)file.st_size > bytes);
    return perf;
}

TEST(a_recording_that_perf_never_finished_is_read)
{
    struct job *perf = record_until_size("--call-graph dwarf,1024", 200000);
    kill(-perf->pid, SIGKILL);
    job_wait(perf);
    struct observer *observer = import("perf.data", NULL);
    assert_samples_are_of_actor(observer);
    assert_false(data_facts(observer->source)->is_whole);
    assert_matches(notes_of(observer), "never finished");
}

TEST(a_cut_anywhere_keeps_what_came_before_and_is_told)
{
    shell_ok(RECORD "--call-graph dwarf,1024" THREAD_AND_CHILD);
    struct span whole = read_bytes("perf.data");
    size_t samples = 0;
    // The last cut takes a single byte.
    for (size_t size = 4001 + (whole.size - 1) % 4001; size < whole.size; size += 4001) {
        unlink("cut");
        write_bytes("cut", (struct span){ whole.data, size });
        struct observer *observer = import("cut", NULL);
        assert_matches(notes_of(observer), "cut off");
        assert_true(count_events(observer, EVENT_SAMPLE, ANY) >= samples);
        samples = count_events(observer, EVENT_SAMPLE, ANY);
    }
    assert_int_equal(samples, count_events(import("perf.data", NULL), EVENT_SAMPLE, ANY));
}

TEST(a_large_file_is_read_whole_and_may_be_cut_short_meanwhile)
{
    // Small rings fit whatever other recordings have locked, and a loss does no harm here.
    struct job *perf = record_until_size("-m 256 -e cpu-clock --call-graph dwarf,65528", 20 * MIB);
    kill(-perf->pid, SIGINT);
    job_wait(perf);
    struct observer *whole = import("perf.data", NULL);
    assert_agrees_with_perf(whole, "perf.data", "cpu-clock");

    struct source *source;
    assert_ok(data_open("perf.data", NULL, &source));
    struct observer *cut = observer_create(source);
    shell_ok("truncate -s $(($(stat -c %%s perf.data) / 4)) perf.data");
    observer_until_end(cut);
    assert_matches(notes_of(cut), "damaged");
    assert_in_range(count_events(cut, EVENT_SAMPLE, ANY), 1,
                    count_events(whole, EVENT_SAMPLE, ANY) / 3);
}

/** Returns whether it could be opened. */
static bool survives_damage(struct span whole, uint64_t *seed)
{
    SCOPED(free_guard) uint8_t *bytes = xmemdup(whole.data, whole.size);
    for (int i = 0; i < 6; i++) {
        size_t at = random_below(seed, i ? whole.size : 600);
        bytes[at] = (uint8_t)random_below(seed, 256);
    }
    unlink("damaged"); // ext4 syncs a file that is overwritten
    write_bytes("damaged", (struct span){ bytes, whole.size });
    struct source *source;
    SCOPED(error_guard) struct error *error = data_open("damaged", NULL, &source);
    if (!error)
        observer_until_end(observer_create(source));
    return !error;
}

TEST(damage_gives_an_error_or_events_in_order)
{
    const char *forms[] = { "-o form", "-z -o form", "-o - >form" };
    uint64_t seed = 1;
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        shell_ok(RECORD "-e cpu-clock,page-faults --call-graph dwarf,64 %s '%s' child=10", forms[i],
                 ACTOR);
        struct span whole = read_bytes("form");
        size_t opened = 0;
        for (int round = 0; round < 300; round++)
            opened += survives_damage(whole, &seed);
        // Only damage to the header refuses a file, and most of its bytes don't matter.
        assert_hits(opened, 300, 0.7, 1);
    }
}

TEST(what_is_no_recording_is_refused_with_the_cause)
{
    write_text("empty", "");
    write_text("text", "main;work 10\nmain;rest 20\n");
    write_text("swapped", "2ELIFREP........");
    write_text("short", "PERFILE2........");
    assert_matches(failure_of("missing", NULL), "^missing: .*No such file");
    assert_matches(failure_of("empty", NULL), "is empty");
    assert_matches(failure_of("text", NULL), "not a perf.data; .*perf record");
    assert_matches(failure_of("/dev/zero", NULL), "not a perf.data");
    assert_matches(failure_of("swapped", NULL), "big-endian");
    assert_matches(failure_of("short", NULL), "header is damaged");
    assert_matches(failure_of(".", NULL), "folder");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_reads_the_same_from_disk_and_through_a_pipe),
        SCRATCH_TEST(the_pipe_format_reads_live_and_saved),
        SCRATCH_TEST(compressed_records_are_unpacked),
        SCRATCH_TEST(frame_pointer_chains_and_bare_addresses_come_through),
        SCRATCH_TEST(of_several_events_time_wins_unless_one_is_named),
        SCRATCH_TEST(a_recording_that_perf_never_finished_is_read),
        SCRATCH_TEST(a_cut_anywhere_keeps_what_came_before_and_is_told),
        SCRATCH_TEST(a_large_file_is_read_whole_and_may_be_cut_short_meanwhile),
        SCRATCH_TEST(damage_gives_an_error_or_events_in_order),
        SCRATCH_TEST(what_is_no_recording_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
