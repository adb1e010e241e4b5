// The moments between the end of a program's events and the end of the program.
#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "session/session.h"
#include "session/usage.h"
#include "source/system/procfs.h"
#include "tests/support/shell.h"

static struct session *launch(const char *const *words)
{
    struct session *session;
    int status;
    assert_ok(session_start(&(struct session_options){ .command = (char *const *)words, .hz = 997 },
                            &session, &status));
    return session;
}

TEST(freeing_the_memory_of_a_program_is_counted)
{
    uint64_t earlier_ns = reaped_cpu_ns();
    SCOPED(session_guard)
    struct session *session =
        launch((const char *[]){ "perl", "-e", "$x = q(a); $x x= 200e6; kill 9, $$", NULL });
    wait_until(!session_step(session) && session_is_over(session));
    assert_ok(session_finish(session));
    int status;
    wait_until(session_child_status(session, &status));
    assert_true(session_profile(session)->facts.cpu_ns >= reaped_cpu_ns() - earlier_ns);
}

static atomic_bool lingers;

/** Takes the place of libc's, to let a program that is gone seem alive for one more look. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t tid, const struct iovec *ours, unsigned long our_count,
                         const struct iovec *theirs, unsigned long their_count, unsigned long flags)
{
    ssize_t size = syscall(SYS_process_vm_readv, tid, ours, our_count, theirs, their_count, flags);
    if (size < 0 && errno == ESRCH && !theirs->iov_base && atomic_exchange(&lingers, false))
        errno = EFAULT;
    return size;
}

TEST(generated_code_that_expires_as_its_program_goes_is_still_known)
{
    shell_ok("gcc -O2 -fno-omit-frame-pointer -DDOZE_US=500000 $SRC/tiny_jit.c -o app");
    SCOPED(session_guard) struct session *session = launch((const char *[]){ "./app", NULL });
    const struct profile *profile = session_profile(session);
    struct thread_id app = { session_child(session), session_child(session) };
    wait_until(!session_step(session) && profile->samples.count && procfs_state(app) == 'S');
    uint64_t dozing = session_time(session);
    wait_until(!session_step(session) && session_has_events_until(session, dozing));
    int status;
    wait_until(session_child_status(session, &status));
    lingers = true;
    assert_ok(session_finish(session));

    size_t guessed = 0;
    vector_for_each (sample, &profile->samples) {
        if (sample->time > dozing) {
            assert_int_not_equal(sample->kind, STACK_KIND_BROKEN);
            guessed += sample->kind == STACK_KIND_GUESSED;
        }
    }
    assert_true(guessed > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(freeing_the_memory_of_a_program_is_counted),
        SCRATCH_TEST(generated_code_that_expires_as_its_program_goes_is_still_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
