// A recorder that has fallen behind, and unwinds on more threads.
#include <sched.h>

#include "profile/file/writer.h"
#include "record/stacks/lookahead.h"
#include "record/stacks/worker_pool.h"
#include "session/launch.h"
#include "session/session.h"
#include "tests/support/outputs.h"

TEST(helpers_come_with_the_backlog_as_far_as_there_are_cpus)
{
    assert_int_equal(lookahead_helpers(3 * MIB, 256), 0);
    assert_int_equal(lookahead_helpers(4 * MIB, 256), 1);
    assert_int_equal(lookahead_helpers(12 * MIB, 256), 5);
    assert_int_equal(lookahead_helpers(256 * MIB, 256), 7);
    assert_int_equal(lookahead_helpers(256 * MIB, 4), 3);
    assert_int_equal(lookahead_helpers(256 * MIB, 1), 0);
}

struct roll_call {
    size_t expected;
    _Atomic size_t arrived;
    _Atomic unsigned members;
};

static void answer(void *context, size_t member)
{
    struct roll_call *call = context;
    call->arrived++;
    while (call->arrived < call->expected)
        usleep(100);
    call->members ^= 1U << member;
}

TEST(a_pool_works_at_once_and_is_waited_for)
{
    struct worker_pool *pool = worker_pool_create();
    for (size_t round = 0; round < 20; round++) {
        struct roll_call call = { .expected = 1 + round % 5 };
        worker_pool_run(pool, call.expected - 1, answer, &call);
        assert_int_equal(call.members, (1U << call.expected) - 1);
    }
    worker_pool_destroy(pool);
}

/** Handles the first samples, so that their steps are cached, and the rest only at the end. */
static void record_lazily(const char *command)
{
    const char *const words[] = { "sh", "-c", command, NULL };
    SCOPED(session_guard) struct session *session = NULL;
    int status;
    assert_ok(session_start(&(struct session_options){ .command = (char *const *)words, .hz = 997 },
                            &session, &status));
    struct profile *profile = session_profile(session);
    wait_until(!session_step(session) && profile->samples.count >= 40);
    wait_until(session_child_status(session, &status));
    assert_ok(session_finish(session));

    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    assert_ok(profile_writer_create("sps.data", &writer));
    assert_ok(profile_writer_flush(writer, profile));
    assert_ok(profile_writer_commit(writer));
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) > 1)
        assert_matches(shell_ok("sps report --markers"), "sps:backlog");
}

TEST(stacks_are_right)
{
    shell_ok("gcc -O2 -static $SRC/deep.c -o app");
    record_lazily("exec ./app 39");
    const char *folded = folded_report("");
    assert_likely_share(folded, "^app;_start;[^;]*;[^;]*;main;(descend;){40}burn", 0.975, 1);
    assert_int_equal(folded_count(folded, ";burn"),
                     folded_count(folded, ";main;(descend;){40}burn"));
}

TEST(code_that_is_replaced_within_the_backlog_is_not_taken_for_the_old)
{
    shell_ok(
        "gcc -O2 $SRC/swap.c $SRC/large_frame.c -Wl,--wrap=main -o app && for name in old new; do "
        "gcc -O2 -shared -fPIC -DNAME=$name $SRC/plugin.c -o $name.so; done");
    record_lazily("exec ./app ./old.so ./new.so");
    const char *folded = folded_report("");
    assert_matches(folded, "^app;_start;.*;main;run;old");
    assert_matches(folded, "^app;_start;.*;main;run;new");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(helpers_come_with_the_backlog_as_far_as_there_are_cpus),
        cmocka_unit_test(a_pool_works_at_once_and_is_waited_for),
        SCRATCH_TEST(stacks_are_right),
        SCRATCH_TEST(code_that_is_replaced_within_the_backlog_is_not_taken_for_the_old),
    };
    launch_save_inheritance();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
