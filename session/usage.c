#include "session/usage.h"

#include "perf/open/attr.h"
#include "source/system/procfs.h"

static uint64_t ns_from_timeval(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct target_usage usage_from(struct rusage usage)
{
    return (struct target_usage){
        .user_ns = ns_from_timeval(usage.ru_utime),
        .system_ns = ns_from_timeval(usage.ru_stime),
        .voluntary_switches = (uint64_t)usage.ru_nvcsw,
        .involuntary_switches = (uint64_t)usage.ru_nivcsw,
        .minor_faults = (uint64_t)usage.ru_minflt,
        .major_faults = (uint64_t)usage.ru_majflt,
        .peak_rss_bytes = (uint64_t)usage.ru_maxrss * KIB,
    };
}

uint64_t reaped_cpu_ns(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return ns_from_timeval(usage.ru_utime) + ns_from_timeval(usage.ru_stime);
}

/** Returns false if it has ended. The switches of threads that have exited are not told. */
static bool add_process(struct target_usage *usage, pid_t pid)
{
    struct thread_stat stat;
    if (!procfs_process_stat(pid, &stat) || !procfs_state_is_alive(stat.state))
        return false;
    usage->user_ns += stat.rough_cpu_ns - stat.rough_kernel_ns;
    usage->system_ns += stat.rough_kernel_ns;
    usage->minor_faults += stat.minor_faults;
    usage->major_faults += stat.major_faults;
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    procfs_list_threads(pid, &threads);
    vector_for_each (thread, &threads) {
        SCOPED(free_guard) char *status = procfs_thread_text(*thread, "status");
        usage->voluntary_switches += procfs_field(status, "voluntary_ctxt_switches", 10, 0);
        usage->involuntary_switches += procfs_field(status, "nonvoluntary_ctxt_switches", 10, 0);
        usage->peak_rss_bytes =
            MAX(usage->peak_rss_bytes, procfs_field(status, "VmHWM", 10, 0) * KIB);
    }
    return true;
}

static bool read_usage(const struct usage_meter *meter, const struct session_options *options,
                       struct target_usage *ret)
{
    *ret = usage_from(meter->of_child);
    for (size_t i = 0; i < options->id_count; i++)
        if (!add_process(ret, options->ids[i]))
            return false;
    return true;
}

static bool samples_hardware(const char *names)
{
    struct event_list events;
    error_destroy(event_list_parse(names, &events));
    for (size_t i = 0; i < events.count; i++)
        if (event_type_is_hardware(events.items[i]->type))
            return true;
    return false;
}

void usage_meter_init(struct usage_meter *meter, const struct session_options *options, pid_t child)
{
    *meter = USAGE_METER_CLOSED;
    if (!options->takes_totals || options->whole_machine || options->service ||
        options->ids_are_threads)
        return;
    meter->is_known = read_usage(meter, options, &meter->before);
    // They must not take a counter from an event that samples.
    if (!child || options->method == LIVE_PTRACE || samples_hardware(options->event))
        return;
    meter->cycles_fd = counter_open(PERF_COUNT_HW_CPU_CYCLES, child);
    if (meter->cycles_fd >= 0)
        meter->instructions_fd = counter_open(PERF_COUNT_HW_INSTRUCTIONS, child);
}

void usage_meter_deinit(struct usage_meter *meter)
{
    fd_guard(&meter->cycles_fd);
    fd_guard(&meter->instructions_fd);
    *meter = USAGE_METER_CLOSED;
}

static uint64_t read_counter(int fd, struct profile *profile)
{
    struct {
        uint64_t value;
        uint64_t enabled_ns;
        uint64_t running_ns;
    } counts;
    if (fd < 0 || read(fd, &counts, sizeof counts) != sizeof counts)
        return 0;
    double scale = counter_scale(counts.enabled_ns, counts.running_ns);
    if (scale <= 0)
        return counts.value;
    profile_note(profile, NOTE_RECORDING, 0, SCALED_CAUSE, SCALED_ADVICE);
    return (uint64_t)((double)counts.value * scale);
}

/** Of processes that sps has attached to, /proc tells nothing of the children. */
static bool has_only(const struct profile *profile, const pid_t *pids, size_t count)
{
    vector_for_each (thread, &profile->threads) {
        bool is_named = false;
        for (size_t i = 0; i < count; i++)
            is_named |= thread->pid == (uint32_t)pids[i];
        if (!is_named)
            return false;
    }
    return true;
}

void usage_meter_read(const struct usage_meter *meter, const struct session_options *options,
                      struct profile *profile)
{
    struct target_usage now, *sum = &profile->facts.usage;
    if (!meter->is_known || !read_usage(meter, options, &now) ||
        (!options->command && !has_only(profile, options->ids, options->id_count)))
        return;
#define ADD(field) (sum->field += now.field - MIN(now.field, meter->before.field))
    ADD(user_ns);
    ADD(system_ns);
    ADD(voluntary_switches);
    ADD(involuntary_switches);
    ADD(minor_faults);
    ADD(major_faults);
#undef ADD
    sum->peak_rss_bytes = MAX(sum->peak_rss_bytes, now.peak_rss_bytes);
    sum->cycles += read_counter(meter->cycles_fd, profile);
    sum->instructions += read_counter(meter->instructions_fd, profile);
}

void note_own_usage(struct profile_facts *facts)
{
    // Not getrusage(), whose peak may be that of whatever program ran in this process before.
    SCOPED(free_guard) char *status = system_read_text("/proc/self/status");
    facts->own_peak_rss_bytes = procfs_field(status, "VmHWM", 10, 0) * KIB;
    facts->own_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}
