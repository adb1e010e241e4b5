// Settings that a test may not change are given to diagnose() as they would be read.
#include <errno.h>

#include "perf/permissions/diagnosis.h"
#include "perf/permissions/refusal.h"
#include "source/live/refusal.h"
#include "tests/source/observer.h"

static struct examination ordinary(void)
{
    return (struct examination){
        .permissions = { .paranoid = 2,
                         .max_sample_rate = 100000,
                         .ptrace_scope = 0,
                         .cpus = 2,
                         .locked_bytes = 9 * MIB,
                         .hard_descriptors = 524288 },
        .page_size = 4 * KIB,
    };
}

static const char *report_of(struct examination examination)
{
    SCOPED(diagnosis_deinit) struct diagnosis diagnosis = diagnose(&examination, 997, "sps");
    const char *text = diagnosis.verdict;
    vector_for_each (each, &diagnosis.findings)
        text = textf("%s\n%s|%s|%s|%s", text, each->topic, each->value, each->meaning,
                     each->remedy ?: "");
    return text;
}

static const char *text_of(struct error *error)
{
    const char *text = textf("%s; %s", error->message, error->advice);
    error_destroy(error);
    return text;
}

TEST(an_ordinary_user_lacks_only_the_kernel_and_other_users)
{
    const char *report = report_of(ordinary());
    assert_matches(report,
                   "^perf_event_paranoid\\|2\\|.*sudo sysctl kernel.perf_event_paranoid=1$");
    assert_matches(report, "^capabilities\\|none\\|.*sudo sps record");
    assert_no_match(report, "prlimit|docker|ptrace_scope=|sample_rate=");
}

TEST(debians_paranoia_is_named_by_doctor_and_by_a_failed_open)
{
    struct examination examination = ordinary();
    examination.permissions.paranoid = 3;
    examination.perf_refusal = EACCES;
    assert_matches(report_of(examination), "records with ptrace");
    assert_matches(report_of(examination), "sudo sysctl kernel.perf_event_paranoid=2$");
    assert_matches(text_of(refusal_of_perf(&examination.permissions, event_kinds, EACCES)),
                   "paranoid is 3; .*sudo sysctl kernel.perf_event_paranoid=2$");
}

TEST(each_tight_limit_gets_its_command)
{
    struct examination examination = ordinary();
    examination.permissions.ptrace_scope = 1;
    examination.permissions.locked_bytes = 600 * KIB;
    examination.permissions.hard_descriptors = 30;
    examination.permissions.max_sample_rate = 2000;
    const char *report = report_of(examination);
    assert_matches(report, "programs that sps starts.*kernel.yama.ptrace_scope=0$");
    assert_matches(report, "ring of 256 KiB.* 36(\\.0)? KiB of stack.*--memlock=[0-9]+$");
    assert_matches(report, "to 903 threads.*--nofile=");
    assert_matches(report, "perf_event_max_sample_rate=100000$");
    assert_matches(text_of(refusal_of_ptrace(&examination.permissions, getpid(), EPERM)),
                   "ptrace_scope is 1; Start the program under sps");
}

TEST(doctor_finds_what_a_filter_refuses)
{
    assert_matches(shell_ok("sps doctor"), "^sps can record with perf events");
    const char *report = shell_ok("'%s' perf sps doctor", REFUSE);
    assert_matches(report, "records with ptrace");
    assert_matches(report, "^seccomp: on\n.*refuses perf events.\n.*--cap-add PERFMON");
    // LeakSanitizer needs ptrace itself.
    const struct job *job = shell("ASAN_OPTIONS=detect_leaks=0 '%s' both sps doctor", REFUSE);
    assert_status(job, 1);
    assert_matches(job->out, "^sps cannot record here");
    assert_status(shell("sps doctor now"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_ordinary_user_lacks_only_the_kernel_and_other_users),
        SCRATCH_TEST(debians_paranoia_is_named_by_doctor_and_by_a_failed_open),
        SCRATCH_TEST(each_tight_limit_gets_its_command),
        SCRATCH_TEST(doctor_finds_what_a_filter_refuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
