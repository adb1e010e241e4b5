#include "perf/permissions/diagnosis.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/units.h"
#include "perf/open/attr.h"

/** With room for fewer threads than this, the limit on descriptors is worth lifting. */
#define MANY_THREADS 1000
#define KERNEL_DEFAULT_RATE_LIMIT 100000

static int try_ptrace(void)
{
    pid_t child = fork();
    if (child < 0)
        return errno;
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
        _exit(0);
    }
    int number = ptrace(PTRACE_SEIZE, child, NULL, NULL) ? errno : 0;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return number;
}

struct examination examine_machine(void)
{
    struct kernel_offer offer;
    struct examination examination = {
        .permissions = permissions_read(),
        .counter_refusal =
            attr_probe(event_kind_of_config(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES), &offer),
        .ptrace_refusal = try_ptrace(),
        .page_size = (size_t)getpagesize(),
    };
    examination.perf_refusal = attr_probe(&event_kinds[0], &offer);
    examination.kernel_samples = !examination.perf_refusal && offer.kernel_samples;
    return examination;
}

/** Takes over `value`. */
static struct finding finding_of(const char *topic, char *value, const char *meaning)
{
    return (struct finding){ topic, value, xstrdup(meaning), NULL };
}

static char *setting_text(long setting)
{
    return setting == SETTING_ABSENT ? xstrdup("absent") : xasprintf("%ld", setting);
}

static struct finding judge_paranoia(const struct examination *examination)
{
    const struct permissions *permissions = &examination->permissions;
    bool is_exempt =
        permissions->cap_perfmon && !is_refused_by_paranoia(permissions, examination->perf_refusal);
    long level = permissions->paranoid;
    const char *meaning =
        level == SETTING_ABSENT ? "This kernel has no perf events, or hides them."
        : is_exempt             ? "With your capabilities it does not limit you."
        : level > 2             ? "You may not use perf events."
        : level == 2 ? "You may sample your own programs, but not their time in the kernel."
        : level == 1 ? "You may sample your own programs, in the kernel too. -a needs root."
                     : "You may sample your own programs, in the kernel too, and use -a.";
    struct finding finding = finding_of("perf_event_paranoid", setting_text(level), meaning);
    if (level > 1 && !is_exempt)
        finding.remedy = xasprintf("sudo sysctl kernel.perf_event_paranoid=%d", level > 2 ? 2 : 1);
    return finding;
}

static struct finding judge_capabilities(const struct permissions *permissions, const char *program)
{
    char *held = xasprintf("%s%s%s", permissions->cap_perfmon ? " CAP_PERFMON" : "",
                           permissions->cap_sys_ptrace ? " CAP_SYS_PTRACE" : "",
                           permissions->cap_ipc_lock ? " CAP_IPC_LOCK" : "");
    bool reaches_all = permissions->cap_perfmon && permissions->cap_sys_ptrace;
    struct finding finding = finding_of("capabilities", xstrdup(*held ? held + 1 : "none"),
                                        reaches_all ? "You may profile the processes of every user."
                                                    : "You may profile only your own processes.");
    free(held);
    if (!reaches_all)
        finding.remedy = xasprintf("sudo %s record ...", program);
    return finding;
}

static struct finding judge_seccomp(const struct examination *examination)
{
    if (!examination->permissions.has_seccomp_filter)
        return finding_of("seccomp", xstrdup("off"), "No filter on system calls applies.");
    bool bars_perf = examination->perf_refusal == EPERM || examination->perf_refusal == ENOSYS;
    struct finding finding =
        finding_of("seccomp", xstrdup("on"),
                   bars_perf ? "A filter, as in a container, refuses perf events."
                             : "A filter applies, but lets perf events through.");
    if (bars_perf)
        finding.remedy = xstrdup("docker run --cap-add PERFMON ...");
    return finding;
}

static struct finding judge_yama(const struct examination *examination)
{
    const struct permissions *permissions = &examination->permissions;
    long scope = permissions->ptrace_scope;
    bool limits = scope > 2 || (scope > 0 && !permissions->cap_sys_ptrace);
    const char *meaning =
        scope > 2 ? "Until a reboot, ptrace is off, and --wall shows no stacks of blocked threads."
        : limits && scope == 2
            ? "You may not use ptrace, and --wall shows no stacks of blocked threads."
        : examination->ptrace_refusal
            ? "It is not what refuses ptrace here; a security policy does."
        : limits
            ? "ptrace, and the blocked stacks of --wall, work only on programs that sps starts."
            : "It limits neither ptrace nor the blocked stacks of --wall.";
    struct finding finding = finding_of("yama.ptrace_scope", setting_text(scope), meaning);
    if (limits && scope <= 2)
        finding.remedy = xstrdup("sudo sysctl kernel.yama.ptrace_scope=0");
    else if (!limits && examination->ptrace_refusal)
        finding.remedy = xstrdup("docker run --cap-add SYS_PTRACE ...");
    return finding;
}

