// --cgroup and --unit, and a disk that fills up.
#include "tests/end_to_end/in_guest/guest.h"
#include "tests/session/lives.h"

/** As systemd does, each start makes the group anew. */
static const char *start_in(const char *group)
{
    shell_ok("gcc -O2 -static $SRC/service.c -o app");
    return textf("g=/sys/fs/cgroup/%s; rmdir $g 2>/dev/null; mkdir -p $g && "
                 "echo $$ >$g/cgroup.procs && exec ./app",
                 group);
}

TEST(a_cgroup_takes_in_four_lives_below_it)
{
    assert_four_lives("--cgroup /shop", start_in("shop/workers"));
}

TEST(so_does_an_instance_of_a_template)
{
    assert_four_lives("--unit db@15-main",
                      start_in("system.slice/system-db.slice/db@15-main.service"));
}

TEST(a_full_disk_does_not_stop_an_agent)
{
    shell_ok("mkdir disk && mount -t tmpfs -o size=256k none disk");
    struct job *agent = start_recording("exec sps record --name '^none$' --rotate 200ms -o disk/p");
    shell("cat /dev/zero >disk/filler");
    await_word(agent, "No space left");
    shell_ok("rm disk/filler");
    wait_until(matches(job_errors(agent), "No space left(.*\n)*sps: wrote"));
    kill(agent->pid, SIGINT);
    job_wait(agent);
    shell_ok("umount disk");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_cgroup_takes_in_four_lives_below_it),
        SCRATCH_TEST(so_does_an_instance_of_a_template),
        SCRATCH_TEST(a_full_disk_does_not_stop_an_agent),
    };
    return cmocka_run_group_tests(tests, require_guest, NULL);
}
