// Paths that a target, a profile or another user has prepared. See docs/security.md.
#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "module/debug_files.h"
#include "tests/support/outputs.h"

#define STRANGER "12345"
#define BUILD_APP "gcc -O1 -g $SRC/load.c -o app"
/** Its processes may end within a period of the default rate. */
#define RECORD_APP "sps record -F 4999 -- ./app processes 60"

static void need_root(void)
{
    if (geteuid() != 0)
        skip();
}

static void assert_not_opened(const char *path, const char *cause)
{
    int fd = -1;
    SCOPED(error_guard) struct error *error = file_open_regular(path, &fd);
    assert_int_equal(fd, -1);
    assert_matches(error->message, cause);
}

TEST(only_regular_files_are_opened)
{
    shell_ok("mkfifo fifo; ln -s fifo link; ln -s loop loop");
    const char *paths[] = { "fifo", "link", ".", "/dev/null", "/proc/self/status" };
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        assert_not_opened(paths[i], "not a regular file");
        const char *absolute =
            *paths[i] == '/' ? paths[i] : textf("%s/%s", scratch_path(), paths[i]);
        assert_not_opened(textf("/proc/%d/root%s", getpid(), absolute), "not a regular file");
    }
    assert_not_opened(textf("/proc/%d/root%s/loop", getpid(), scratch_path()), "levels of");
}

static const char *text_in_root(const char *path)
{
    SCOPED(fd_guard) int found = path_open_in_root("root", path);
    return found < 0 ? strerror(errno) : read_text(textf("/proc/self/fd/%d", found));
}

TEST(no_link_leads_out_of_a_root)
{
    shell_ok(
        "mkdir -p root/a/b; printf outer >file; printf inner >root/file; ln -s /file root/a/top;"
        "ln -s ../../../../file root/a/b/up; ln -s $PWD/file root/out; ln -s / root/a/all");
    const char *paths[] = { "/file", "/../file", "/a/top", "/a/b/up",
                            "a/all/../a//b/./../../../file" };
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        assert_string_equal(text_in_root(paths[i]), "inner");
    assert_string_equal(text_in_root("/out"), strerror(ENOENT));
}

TEST(a_perf_map_is_found_within_the_root_of_its_process)
{
    need_root();
    shell_ok(
        "mkdir -p jail/real; ln -s /real jail/tmp; gcc -O1 -static $SRC/load.c -o jail/app 2>&1");
    write_text("jail/hold", "");
    await_samples(job_start("exec sps record -- chroot jail /app jit 0"), "", "generated_", 1);
}

TEST(a_perf_map_counts_only_if_root_or_the_targets_user_owns_it)
{
    need_root();
    shell_ok("mkdir -p jail/tmp; gcc -O1 -static $SRC/load.c -o jail/app 2>&1");
    const char *owners[] = { STRANGER, "0", "54321" };
    for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
        shell_ok("rm -f sps.data; touch jail/hold");
        struct job *recorder =
            job_start("exec sps record -- sh -c 'm=jail/tmp/perf-$$.map; touch $m; chmod 666 $m;"
                      "chown %s $m; exec chroot --userspec=" STRANGER ":1 jail /app jit 0'",
                      owners[i]);
        await_samples(recorder, "", "generated_|\\[jit]", 1);
        wait_until(matches(shell_ok("sps info; sps report --folded"), "generated_|another user"));
        shell_ok("rm jail/hold");
        assert_status(job_wait(recorder), 0);
        assert_int_equal(matches(folded_report(""), "generated_"), i < 2);
    }
}

TEST(a_fifo_in_place_of_any_file_hangs_nothing)
{
    shell_ok(
        "cp $SRC/load.c $SRC/burn.h .; gcc -O1 -g -gsplit-dwarf load.c -o app;"
        "touch app.debug; objcopy --add-gnu-debuglink=app.debug app;"
        "printf '%%s\\0abcdefgh' $PWD/alt >link; objcopy --add-section .gnu_debugaltlink=link app;"
        "for f in app.debug app.dwp *.dwo alt load.c burn.h sps-kernel-symbols; do "
        "rm -f $f; mkfifo $f; done");
    shell_ok("XDG_CACHE_HOME=$PWD " RECORD_APP);
    assert_matches(folded_report(""), "in_process");
    assert_matches(shell("sps report --annotate in_process 2>&1")->out, "not a regular file");
    shell_ok("rm app; mkfifo app; sps symbolize -o named; sps export -o page.html");
    assert_matches(shell("sps report --annotate in_process 2>&1")->out, "not a regular file");
}

