// Where a profile goes, and what becomes of the files that were there.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "profile/reader.h"
#include "profile/writer.h"
#include "tests/support/shell.h"

static void write_profile(const char *path)
{
    SCOPED(profile_guard) struct profile *profile = profile_create();
    profile->facts.hz = 5;
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    assert_ok(profile_writer_create(path, &writer));
    assert_ok(profile_writer_commit(writer));
    assert_ok(profile_writer_flush(writer, profile));
}

static uint64_t stored_hz(const char *path)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load(path, &profile, NULL));
    return profile->facts.hz;
}

static void assert_unwritable(const char *path, int number)
{
    struct profile_writer *writer = NULL;
    SCOPED(error_guard) struct error *error = profile_writer_create(path, &writer);
    assert_non_null(error);
    assert_int_equal(error->number, number);
    assert_non_null(error->advice);
}

TEST(a_new_file_is_private_and_the_earlier_one_is_kept)
{
    shell_ok("echo earlier >p; echo oldest >p.old");
    write_profile("p");
    assert_string_equal(shell_ok("ls; stat -c %%a p; cat p.old"), "p\np.old\n600\nearlier\n");
}

TEST(nothing_changes_without_a_commit)
{
    shell_ok("echo earlier >p; echo oldest >p.old");
    struct profile_writer *writer = NULL;
    assert_ok(profile_writer_create("p", &writer));
    profile_writer_destroy(writer);
    assert_string_equal(shell_ok("ls; cat p p.old"), "p\np.old\nearlier\noldest\n");
}

TEST(an_unwritable_place_is_found_before_the_commit)
{
    shell_ok("mkdir folder p.old; touch p");
    assert_unwritable("", ENOENT);
    assert_unwritable("missing/p", ENOENT);
    assert_unwritable("folder", EISDIR);
    assert_unwritable("p", EISDIR);
    assert_unwritable("p/p", ENOTDIR);
    assert_unwritable("/dev/full", ENOSPC);
    assert_string_equal(shell_ok("ls"), "folder\np\np.old\n");
}

TEST(a_link_is_replaced_not_followed)
{
    shell_ok("echo precious >target; ln -s target p; ln -s target p.old; ln -s absent dangling");
    write_profile("p");
    write_profile("dangling");
    assert_string_equal(read_text("target"), "precious\n");
    assert_false(exists("absent"));
    assert_int_equal(stored_hz("p"), 5);
}

TEST(a_stream_is_written_in_place)
{
    shell_ok("mkfifo pipe");
    struct job *reader = job_start("cat pipe >copy");
    write_profile("pipe");
    job_wait(reader);
    assert_int_equal(stored_hz("copy"), 5);

    SCOPED(fd_guard) int fd = open("held", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    write_profile(textf("/dev/fd/%d", fd));
    assert_int_equal(stored_hz("held"), 5);
    assert_string_equal(shell_ok("test -p pipe && ls"), "copy\nheld\npipe\n");
}

static struct error *flush_up_to(rlim_t size, struct profile_writer *writer,
                                 const struct profile *profile)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, usual.rlim_max });
    struct error *error = profile_writer_flush(writer, profile);
    setrlimit(RLIMIT_FSIZE, &usual);
    return error;
}

TEST(a_failed_write_leaves_the_earlier_chunks)
{
    SCOPED(profile_guard) struct profile *profile = profile_create();
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    assert_ok(profile_writer_create("p", &writer));
    assert_ok(profile_writer_commit(writer));
    profile->facts.hz = 1;
    assert_ok(profile_writer_flush(writer, profile));

    profile->facts.hz = 2;
    SCOPED(error_guard)
    struct error *first = flush_up_to(profile_writer_size(writer) + 10, writer, profile);
    SCOPED(error_guard) struct error *second = profile_writer_flush(writer, profile);
    assert_true(first && first->number == EFBIG);
    assert_true(second && second->number == EFBIG);
    assert_int_equal(stored_hz("p"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_new_file_is_private_and_the_earlier_one_is_kept),
        SCRATCH_TEST(nothing_changes_without_a_commit),
        SCRATCH_TEST(an_unwritable_place_is_found_before_the_commit),
        SCRATCH_TEST(a_link_is_replaced_not_followed),
        SCRATCH_TEST(a_stream_is_written_in_place),
        SCRATCH_TEST(a_failed_write_leaves_the_earlier_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
