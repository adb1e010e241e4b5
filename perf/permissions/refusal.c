#include "perf/permissions/refusal.h"

#include <errno.h>
#include <linux/perf_event.h>

static struct error *with_number(struct error *error, int number)
{
    error->number = number;
    return error;
}

bool refusal_is_total(int number)
{
    return number == EACCES || number == EPERM || number == ENOSYS;
}

static struct error *explain_total_refusal(const struct permissions *permissions, int number)
{
    // A filter acts first, and answers EPERM or ENOSYS. The paranoia level answers EACCES.
    if (permissions->has_seccomp_filter && number != EACCES)
        return error_advise(error_create("a seccomp filter refuses perf events, as in a container"),
                            "Start the container with: docker run --cap-add PERFMON ...");
    if (number == ENOSYS)
        return error_advise(error_create("this kernel has no perf events"),
                            "Boot a kernel that was built with CONFIG_PERF_EVENTS.");
    if (is_refused_by_paranoia(permissions, number))
        return error_advise(
            error_create("perf events are refused: kernel.perf_event_paranoid is %ld",
                         permissions->paranoid),
            "Allow them with: sudo sysctl kernel.perf_event_paranoid=2");
    return error_advise(error_os(number, "a security policy refuses perf events"),
                        "Look for the denial of SELinux or AppArmor with: sudo dmesg");
}

struct error *refusal_of_perf(const struct permissions *permissions,
                              const struct event_kind *event_kind, int number)
{
    if (refusal_is_total(number))
        return with_number(explain_total_refusal(permissions, number), number);
    if (event_type_is_hardware(event_kind->type) &&
        (number == ENOENT || number == EOPNOTSUPP || number == ENODEV))
        return error_advise(
            error_create("this machine has no hardware counter that can sample %s",
                         event_kind->name),
            "Virtual machines often have none; use -e cpu-clock or -e page-faults.");
    return error_advise(error_os(number, "cannot open the event %s", event_kind->name),
                        "See what this machine allows with: sps doctor");
}

struct error *refusal_of_rate(const struct permissions *permissions, unsigned hz)
{
    return error_advise(
        error_create("%u Hz is above the kernel's limit of %ld", hz, permissions->max_sample_rate),
        "Use a lower -F, or: sudo sysctl kernel.perf_event_max_sample_rate=%u", hz);
}

struct error *refusal_of_cpus(const struct permissions *permissions, int number)
{
    if (may_watch_cpus(permissions))
        return error_advise(error_os(number, "cannot open events on whole CPUs"),
                            "See what this machine allows with: sps doctor");
    return error_advise(
        error_create("sampling whole CPUs takes privileges while kernel.perf_event_paranoid is %ld",
                     permissions->paranoid),
        "Run sps with sudo, or name your own processes with -p.");
}

static struct error *explain_plan(const struct plan_input *input, const struct plan *plan,
                                  enum plan_result result)
{
    size_t threads = plan->kind == PLAN_THREADS ? input->threads : 1;
    if (result == PLAN_NEEDS_DESCRIPTORS)
        return error_advise(error_create("perf events on %zu CPUs need %zu descriptors, and only "
                                         "%zu are free",
                                         input->cpus, threads * plan->events_per_thread,
                                         MAX(input->descriptors, plan->max_threads * input->cpus)),
                            "Raise the limit on open files (ulimit -n), or use --source ptrace.");
    return error_advise(
        error_create("cannot lock the %zu KiB of memory that the smallest rings need",
                     plan->locked_bytes / KIB),
        "End your other recordings, raise the limit (ulimit -l), or use a smaller "
        "--stack-bytes.");
}

struct error *refusal_of_plan(const struct plan_input *input, const struct plan *plan,
                              enum plan_result result)
{
    return with_number(explain_plan(input, plan, result), ENOBUFS);
}