static bool finds_debug_file(const char *root, const char *path)
{
    struct elf_file *file;
    assert_null(elf_file_open("app", &file));
    SCOPED(module_guard) struct module *module = module_create(path, root, NULL, file, NULL);
    return module_debug_file(module);
}

TEST(a_container_cannot_name_our_debug_files)
{
    shell_ok(BUILD_APP "; objcopy --only-keep-debug app app.debug; mkdir root;"
                       "objcopy -S --add-gnu-debuglink=app.debug app; cp app theirs");
    assert_true(finds_debug_file("", textf("%s/theirs", scratch_path())));
    assert_false(finds_debug_file("root", textf("%s/theirs", scratch_path())));
    assert_true(finds_debug_file("root", textf("%s/app", scratch_path())));
}

TEST(root_reads_no_private_source_unasked)
{
    need_root();
    shell_ok("cp $SRC/load.c $SRC/burn.h .; gcc -O1 -g load.c -o app; chmod 600 load.c burn.h");
    shell_ok(RECORD_APP);
    const char *out = shell("sps report --annotate in_process 2>&1")->out;
    assert_matches(out, "private");
    assert_no_match(out, "MILLISECOND");
    assert_matches(shell_ok("sps report --trust-sources --annotate in_process"), "MILLISECOND");
}

static const char *const writers[] = {
    "sps record -o $OUT -- true",
    "sps record --keep-last 1s -o $OUT -- true",
    "sps record --rotate 1s -o $OUT -- true",
    "sps import stacks -o $OUT",
    "sps symbolize sps.data -o $OUT",
    "sps export --format svg -o $OUT",
    "BROWSER=true sps view -o $OUT",
};

static void prepare_writers(void)
{
    need_root();
    shell_ok(
        "echo 'a;b 1' >stacks; sps import stacks -o sps.data; mkdir vault; echo kept >vault/x");
}

static void assert_vault_is_whole(void)
{
    assert_string_equal(shell_ok("ls vault; cat vault/x"), "x\nkept\n");
}

TEST(a_planted_link_is_replaced)
{
    prepare_writers();
    for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
        shell_ok("for f in out out.old out.1 out.2; do ln -sf vault/x $f; chown -h " STRANGER
                 " $f; done; OUT=out; %s",
                 writers[i]);
        assert_vault_is_whole();
    }
}

TEST(a_planted_folder_or_fifo_is_refused)
{
    prepare_writers();
    shell_ok("ln -s vault planted; ln -s planted ours; mkfifo fifo; chown -h " STRANGER
             " planted fifo");
    for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
        const struct job *job = shell("OUT=%s/x; %s", i % 2 ? "ours" : "planted", writers[i]);
        assert_int_not_equal(job->status, 0);
        assert_matches(job->err, "another user's link");
        assert_matches(shell("OUT=fifo; %s", writers[i])->err, "FIFO|not a file");
        assert_vault_is_whole();
    }
    shell_ok("SUDO_UID=" STRANGER " sps import stacks -o ours/y; test -f vault/y");
}

TEST(a_profiled_program_follows_no_planted_link)
{
    prepare_writers();
    shell_ok("ln -s vault planted; ln -s vault/x running.sps; chown -h " STRANGER
             " planted running.sps; cp " BUILD_DIR "/libsps/libsps.so.0 .");
    write_text("save.c", "#include <sps.h>\nint main(void) { return sps_start(0) || sps_stop() || "
                         "sps_save(\"running.sps\"); }");
    shell_ok("gcc -I$SRC/../../libsps save.c libsps.so.0 -o save && LD_LIBRARY_PATH=. ./save &&"
             "sps info running.sps");
    assert_matches(shell("SPS_PROFILE=planted LD_PRELOAD=./libsps.so.0 /bin/true")->err,
                   "another user's link");
    assert_vault_is_whole();
}

int main(void)
{
    unsetenv("SUDO_UID");
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(only_regular_files_are_opened),
        SCRATCH_TEST(no_link_leads_out_of_a_root),
        SCRATCH_TEST(a_perf_map_is_found_within_the_root_of_its_process),
        SCRATCH_TEST(a_perf_map_counts_only_if_root_or_the_targets_user_owns_it),
        SCRATCH_TEST(a_fifo_in_place_of_any_file_hangs_nothing),
        SCRATCH_TEST(a_container_cannot_name_our_debug_files),
        SCRATCH_TEST(root_reads_no_private_source_unasked),
        SCRATCH_TEST(a_planted_link_is_replaced),
        SCRATCH_TEST(a_planted_folder_or_fifo_is_refused),
        SCRATCH_TEST(a_profiled_program_follows_no_planted_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
