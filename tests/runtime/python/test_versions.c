// The reader on each version of CPython, with none of them installed.
#include "runtime/python/layout.h"
#include "runtime/python/lines.h"
#include "runtime/python/outline.h"
#include "tests/runtime/python/image.h"
#include "tests/support/scratch.h"

static struct span image_of(const char *version)
{
    return read_bytes(textf(SOURCE_DIR "/tests/runtime/python/images/%s", version));
}

static void assert_frames(const char *version, const char *pattern)
{
    struct span image = image_of(version);
    SCOPED(free_guard) char *text = describe_python_image(image.data, image.size);
    assert_matches(textf("%s: %s", version, text ?: "unread"),
                   textf("^%s: a worker\n%s", version, pattern));
}

#define IN_THREADING(name) name " \\(threading.py\\):[0-9]{3,4}\n"
#define IN_STILL(name, line) name " \\(still.py\\):" #line "\n"

TEST(before_3_11_each_frame_has_its_own_call_of_the_loop)
{
    const char *pattern =
        IN_THREADING("\\|_bootstrap") IN_THREADING("\\|_bootstrap_inner") IN_THREADING("\\|run")
            IN_STILL("\\|走", 24) IN_STILL("\\|__init__", 10) IN_STILL("\\|produce", 15);
    assert_frames("3.9", pattern);
    assert_frames("3.10", pattern);
}

TEST(since_then_frames_share_one_and_have_qualified_names)
{
    const char *pattern =
        IN_THREADING("\\|Thread._bootstrap") IN_THREADING("Thread._bootstrap_inner")
            IN_THREADING("\\|?Thread.run") IN_STILL("\\|?走", 24) IN_STILL("\\|Größe.__init__", 10)
                IN_STILL("\\|Größe.produce", 15);
    static const char *const versions[] = {
        "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"
    };
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
        assert_frames(versions[i], pattern);
}

TEST(no_word_of_an_image_can_crash_or_hang_the_reader)
{
    static const char *const versions[] = { "3.9", "3.11", "3.14t" };
    for (size_t v = 0; v < ARRAY_SIZE(versions); v++) {
        struct span image = image_of(versions[v]);
        SCOPED(free_guard) uint8_t *copy = xmemdup(image.data, image.size);
        struct image_word *words = (struct image_word *)(copy + sizeof(struct image_header));
        size_t count = (image.size - sizeof(struct image_header)) / sizeof *words, unread = 0;
        for (size_t i = 0; i < count; i++) {
            // A huge size, and a pointer that may close a cycle.
            const uint64_t harms[] = { UINT64_MAX, words[i].avma - 8, words[i].value };
            for (size_t h = 0; h < ARRAY_SIZE(harms); h++) {
                words[i].value = harms[h];
                SCOPED(free_guard) char *text = describe_python_image(copy, image.size);
                unread += !text;
            }
        }
        assert_in_range(unread, 1, 2 * count);
    }
}

TEST(offsets_of_an_unknown_version_or_of_a_beta_are_refused)
{
    uint64_t runtime[128] = { 0, 0x031000f0 };
    memcpy(runtime, "xdebugpy", sizeof *runtime);
    struct python_layout layout;
    assert_false(python_layout_read((struct span){ (uint8_t *)runtime, sizeof runtime }, &layout));
    assert_int_equal(layout.minor, 16);
    runtime[1] = 0x030f00b1;
    assert_false(python_layout_read((struct span){ (uint8_t *)runtime, sizeof runtime }, &layout));
}

#define LINE_AT(minor, offset, ...)                                                                \
    python_line_at(                                                                                \
        minor, (struct span){ (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }) },    \
        100, offset)

TEST(lines_step_back_and_far_and_may_be_missing)
{
    assert_int_equal(LINE_AT(9, 5, 0, 1, 6, 0xfe), 101);
    assert_int_equal(LINE_AT(9, 6, 0, 1, 6, 0xfe), 99);
    assert_int_equal(LINE_AT(10, 2, 2, 1, 2, 0x80, 0, 127, 2, 3), 0);
    assert_int_equal(LINE_AT(10, 4, 2, 1, 2, 0x80, 0, 127, 2, 3), 231);
    // Two units with no location, and then one 70 lines back.
    assert_int_equal(LINE_AT(11, 2, 0xf9, 0xe8, 0x4d, 0x02), 0);
    assert_int_equal(LINE_AT(11, 4, 0xf9, 0xe8, 0x4d, 0x02), 30);
    assert_int_equal(LINE_AT(11, -2, 0xf9), 100);
}

static void assert_qualified(const char *name, uint32_t line, const char *wanted)
{
    SCOPED(python_outline_deinit) struct python_outline outline = { 0 };
    python_outline_read(&outline, "class A:\n"
                                  "    text = '''\n"
                                  "def decoy(): ' # '''\n"
                                  "# at the margin (\n"
                                  "    @wrap(1,\n"
                                  "2)\n"
                                  "    async def f(self):\n"
                                  "\n"
                                  "        def g(): return lambda: 1\n"
                                  "        return [x for x in '\\'(']\n"
                                  "def h(): pass\n"
                                  "key = lambda: 2");
    SCOPED(free_guard) char *qualified = python_outline_qualify(&outline, name, line);
    assert_string_equal(qualified, wanted);
}

TEST(the_source_qualifies_names)
{
    assert_qualified("<module>", 1, "<module>");
    assert_qualified("A", 1, "A");
    assert_qualified("f", 5, "A.f");
    assert_qualified("g", 9, "A.f.<locals>.g");
    assert_qualified("<lambda>", 9, "A.f.<locals>.g.<locals>.<lambda>");
    assert_qualified("<listcomp>", 10, "A.f.<locals>.<listcomp>");
    assert_qualified("h", 11, "h");
    assert_qualified("<lambda>", 12, "<lambda>");
    assert_qualified("since_removed", 5, "since_removed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(before_3_11_each_frame_has_its_own_call_of_the_loop),
        SCRATCH_TEST(since_then_frames_share_one_and_have_qualified_names),
        SCRATCH_TEST(no_word_of_an_image_can_crash_or_hang_the_reader),
        SCRATCH_TEST(offsets_of_an_unknown_version_or_of_a_beta_are_refused),
        SCRATCH_TEST(lines_step_back_and_far_and_may_be_missing),
        SCRATCH_TEST(the_source_qualifies_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
