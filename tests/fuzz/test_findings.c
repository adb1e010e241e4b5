// findings/TARGET/ has each input that once made that target fail.
#include <glob.h>

#include "tests/fuzz/targets.h"
#include "tests/support/scratch.h"

TEST(every_finding_stays_mended)
{
    SCOPED(globfree) glob_t found = { 0 };
    assert_int_equal(glob(SOURCE_DIR "/tests/fuzz/findings/*/*", 0, NULL, &found), 0);
    for (char **path = found.gl_pathv; *path; path++) {
        print_message("%s\n", *path);
        char *folder = textf("%s", *path);
        *strrchr(folder, '/') = '\0';
        const struct fuzz_target *target = fuzz_target_named(basename(folder));
        assert_non_null(target);
        target->run(read_bytes(*path));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { SCRATCH_TEST(every_finding_stays_mended) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
