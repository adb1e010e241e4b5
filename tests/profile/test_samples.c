// Every stored sample reads as it did to the sps that wrote it. See samples/record.sh.
#include "profile/file/format.h"
#include "profile/file/reader.h"
#include "tests/support/outputs.h"

/** Those that version 1 lacks come last. */
static const char *const kinds[] = { "cpu",       "wall",    "markers",   "labels",
                                     "faults",    "trace",   "perf_data", "folded",
                                     "cut_short", "repeats", "heap" };
#define KINDS_OF_VERSION_1 10

#define for_each_version(version) for (unsigned version = 1; version <= FORMAT_VERSION; version++)

static size_t kind_count(unsigned version)
{
    return version == 1 ? KINDS_OF_VERSION_1 : ARRAY_SIZE(kinds);
}

static const char *path_of(unsigned version, const char *kind, const char *suffix)
{
    return textf(SOURCE_DIR "/tests/profile/samples/version%u/%s.%s", version, kind, suffix);
}

static void destroy(void *profile)
{
    profile_destroy(profile);
}

static struct profile *load(unsigned version, const char *kind)
{
    struct profile *profile = NULL;
    assert_ok(profile_load(path_of(version, kind, "sps"), &profile, NULL));
    return keep(profile, destroy);
}

/** Later keys may be added, but none may go or change. */
static void assert_has_all_of(yajl_val now, yajl_val then, const char *where)
{
    if (!now || now->type != then->type)
        FAIL("%s is missing, or has another type", where);
    if (YAJL_IS_OBJECT(then)) {
        for (size_t i = 0; i < then->u.object.len; i++) {
            const char *key[] = { then->u.object.keys[i], NULL };
            assert_has_all_of(yajl_tree_get(now, key, yajl_t_any), then->u.object.values[i],
                              textf("%s.%s", where, *key));
        }
    } else if (YAJL_IS_ARRAY(then)) {
        if (now->u.array.len != then->u.array.len)
            FAIL("%s has another length", where);
        for (size_t i = 0; i < then->u.array.len; i++)
            assert_has_all_of(now->u.array.values[i], then->u.array.values[i], where);
    } else if (YAJL_IS_NUMBER(then) && strcmp(now->u.number.r, then->u.number.r) != 0) {
        FAIL("%s was %s, and is %s", where, then->u.number.r, now->u.number.r);
    } else if (YAJL_IS_STRING(then)) {
        assert_string_equal(now->u.string, then->u.string);
    }
}

TEST(their_facts_read_as_ever)
{
    for_each_version (version) {
        for (size_t i = 0; i < kind_count(version); i++) {
            yajl_val info = info_json(textf("'%s'", path_of(version, kinds[i], "sps")));
            const char *expected = path_of(version, kinds[i], "json");
            assert_int_equal(json_number(info, "format_version"), version);
            assert_has_all_of(info, json_parse(read_text(expected)), expected);
        }
    }
}

/** In a file of stacks, each line with a '#' has the options for the lines below it. */
TEST(their_stacks_read_as_ever)
{
    for_each_version (version) {
        for (size_t i = 0; i < kind_count(version); i++) {
            const char *expected = path_of(version, kinds[i], "folded");
            const char *stacks =
                shell_ok("grep '^#' '%s' | while read -r _ options; do echo \"# $options\"; "
                         "sps report --folded $options '%s' 2>/dev/null | LC_ALL=C sort; done",
                         expected, path_of(version, kinds[i], "sps"));
            assert_string_equal(stacks, read_text(expected));
        }
    }
}

static void assert_measure(const struct profile *profile, measure_id id, const char *expected)
{
    static const char *const kind_names[] = { "instants", "intervals", "calls", "counts" };
    const struct profile_measure *measure = &profile->measures.items[id];
    assert_string_equal(textf("%s: %s of %s, %u Hz, period %u",
                              profile_string(profile, measure->name), kind_names[measure->kind],
                              profile_string(profile, measure->unit), (unsigned)measure->hz,
                              (unsigned)measure->period),
                        expected);
}

