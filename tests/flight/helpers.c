#include "tests/flight/helpers.h"

#include <fcntl.h>
#include <glob.h>

#include "libsps/helper_protocol.h"

void copy_programs(void)
{
    shell_ok("cd '" BUILD_DIR "' && cp libsps/libsps.so.0 tests/source/refuse tests/flight/churn "
             "tests/flight/fate tests/flight/marking tests/flight/own_profile \"$OLDPWD\"");
    setenv("LD_LIBRARY_PATH", scratch_path(), 1);
    // A helper has no standard error.
    setenv("ASAN_OPTIONS", textf("log_path=%s/sanitizer", scratch_path()), 1);
    setenv("TSAN_OPTIONS", textf("log_path=%s/sanitizer", scratch_path()), 1);
    setenv("UBSAN_OPTIONS", textf("halt_on_error=1:log_path=%s/sanitizer", scratch_path()), 1);
}

static bool is_helper_of(const char *cmdline_path, pid_t owner)
{
    static const char start[] = "sps\0" HELPER_OPTION;
    char text[64] = "";
    SCOPED(fd_guard) int fd = open(cmdline_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 2) <= 0 || memcmp(text, start, sizeof start) != 0)
        return false;
    const char *mode = text + sizeof start;
    return strtol(mode + strlen(mode) + 1, NULL, 10) == owner;
}

pid_t helper_of(pid_t owner)
{
    SCOPED(globfree) glob_t found = { 0 };
    glob("/proc/[0-9]*/cmdline", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (is_helper_of(found.gl_pathv[i], owner))
            return (pid_t)strtol(found.gl_pathv[i] + strlen("/proc/"), NULL, 10);
    return 0;
}

void assert_helper_ends_well(pid_t owner)
{
    wait_until(!helper_of(owner));
    assert_string_equal(shell("cat sanitizer.*")->out, "");
}

pid_t pid_in_line(const char *text, int line)
{
    for (; line && text; line--)
        text = strchr(text + 1, '\n');
    pid_t pid = (pid_t)strtol(text ?: "", NULL, 10);
    assert_true(pid > 0);
    return pid;
}
