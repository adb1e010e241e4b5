// Attaching, as an ordinary user, to a program whose files are hard to get at.
#include <signal.h>

#include "tests/support/outputs.h"

#define LIBRARY "-O2 -shared -fPIC $SRC/plugin.c"

/** Starts `command`, runs `meanwhile` once it has mapped `mapped`, and then records it. */
static void attach_after(const char *command, const char *mapped, const char *meanwhile)
{
    shell_drop_privileges();
    const struct job *target = job_start("exec %s", command);
    wait_until(shell("grep -q '%s' /proc/%d/maps", mapped, target->pid)->status == 0);
    shell_ok("%s", meanwhile);
    struct job *recorder = job_start("exec sps record -p %d", target->pid);
    await_samples(recorder, "", "", 300);
    kill(recorder->pid, SIGINT);
    assert_status(job_wait(recorder), 0);
}

static void record_upgraded_library(const char *linker)
{
    shell_ok("gcc -fuse-ld=%s -DNAME=old " LIBRARY " -o a.so && gcc -DNAME=new " LIBRARY " -o b.so",
             linker);
    shell_ok("gcc -O2 $SRC/swap.c -o app");
    attach_after("env LD_PRELOAD=./a.so ./app $(yes ./a.so | head -n 1000)", "/a.so",
                 "mv b.so a.so");
    assert_likely_share(folded_report(""), "^app;_start;.*main;run;old", 0.99, 1);
    assert_likely_kinds(info_json(""), "complete", 0.99);
}

TEST(an_upgraded_library_is_read_from_memory)
{
    record_upgraded_library("bfd");
}

TEST(also_where_its_segments_share_pages)
{
    record_upgraded_library("lld");
}

TEST(a_deleted_program_keeps_all_its_names)
{
    shell_ok("gcc -O2 -pthread $SRC/workers.c -o app");
    attach_after("./app", "/app$", "rm app");
    assert_likely_share(folded_report(""), "start_thread;(first|second)_work", 0.99, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_upgraded_library_is_read_from_memory),
        SCRATCH_TEST(also_where_its_segments_share_pages),
        SCRATCH_TEST(a_deleted_program_keeps_all_its_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
