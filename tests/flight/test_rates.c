// High rates. The kernel's highest can hang a virtual machine, so only a guest samples at it.
#include "source/system/permissions.h"
#include "tests/end_to_end/in_guest/guest.h"
#include "tests/flight/helpers.h"

#define HIGHEST_ON_HOST 10000L
#define WARNING "^sps: warning: above 20,000 Hz"

static void stress(long hz, unsigned starts)
{
    copy_programs();
    shell_ok("g++ -O2 -g -pthread $SRC/stress.cc libsps.so.0 -o stress && "
             "gcc -shared -fPIC $SRC/plugin.c -o plugin.so");
    shell_drop_privileges();
    const struct job *job = shell(
        "GLIBC_TUNABLES=glibc.malloc.tcache_count=0 exec ./stress %ld %u ./plugin.so", hz, starts);
    print_message("%u starts at %ld Hz: %s", starts, hz, job->out);
    assert_status(job, 0);
    yajl_val found = json_parse(job->out);
    assert_true(json_number(found, "labelled") > 0);
    assert_true(json_number(found, "new_heap_bytes") < 4 * KIB);
    assert_helper_ends_well(job->pid);
}

TEST(many_starts_give_only_true_label_stacks)
{
    stress(MIN(permissions_read().max_sample_rate, HIGHEST_ON_HOST), 40);
}

TEST(so_do_many_starts_at_the_highest_rate)
{
    stress(permissions_read().max_sample_rate,
           (unsigned)strtoul(getenv("STRESS_STARTS") ?: "1000", NULL, 10));
}

/** No event is ever opened: a seccomp filter refuses them all. */
static const char *errors_when_refused(const char *command)
{
    // LeakSanitizer needs ptrace.
    return shell("ASAN_OPTIONS=detect_leaks=0 ./refuse both %s", command)->err;
}

TEST(a_timer_that_could_hang_the_machine_gets_a_warning)
{
    if (permissions_read().max_sample_rate <= 20000)
        skip();
    copy_programs();
    assert_matches(errors_when_refused("sps record -F 99 -- true"), "refuses perf events");

    assert_matches(errors_when_refused("sps record -q -F 20001 -- true"), WARNING);
    assert_matches(errors_when_refused("sps top --batch -F 20001 -- true"), WARNING);
    assert_matches(errors_when_refused("env SPS_PROFILE=. SPS_PROFILE_HZ=20001 ./marking"),
                   WARNING);
    assert_no_match(errors_when_refused("sps record -F 20000 -- true"), WARNING);
    assert_no_match(errors_when_refused("sps record -F 20001 -e page-faults -- true"), WARNING);
    assert_no_match(errors_when_refused("sps record -F 20001 --source ptrace -- true"), WARNING);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest anywhere[] = {
        SCRATCH_TEST(many_starts_give_only_true_label_stacks),
        SCRATCH_TEST(a_timer_that_could_hang_the_machine_gets_a_warning),
    };
    const struct CMUnitTest in_guest[] = { SCRATCH_TEST(so_do_many_starts_at_the_highest_rate) };
    if (argc > 1 && strcmp(argv[1], "highest") == 0)
        return cmocka_run_group_tests(in_guest, require_guest, NULL);
    return cmocka_run_group_tests(anywhere, NULL, NULL);
}
