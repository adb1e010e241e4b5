// The flight recorder's memory, while stacks, threads, labels and markers keep changing.
#include "source/system/procfs.h"
#include "tests/flight/helpers.h"

#define WINDOW_US 250000
#define LOOKS_A_WINDOW 10
/** The queue of samples may take this much more on a loaded machine. */
#define SLACK_KIB (3 * KIB)

/** The least during one window: it rises between compactions. */
static uint64_t watch_window(pid_t pid)
{
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < LOOKS_A_WINDOW; i++) {
        usleep(WINDOW_US / LOOKS_A_WINDOW);
        SCOPED(free_guard) char *status = procfs_text(pid, "status");
        uint64_t kib = procfs_field(status, "RssAnon", 10, 0);
        least = MIN(least, kib);
    }
    assert_true(least > 0);
    return least;
}

TEST(memory_after_ten_windows_is_that_after_two)
{
    copy_programs();
    shell_drop_privileges();
    struct job *recorder = job_start(
        "exec sps record -F 4999 --stack-bytes 8K --no-inline --keep-last %dus -- ./churn",
        WINDOW_US);
    wait_until(strstr(job_errors(recorder), "ready"));
    uint64_t kib[11];
    for (size_t i = 0; i < ARRAY_SIZE(kib); i++)
        kib[i] = watch_window(recorder->pid);
    write_text("stop", "");
    assert_status(job_wait(recorder), 0);
    assert_in_range(kib[10], 0, kib[2] + SLACK_KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = { SCRATCH_TEST(memory_after_ten_windows_is_that_after_two) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
