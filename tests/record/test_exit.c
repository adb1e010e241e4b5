// The kernel's work of taking a program down, which comes after the end of its events.
#include "record/own_usage.h"
#include "record/session.h"
#include "tests/support/shell.h"

TEST(freeing_the_memory_of_a_program_is_counted)
{
    const char *const words[] = { "perl", "-e", "$x = q(a); $x x= 200e6; kill 9, $$", NULL };
    SCOPED(session_guard) struct session *session = NULL;
    int status;
    uint64_t earlier_ns = reaped_cpu_ns();
    assert_ok(session_start(&(struct session_options){ .command = (char *const *)words, .hz = 997 },
                            &session, &status));
    wait_until(!session_step(session) && session_is_over(session));
    assert_ok(session_finish(session));
    wait_until(session_child_status(session, &status));
    assert_true(session_profile(session)->facts.cpu_ns >= reaped_cpu_ns() - earlier_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(freeing_the_memory_of_a_program_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