TEST(they_have_their_measures)
{
    for_each_version (version) {
        const char *cpu = "cpu-clock: instants of nanoseconds, 199 Hz, period 0";
        assert_int_equal(load(version, "cpu")->measures.count, 1);
        assert_measure(load(version, "cpu"), 0, cpu);
        assert_measure(load(version, "perf_data"), 0, cpu);
        assert_measure(load(version, "faults"), 0,
                       "page-faults: instants of faults, 199 Hz, period 0");
        assert_measure(load(version, "trace"), 0, "calls: calls of nanoseconds, 0 Hz, period 0");
        assert_measure(load(version, "folded"), 0, ": counts of samples, 0 Hz, period 100");

        const struct profile *wall = load(version, "wall");
        assert_int_equal(wall->measures.count, 2);
        assert_measure(wall, 0, cpu);
        assert_measure(wall, 1, "wall: intervals of nanoseconds, 0 Hz, period 0");
        vector_for_each (sample, &wall->samples)
            assert_int_equal(sample->measure, sample->state != SAMPLE_TAKEN);
    }
}

static const struct profile_function *function_named(const struct profile *profile,
                                                     const char *name)
{
    vector_for_each (function, &profile->functions)
        if (strcmp(profile_string(profile, function->name), name) == 0)
            return function;
    FAIL("no function is named %s", name);
}

static enum frame_kind kind_of(const struct profile *profile, const char *name)
{
    function_id function = function_named(profile, name) - profile->functions.items;
    vector_for_each (frame, &profile->frames)
        if (profile->places.items[frame->first_place].function == function)
            return frame->kind;
    FAIL("no frame is named %s", name);
}

TEST(their_frames_have_kinds)
{
    static const struct {
        const char *sample, *name;
        enum frame_kind kind;
    } frames[] = {
        { "wall", "main", FRAME_KIND_NATIVE },
        { "wall", "[kernel]", FRAME_KIND_IN_KERNEL },
        { "wall", "[runnable]", FRAME_KIND_RUNNABLE },
        { "wall", "[blocked: wait4]", FRAME_KIND_BLOCKED },
        { "markers", "request", FRAME_KIND_NATIVE },
        { "labels", "serve: first", FRAME_KIND_LABEL },
        { "folded", "vfs_read", FRAME_KIND_KERNEL },
        { "folded", "loop", FRAME_KIND_JIT },
        { "folded", "[blocked: read]", FRAME_KIND_BLOCKED },
        { "folded", "[truncated]", FRAME_KIND_UNKNOWN },
    };
    for_each_version (version)
        for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
            assert_int_equal(kind_of(load(version, frames[i].sample), frames[i].name),
                             frames[i].kind);
}

TEST(their_threads_lie_within_their_processes)
{
    static const char *const with_a_child[] = { "cpu", "wall", "perf_data" };
    for_each_version (version) {
        for (size_t i = 0; i < ARRAY_SIZE(with_a_child); i++) {
            const struct profile *profile = load(version, with_a_child[i]);
            assert_int_equal(profile->processes.count, 1 + 2);
            vector_for_each (thread, &profile->threads) {
                const struct profile_process *process = &profile->processes.items[thread->process];
                assert_int_equal(process->pid, thread->pid);
                assert_in_range(thread->start, process->start, process->end);
                assert_in_range(thread->end, thread->start, process->end);
            }
        }
    }
}

TEST(version_2_has_what_version_1_could_not_hold)
{
    const struct profile *profile = load(2, "cpu");
    assert_string_equal(profile_string(profile, profile->facts.host), "example");
    const struct profile_process *parent = &profile->processes.items[1], *child = parent + 1;
    assert_string_equal(profile_string(profile, parent->arguments), "./app\n");
    assert_int_equal(parent->fate, FATE_EXITED);
    assert_int_equal(parent->status, 3);
    assert_string_equal(profile_string(profile, child->arguments), "./app\nchild\ntwo words\n");
    assert_int_equal(child->parent_pid, parent->pid);
    assert_int_equal(child->fate, FATE_UNKNOWN);

    assert_int_equal(profile->renames.count, 2);
    assert_string_equal(profile_string(profile, profile->renames.items[0].old_name), "app");
    assert_string_equal(profile_string(profile, profile->renames.items[1].old_name), "loader");
    assert_matches(profile_string(profile, function_named(profile, "work")->file), "/app.c$");
    assert_int_equal(function_named(profile, "main")->file, 0);

    const struct profile *imported = load(2, "perf_data");
    assert_string_equal(profile_string(imported, imported->facts.host), "example");
    assert_int_equal(imported->processes.items[2].parent_pid, imported->processes.items[1].pid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(their_facts_read_as_ever),
        SCRATCH_TEST(their_stacks_read_as_ever),
        SCRATCH_TEST(they_have_their_measures),
        SCRATCH_TEST(their_frames_have_kinds),
        SCRATCH_TEST(their_threads_lie_within_their_processes),
        SCRATCH_TEST(version_2_has_what_version_1_could_not_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
