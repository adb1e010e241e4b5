// Samples of Known.java from each version of HotSpot that Debian lacks.
#include "base/file.h"
#include "tests/java/image.h"
#include "tests/support/shell.h"

#define SPIN "(;Known\\.spin:3[345])?"
#define POSSIBLE                                                                                   \
    "^call_stub;Known\\.main:7[1-5](;Known\\.round:(60(;Known\\.(heavy:38|light:40)" SPIN ")?"     \
    "|61(;Known\\.catcher:5[123](;Known\\.thrower:4[3-6]){0,3}" SPIN "(;Known\\$Failure.*)?"       \
    "|;Known\\.apply:57(;Known\\$\\$Lambda[$0-9]*\\.applyAsLong"                                   \
    "(;Known\\.lambda\\$round\\$0:61" SPIN ")?)?)?"                                                \
    "|62(;Known\\$Square\\.area:14" SPIN ")?))?(;[^K][^;]*)*$"

static void check_version(int version)
{
    shell_ok("xz -dc $SRC/../java/images/%d.xz >image", version);
    SCOPED(vector_guard) struct byte_vector image = { 0 };
    assert_int_equal(file_read("image", SIZE_MAX, &image), 0);
    SCOPED(free_guard) char *text = describe_java_image((struct span){ image.items, image.count });
    assert_non_null(text);
    assert_matches(text, "Known\\.heavy:38;Known\\.spin");
    assert_string_equal(strtok(text, "\n"), "main");
    assert_string_equal(strtok(NULL, "\n"), "counters: 111");
    for (size_t i = 0; i < IMAGE_SAMPLES; i++)
        assert_matches(strtok(NULL, "\n"), POSSIBLE);
}

TEST(jdk_11)
{
    check_version(11);
}

TEST(jdk_21)
{
    check_version(21);
}

TEST(jdk_25)
{
    check_version(25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(jdk_11),
        SCRATCH_TEST(jdk_21),
        SCRATCH_TEST(jdk_25),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
