// Where a profile goes, and what becomes of the files that were there.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "profile/file/reader.h"
#include "profile/file/writer.h"
#include "tests/support/shell.h"

static void write_profile(const char *path)
{
    SCOPED(profile_guard) struct profile *profile = profile_create();
    profile_main_measure(profile)->hz = 5;
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    assert_ok(profile_writer_create(path, &writer));
    assert_ok(profile_writer_commit(writer));
    assert_ok(profile_writer_flush(writer, profile));
}

static uint64_t stored_hz(const char *path)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load(path, &profile, NULL));
    return profile_main_measure(profile)->hz;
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
    profile_main_measure(profile)->hz = 1;
    assert_ok(profile_writer_flush(writer, profile));

    profile_main_measure(profile)->hz = 2;
    SCOPED(error_guard)
    struct error *first = flush_up_to(profile_writer_size(writer) + 10, writer, profile);
    SCOPED(error_guard) struct error *second = profile_writer_flush(writer, profile);
    assert_true(first && first->number == EFBIG);
    assert_true(second && second->number == EFBIG);
    assert_int_equal(stored_hz("p"), 1);
}

static enum {
    HAS_ALL,
    LACKS_NOREPLACE,
    LACKS_LINKS_TOO
} file_system;

// These two take the place of libc's.

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    errno = EINVAL;
    return file_system >= LACKS_NOREPLACE
               ? -1
               : (int)syscall(SYS_renameat2, oldfd, old, newfd, new, flags);
}

int linkat(int fromfd, const char *from, int tofd, const char *to, int flags)
{
    errno = EPERM;
    return file_system >= LACKS_LINKS_TOO ? -1
                                          : (int)syscall(SYS_linkat, fromfd, from, tofd, to, flags);
}

static void release_output(void *output)
{
    output_deinit(output);
    free(output);
}

/** It stays open until the test ends. */
static struct output *begin(const char *path, const char *text)
{
    struct output *output = keep(xcalloc(1, sizeof *output), release_output);
    assert_ok(output_init(output, path, true));
    assert_ok(output_write(output, text, strlen(text)));
    return output;
}

TEST(a_file_that_is_being_written_keeps_its_name)
{
    for (int lack = LACKS_LINKS_TOO; lack >= HAS_ALL; lack--) {
        file_system = lack;
        shell_ok("rm -f p*; printf earlier >p");
        struct output *first = begin("p", "first"), *second = begin("p", "second");
        assert_ok(output_commit(first));
        assert_ok(output_commit(second));
        assert_ok(output_commit(begin("p", "third")));
        assert_ok(output_commit_numbered(begin("p", "fourth"), "p", "", &(unsigned){ 1 }));
        assert_string_equal(second->path, "p.1");
        assert_string_equal(shell_ok("grep '' $(ls)"),
                            "p:first\np.1:second\np.2:third\np.3:fourth\np.old:earlier\n");
    }
}

TEST(a_file_that_came_meanwhile_keeps_its_name)
{
    write_text("p", "earlier");
    struct output *slow = begin("p", "slow");
    write_profile("p");
    assert_ok(output_commit(slow));
    assert_int_equal(stored_hz("p"), 5);
    assert_string_equal(shell_ok("grep '' p.1 p.old"), "p.1:slow\np.old:earlier\n");
}

TEST(an_old_file_that_is_being_written_is_not_replaced)
{
    write_text("p", "earlier");
    assert_ok(output_commit(begin("p.old", "running")));
    assert_ok(output_commit(begin("p", "new")));
    assert_string_equal(shell_ok("grep '' $(ls)"), "p:earlier\np.1:new\np.old:running\n");
}

TEST(the_earlier_file_may_be_a_hard_link_to_the_old_one)
{
    shell_ok("echo earlier >p; ln p p.old");
    assert_ok(output_commit(begin("p", "new")));
    assert_string_equal(shell_ok("grep '' $(ls)"), "p:new\np.old:earlier\n");
}

TEST(only_the_file_that_was_read_is_replaced_in_place)
{
    write_text("p", "earlier");
    struct output *revision = begin("p", "revised");
    write_profile("p");
    SCOPED(error_guard) struct error *error = output_commit_in_place(revision);
    assert_non_null(error);
    assert_int_equal(stored_hz("p"), 5);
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
        SCRATCH_TEST(a_file_that_is_being_written_keeps_its_name),
        SCRATCH_TEST(a_file_that_came_meanwhile_keeps_its_name),
        SCRATCH_TEST(an_old_file_that_is_being_written_is_not_replaced),
        SCRATCH_TEST(the_earlier_file_may_be_a_hard_link_to_the_old_one),
        SCRATCH_TEST(only_the_file_that_was_read_is_replaced_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
