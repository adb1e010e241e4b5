// Markers outlast a main thread that reads none for several times the length of their lane.
#include <sys/mman.h>

#include "record/markers/marker_rescue.h"
#include "tests/support/shell.h"

#define RECORD_SIZE 64
#define LANE_RECORDS (MARKER_LANE_SIZE / RECORD_SIZE)

struct scene {
    struct marker_sink sink;
    struct marker_reader reader;
    /** Each marker has its ordinal as its time. */
    uint64_t written;
};

static void scene_init(struct scene *scene)
{
    SCOPED(fd_guard) int fd = memfd_create(MARKER_MEMORY_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    assert_false(ftruncate(fd, MARKER_MEMORY_SIZE) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
    struct profile *profile = profile_create();
    profile_add_thread(profile, (struct profile_thread){ .pid = 1, .tid = 1 });
    *scene = (struct scene){ .sink = { profile, .threads.profile = profile } };
    marker_threads_update(&scene->sink.threads);
    assert_true(marker_reader_init(&scene->reader, &scene->sink, textf("/proc/self/fd/%d", fd),
                                   getpid(), true));
}

static void scene_deinit(struct scene *scene)
{
    marker_reader_deinit(&scene->reader);
    marker_threads_deinit(&scene->sink.threads);
    profile_destroy(scene->sink.profile);
}

static void write_markers(struct scene *scene, size_t count)
{
    struct marker_header *header = scene->reader.header;
    while (count--) {
        uint64_t head =
            atomic_fetch_add(&header->lanes[0].head, marker_step(MARKER_INSTANT, RECORD_SIZE));
        struct marker_record *record = marker_record_at(header, 0, head);
        record->time = ++scene->written;
        record->tid = 1;
        record->size = RECORD_SIZE;
        record->kind = MARKER_INSTANT;
        record->stamp = ~head;
    }
}

static void assert_has_first(const struct profile *profile, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(profile->markers.items[i].start, i + 1);
}

TEST(the_thread_saves_what_the_main_one_has_no_time_for)
{
    SCOPED(scene_deinit) struct scene scene;
    scene_init(&scene);
    struct marker_rescue rescue = { 0 };
    marker_rescue_add(&rescue, &scene.reader);
    for (int i = 0; i < 6; i++) {
        write_markers(&scene, LANE_RECORDS / 2);
        wait_until(scene.written * RECORD_SIZE - scene.reader.saved_bytes < MARKER_LANE_SIZE / 2);
    }
    const struct profile *profile = scene.sink.profile;
    for (uint64_t until = 0; until < scene.written;) {
        until = MIN(until + 50001, scene.written);
        marker_reader_read(&scene.reader, until, false);
        assert_int_equal(profile->markers.count, until);
    }
    marker_rescue_remove(&rescue, &scene.reader);
    assert_has_first(profile, 3 * LANE_RECORDS);
    assert_int_equal(profile->facts.lost_markers, 0);
    assert_int_equal(scene.reader.saved_bytes, 0);
}

TEST(with_no_room_left_each_drop_is_counted)
{
    SCOPED(scene_deinit) struct scene scene;
    scene_init(&scene);
    size_t room = MARKER_LANE_SIZE;
    for (int i = 0; i < 6; i++) {
        write_markers(&scene, LANE_RECORDS / 2);
        marker_reader_save(&scene.reader, &room);
    }
    size_t saved = scene.reader.saved_bytes;
    assert_int_equal(saved + room, MARKER_LANE_SIZE);
    marker_reader_read(&scene.reader, scene.written, true);

    const struct profile *profile = scene.sink.profile;
    assert_has_first(profile, saved / RECORD_SIZE);
    assert_int_equal(profile->markers.count, saved / RECORD_SIZE + LANE_RECORDS / 4 * 3);
    assert_int_equal(vector_last(&profile->markers).start, scene.written);
    assert_int_equal(profile->markers.count + profile->facts.lost_markers, scene.written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_thread_saves_what_the_main_one_has_no_time_for),
        SCRATCH_TEST(with_no_room_left_each_drop_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
