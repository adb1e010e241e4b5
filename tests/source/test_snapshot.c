#include <sys/syscall.h>

#include "source/syscall_names.h"
#include "source/system/snapshot.h"
#include "tests/source/observer.h"

static struct snapshot snapshot;

static enum snapshot_result take(const struct job *job)
{
    return snapshot_take(&snapshot, (struct thread_id){ job->pid, job->pid });
}

TEST(a_blocked_thread_gives_its_call_and_stack)
{
    struct job *job = actor_start("say=1 gate");
    wait_until(take(job) == SNAPSHOT_TAKEN && !strcmp(snapshot.site.syscall, "read"));
    struct observer *observer = observer_create(NULL);
    procfs_tell_mappings((struct thread_id){ job->pid, job->pid }, 0, observer_handle, observer);
    observer_handle(
        &(struct event){ EVENT_SAMPLE, .time = snapshot.site.time, .sample = snapshot.site.sample },
        observer);
    const struct observed *sample = find_event(observer, EVENT_SAMPLE, "");
    assert_true(sample->is_marked);
    assert_false(sample->event.sample.stack_is_cut);
    assert_int_equal(sample->event.sample.address_size, 8);
    assert_true(range_contains(
        find_event(observer, EVENT_MAPPING, "/libc.so.6")->event.mapping.avmas, sample->ip));
}

TEST(a_32_bit_thread_has_its_own_call_numbers)
{
    ON_AARCH64(skip();)
    shell_ok("gcc -m32 -O1 -pthread $SRC/actor.c -o actor32");
    struct job *job = job_start("exec ./actor32 await_signal");
    wait_until(take(job) == SNAPSHOT_TAKEN && !strcmp(snapshot.site.syscall, "epoll_wait"));
    assert_int_equal(snapshot.site.sample.address_size, 4);
}

TEST(a_thread_that_runs_or_has_exited_gives_none)
{
    struct job *busy = actor_start("say=1 work=" FOREVER);
    wait_until(procfs_cpu_ns((struct thread_id){ busy->pid, busy->pid }) > 20000000);
    assert_int_equal(take(busy), SNAPSHOT_NONE);
    struct job *gone = actor_start("say=1");
    wait_until(procfs_state((struct thread_id){ gone->pid, gone->pid }) == 'Z');
    assert_int_equal(take(gone), SNAPSHOT_NONE);
    job_wait(gone);
    assert_int_equal(take(gone), SNAPSHOT_NONE);
}

TEST(calls_are_named_by_address_size)
{
    assert_string_equal(syscall_name(8, SYS_futex), "futex");
    assert_string_equal(syscall_name(8, SYS_mmap), "mmap");
    ON_X86(assert_string_equal(syscall_name(4, 240), "futex");)
    assert_null(syscall_name(8, 400));
    assert_null(syscall_name(4, UINT64_MAX));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_blocked_thread_gives_its_call_and_stack),
        SCRATCH_TEST(a_32_bit_thread_has_its_own_call_numbers),
        SCRATCH_TEST(a_thread_that_runs_or_has_exited_gives_none),
        cmocka_unit_test(calls_are_named_by_address_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
