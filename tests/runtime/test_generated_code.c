// From the tags of a walk through generated code to frames, by way of a perf map.
#include <unistd.h>

#include "base/alloc.h"
#include "runtime/runtimes.h"
#include "tests/support/scratch.h"

#define REGION 0x1000

struct fixture {
    struct profile *profile;
    struct source source;
    struct runtimes runtimes;
    struct instances process;
    const char *map;
};

static void release_fixture(void *resource)
{
    struct fixture *fixture = resource;
    unlink(fixture->map);
    instances_deinit(&fixture->process);
    runtimes_deinit(&fixture->runtimes);
    profile_destroy(fixture->profile);
    free(fixture);
}

/** A process of a stored recording, with our pid so that no other has its map. */
static struct fixture *start(void)
{
    const char *map = textf("/tmp/perf-%d.map", getpid());
    unlink(map);
    struct fixture *fixture = keep(xcalloc(1, sizeof *fixture), release_fixture);
    fixture->map = map;
    fixture->profile = profile_create();
    fixture->profile->facts.start_unix_ns = UINT64_MAX; // after all that the map tells
    runtimes_init(&fixture->runtimes,
                  (struct runtime_host){ fixture->profile, .source = &fixture->source });
    instances_init(&fixture->process, &fixture->runtimes, (uint32_t)getpid(), 0);
    return fixture;
}

static void next_batch(struct fixture *fixture)
{
    fixture->process.process.time += 1000;
    instances_begin_batch(&fixture->process);
}

static frame_id resolve(struct fixture *fixture, uint32_t tag, bool is_replaced)
{
    struct unwind_frame frame = { .tag = tag };
    struct unwind_stack stack = { .frames = { .items = &frame, .count = 1 } };
    assert_int_equal(instances_resolve_tags(&fixture->process, &stack), is_replaced);
    return frame.tag;
}

static const char *name_of(const struct profile *profile, frame_id id)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    if (!frame->place_count)
        return "";
    function_id function = profile->places.items[frame->first_place].function;
    return profile_string(profile, profile->functions.items[function].name);
}

TEST(a_late_name_goes_to_the_same_frame_and_new_code_gets_another)
{
    struct fixture *fixture = start();
    write_text(fixture->map, "");
    uint32_t tag = instances_tag(&fixture->process, 0x1010, REGION);
    frame_id first = resolve(fixture, tag, false);

    write_text(fixture->map, "1000 20 old\n");
    assert_int_equal(resolve(fixture, tag, false), first);
    assert_string_equal(name_of(fixture->profile, first), "");
    next_batch(fixture);
    assert_int_equal(resolve(fixture, tag, false), first);
    assert_string_equal(name_of(fixture->profile, first), "old");

    write_text(fixture->map, "1000 20 old\n1008 20 new\n");
    next_batch(fixture);
    frame_id second = resolve(fixture, tag, true);
    assert_int_equal(resolve(fixture, tag, false), second);
    assert_string_equal(name_of(fixture->profile, first), "old");
    assert_string_equal(name_of(fixture->profile, second), "new");
    assert_int_equal(fixture->profile->frames.items[second].start_svma, 0x1008);
}

TEST(a_map_that_is_written_at_the_exit_names_all)
{
    struct fixture *fixture = start();
    frame_id frame = resolve(fixture, instances_tag(&fixture->process, 0x1010, REGION), false);
    write_text(fixture->map, "1000 20 late\n");
    instances_finish(&fixture->process, getpid(), 1);
    assert_string_equal(name_of(fixture->profile, frame), "late");
    assert_int_equal(fixture->profile->notes.count, 0);
}

TEST(code_that_nothing_names_gets_a_note)
{
    struct fixture *fixture = start();
    const struct profile *profile = fixture->profile;
    frame_id frame = resolve(fixture, instances_tag(&fixture->process, 0x1010, REGION), false);
    instances_finish(&fixture->process, getpid(), 1);
    assert_int_equal(profile->frames.items[frame].start_svma, REGION);
    assert_int_equal(profile->notes.count, 1);
    assert_matches(profile_string(profile, profile->notes.items->cause), "did not name it");
}

TEST(a_map_that_names_other_code_is_no_reason_to_keep_silent)
{
    struct fixture *fixture = start();
    write_text(fixture->map, "9000 20 stale\n");
    instances_tag(&fixture->process, 0x1010, REGION);
    instances_finish(&fixture->process, getpid(), 1);
    assert_int_equal(fixture->profile->notes.count, 1);
}

TEST(each_sample_in_doubt_is_counted_once)
{
    struct fixture *fixture = start();
    fixture->profile->facts.start_unix_ns = 0;
    write_text(fixture->map, "1000 20 old\n1000 20 new\n");
    uint32_t tag = instances_tag(&fixture->process, 0x1010, REGION);
    for (int i = 0; i < 3; i++) {
        next_batch(fixture);
        resolve(fixture, tag, false);
        assert_string_equal(name_of(fixture->profile, resolve(fixture, tag, false)), "[unknown]");
    }
    assert_int_equal(fixture->profile->notes.items->samples, 3);
}

TEST(a_copy_keeps_only_the_sites_whose_frames_it_has)
{
    struct fixture *fixture = start();
    write_text(fixture->map, "1000 10 dropped\n1010 10 kept\n");
    instances_tag(&fixture->process, 0x1000, REGION);
    frame_id frame = resolve(fixture, instances_tag(&fixture->process, 0x1010, REGION), false);

    SCOPED(copier_deinit) struct copier copier;
    copier_init(&copier, fixture->profile);
    frame_id copy = copy_frame(&copier, frame);
    instances_copy_rows(&fixture->process, &copier);
    runtimes_copy_rows(&fixture->runtimes, &copier);
    fixture->runtimes.host.profile = copier.to;

    assert_int_equal(fixture->process.sites.count, 1);
    assert_int_equal(resolve(fixture, instances_tag(&fixture->process, 0x1010, REGION), false),
                     copy);
    frame_id again = resolve(fixture, instances_tag(&fixture->process, 0x1000, REGION), false);
    assert_string_equal(name_of(copier.to, copy), "kept");
    assert_string_equal(name_of(copier.to, again), "dropped");
    assert_int_equal(copier.to->frames.items[again].module, copier.to->frames.items[copy].module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_late_name_goes_to_the_same_frame_and_new_code_gets_another),
        SCRATCH_TEST(a_map_that_is_written_at_the_exit_names_all),
        SCRATCH_TEST(code_that_nothing_names_gets_a_note),
        SCRATCH_TEST(a_map_that_names_other_code_is_no_reason_to_keep_silent),
        SCRATCH_TEST(each_sample_in_doubt_is_counted_once),
        SCRATCH_TEST(a_copy_keeps_only_the_sites_whose_frames_it_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