static struct finding judge_locked_memory(const struct examination *examination, unsigned hz)
{
    size_t bytes = examination->permissions.locked_bytes;
    struct plan_input input = { .cpus = examination->permissions.cpus,
                                .threads = 1,
                                .hz = hz,
                                .page_size = examination->page_size,
                                .descriptors = SIZE_MAX,
                                .locked_bytes = bytes };
    struct plan plan;
    struct plan best;
    bool fits = plan_choose(&input, &plan) == PLAN_OK;
    input.locked_bytes = SIZE_MAX;
    plan_choose(&input, &best);
    struct finding finding = {
        .topic = "locked memory",
        .value = xstrdup(bytes == SIZE_MAX ? "unlimited" : format_size(bytes).text),
        .meaning =
            fits ? xasprintf("Each CPU gets a ring of %s; at %u Hz a sample copies %s of stack.",
                             format_size(plan.rings.samples).text, hz,
                             format_size(plan.stack_bytes).text)
                 : xstrdup("That is too little for the rings of perf events."),
    };
    if (!fits || plan.stack_bytes < best.stack_bytes)
        finding.remedy = xasprintf("sudo prlimit --pid $$ --memlock=%zu", best.locked_bytes);
    return finding;
}

static struct finding judge_descriptors(const struct permissions *permissions)
{
    struct plan_input input = { .wanted = PLAN_BUSY,
                                .cpus = permissions->cpus,
                                .threads = PLAN_MAX_EVENTS,
                                .hz = 1,
                                .page_size = 1,
                                .descriptors =
                                    plan_spare_descriptors(permissions->hard_descriptors),
                                .extra_table_descriptors = permissions->hard_descriptors,
                                .locked_bytes = SIZE_MAX };
    struct plan plan;
    plan_choose(&input, &plan);
    size_t threads = plan.max_threads;
    struct finding finding = {
        .topic = "descriptors",
        .value = xstrdup(format_count(permissions->hard_descriptors).text),
        .meaning = xasprintf(
            "With perf events, sps can attach to %s threads in full, and to the busy ones of more.",
            format_count(threads).text),
    };
    if (threads < MIN(MANY_THREADS, PLAN_MAX_EVENTS / permissions->cpus))
        finding.remedy = xstrdup("sudo prlimit --pid $$ --nofile=1048576");
    return finding;
}

static struct finding judge_rate(const struct permissions *permissions)
{
    long rate = permissions->max_sample_rate;
    bool is_lowered = rate != SETTING_ABSENT && rate < KERNEL_DEFAULT_RATE_LIMIT;
    struct finding finding =
        finding_of("perf_event_max_sample_rate", setting_text(rate),
                   is_lowered ? "The highest -F. The kernel lowers it when samples take too long."
                              : "The highest -F for perf events.");
    if (is_lowered)
        finding.remedy = xasprintf("sudo sysctl kernel.perf_event_max_sample_rate=%d",
                                   KERNEL_DEFAULT_RATE_LIMIT);
    return finding;
}

static struct finding judge_counters(const struct examination *examination)
{
    const char *topic = "hardware counters";
    if (examination->perf_refusal)
        return finding_of(topic, xstrdup("unknown"),
                          "Without perf events, -e can only be cpu-clock.");
    if (examination->counter_refusal)
        return finding_of(topic, xstrdup("none"),
                          "-e can be cpu-clock or page-faults. Virtual machines often have none.");
    return finding_of(topic, xstrdup("present"),
                      "-e can be cycles, and the other hardware events.");
}

static const char *verdict_of(const struct examination *examination)
{
    if (examination->kernel_samples)
        return "sps can record with perf events, in user code and in the kernel.";
    if (!examination->perf_refusal)
        return "sps can record with perf events. Time in the kernel is counted, but has no stacks.";
    if (!examination->ptrace_refusal)
        return "perf events are refused. sps records with ptrace, which takes fewer samples.";
    return "sps cannot record here: both perf events and ptrace are refused.";
}

struct diagnosis diagnose(const struct examination *examination, unsigned hz, const char *program)
{
    const struct permissions *permissions = &examination->permissions;
    struct diagnosis diagnosis = {
        .can_record = !examination->perf_refusal || !examination->ptrace_refusal,
        .verdict = verdict_of(examination),
    };
    const struct finding findings[] = {
        judge_paranoia(examination),
        judge_capabilities(permissions, program),
        judge_seccomp(examination),
        judge_yama(examination),
        judge_locked_memory(examination, hz),
        judge_descriptors(permissions),
        judge_rate(permissions),
        judge_counters(examination),
    };
    vector_append(&diagnosis.findings, findings, ARRAY_SIZE(findings));
    return diagnosis;
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
    vector_for_each (finding, &diagnosis->findings) {
        free(finding->value);
        free(finding->meaning);
        free(finding->remedy);
    }
    vector_deinit(&diagnosis->findings);
}
