#include "perf/open/attr.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "base/clock.h"
#include "base/linux_abi.h"
#include "perf/open/cpus.h"
#include "source/machine.h"
#include "source/pace.h"

/** For the default rate. A fault takes some microseconds, so this keeps a burst near 10 kHz. */
#define FAULTS_A_SECOND 41000
#define MOST_RARE_HZ 5000
#define MOST_SOFTWARE_HZ 400000
#define MOST_HARDWARE_HZ 1000000000
#define LEAST_ROOT 16

uint32_t attr_watermark(size_t ring_bytes)
{
    // A third leaves the reader time to come. In a large ring, less has a need noticed sooner.
    return (uint32_t)MIN(ring_bytes / 3, MAX(ring_bytes / 8, MIB));
}

static int open_as_given(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
    long fd = syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

int attr_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
    int fd = open_as_given(attr, tid, cpu);
    if (fd != -ENOENT || (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE) ||
        cpu < 0)
        return fd;
    // With CPUs of two kinds, a plain hardware event can mean just one kind. Name this CPU's.
    struct perf_event_attr named = *attr;
    named.config |= (uint64_t)cpu_pmu_type((uint32_t)cpu) << PERF_PMU_TYPE_SHIFT;
    return open_as_given(&named, tid, cpu);
}

static struct perf_event_attr common_attr(struct kernel_offer offer)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | (offer.lost_counts ? FORMAT_HAS_LOST : 0),
        .inherit = 1,
        .exclude_kernel = !offer.kernel_samples,
        .exclude_hv = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
    };
}

/** The bit-fields share the word after `read_format`. */
static void set_flag(struct perf_event_attr *attr, uint64_t flag)
{
    uint64_t flags;
    char *word = (char *)attr + offsetof(struct perf_event_attr, read_format) + sizeof flags;
    memcpy(&flags, word, sizeof flags);
    flags |= flag;
    memcpy(word, &flags, sizeof flags);
}

static void add_tracking(struct perf_event_attr *attr, struct kernel_offer offer)
{
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    if (offer.build_ids)
        set_flag(attr, ATTR_FLAG_BUILD_ID);
}

/**
 * A program that repeats itself with the period of the timer would always be sampled at one point
 * of its cycle. So the period is a little longer than was asked for, by a random amount that takes
 * the samples through such a cycle in 1.5√hz to 3√hz of them: 1 to 2% at 1 kHz, and
 * never more than 4.2%.
 */
static uint64_t detuned_period(unsigned hz)
{
    uint64_t period = NS_PER_SECOND / hz, root = LEAST_ROOT;
    while (root * root < hz)
        root++;
    uint64_t least = period / (3 * root), seed = clock_now();
    return period + pace_jitter(&seed, least * 3 / 2, least / 2);
}

/** A prime, which no loop's count of faults is likely to be a multiple of. */
static uint64_t fault_period(unsigned hz)
{
    uint64_t period = MAX(FAULTS_A_SECOND / hz, 1);
    for (uint64_t divisor = 2; divisor * divisor <= period; divisor++)
        if (period % divisor == 0) {
            period++;
            divisor = 1;
        }
    return period;
}

static bool is_page_fault(const struct event_kind *kind)
{
    return kind->type == PERF_TYPE_SOFTWARE && (kind->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                kind->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

/** How often a second a program can set it off. */
static uint64_t most_hz(const struct event_kind *kind)
{
    if (event_type_is_hardware(kind->type))
        return MOST_HARDWARE_HZ;
    bool is_rare = kind->type == PERF_TYPE_SOFTWARE && !is_page_fault(kind) &&
                   kind->config != PERF_COUNT_SW_CONTEXT_SWITCHES;
    return is_rare ? MOST_RARE_HZ : MOST_SOFTWARE_HZ;
}

static void add_sampling(struct perf_event_attr *attr, const struct event_kind *event_kind,
                         struct kernel_offer offer, unsigned hz, unsigned period)
{
    attr->type = event_kind->type;
    attr->config = event_kind->config;
    attr->config1 = event_kind->config1;
    attr->config2 = event_kind->config2;
    attr->sample_type |= PERF_SAMPLE_REGS_USER;
    attr->sample_regs_user = SAMPLED_REGISTERS;
    attr->exclude_guest = event_type_is_hardware(attr->type) && offer.host_only;
    attr->exclude_kernel |= event_kind->excludes_kernel;
    attr->exclude_user = event_kind->excludes_user;
    attr->precise_ip = event_type_is_hardware(attr->type) ? event_kind->precision : 0;
    if (event_kind_is_clock(event_kind)) {
        attr->sample_period = detuned_period(hz);
        attr->sample_type |= PERF_SAMPLE_PERIOD; // the second timer's differs from thread to thread
    } else if (period || !event_type_is_hardware(attr->type)) {
        // With PERF_SAMPLE_PERIOD, a software event would take a sample each time. And where the
        // kernel steers its period, a burst's samples get the weights of other times.
        attr->sample_period = period ?: is_page_fault(event_kind) ? fault_period(hz) : 1;
    } else {
        // The kernel steers the period towards the rate, and each sample says what it was.
        attr->freq = 1;
        attr->sample_freq = hz;
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    }
    if (!attr->exclude_kernel) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->exclude_callchain_user = 1;
    }
}

void attr_add_rate(const struct event_kind *event_kind, const struct live_options *options,
                   struct plan_input *input)
{
    struct perf_event_attr attr = { 0 };
    add_sampling(&attr, event_kind, (struct kernel_offer){ 0 }, options->hz, options->period);
    if (attr.freq || event_kind_is_clock(event_kind))
        input->hz += options->hz;
    else
        input->event_hz +=
            (unsigned)MIN(most_hz(event_kind) / attr.sample_period + 1, MOST_SOFTWARE_HZ);
}

/** Gives up what `number` may be an objection to. Returns false if nothing is left. */
static bool ask_for_less(struct kernel_offer *offer, int number)
{
    bool *feature = NULL;
    if (number == EACCES || number == EPERM)
        feature = &offer->kernel_samples;
    else if (number == EINVAL)
        feature = offer->lost_counts ? &offer->lost_counts
                  : offer->build_ids ? &offer->build_ids
                                     : &offer->host_only;
    if (!feature || !*feature)
        return false;
    *feature = false;
    return true;
}

int attr_probe(const struct event_kind *event_kind, struct kernel_offer *ret)
{
    *ret = (struct kernel_offer){ true, true, true, true };
    for (;;) {
        struct perf_event_attr attr = common_attr(*ret);
        add_sampling(&attr, event_kind, *ret, 1, 0);
        add_tracking(&attr, *ret);
        attr.disabled = 1;
        SCOPED(fd_guard) int fd = attr_open(&attr, 0, -1);
        if (fd >= 0)
            return 0;
        if (!ask_for_less(ret, -fd))
            return -fd;
    }
}

struct attrs attrs_create(const struct live_options *options, const struct event_kind *event_kind,
                          struct kernel_offer offer, const struct plan *plan)
{
    bool is_cpu_wide = plan->kind == PLAN_CPUS;
    bool launched = options->target == LIVE_LAUNCHED && !is_cpu_wide;

    struct perf_event_attr tracker = common_attr(offer);
    add_tracking(&tracker, offer);
    tracker.type = PERF_TYPE_SOFTWARE;
    tracker.config = PERF_COUNT_SW_DUMMY;
    tracker.wakeup_watermark = 1;
    tracker.disabled = tracker.enable_on_exec = launched;

    struct perf_event_attr sampler = common_attr(offer);
    add_sampling(&sampler, event_kind, offer, options->hz, options->period);
    sampler.sample_type |= PERF_SAMPLE_STACK_USER;
    sampler.sample_stack_user =
        (uint32_t)(event_kind_is_clock(event_kind) ? plan->stack_bytes : plan->event_stack_bytes);
    sampler.context_switch = options->switches;
    sampler.inherit = tracker.inherit = !is_cpu_wide;
    if (plan->rings.tracking) {
        sampler.disabled = 1;
        sampler.enable_on_exec = launched && !options->paused;
    } else {
        // A disabled event tracks nothing, so it runs even while paused.
        add_tracking(&sampler, offer);
        sampler.disabled = sampler.enable_on_exec = launched;
    }
    return (struct attrs){ sampler, .tracker = tracker };
}

void attrs_add_further(struct attrs *attrs, const struct live_options *options,
                       const struct event_kind *event_kind, struct kernel_offer offer,
                       const struct plan *plan)
{
    struct perf_event_attr attr = common_attr(offer);
    add_sampling(&attr, event_kind, offer, options->hz, options->period);
    attr.sample_type |= PERF_SAMPLE_STACK_USER;
    attr.sample_stack_user = (uint32_t)plan->event_stack_bytes;
    attr.inherit = attrs->sampler.inherit;
    attr.disabled = attrs->sampler.disabled;
    attr.enable_on_exec = attrs->sampler.enable_on_exec;
    attrs->further[attrs->further_count++] = attr;
}

struct perf_event_attr attr_of_second_timer(const struct attrs *attrs, uint64_t period_ns,
                                            uint32_t max_stack_bytes)
{
    struct perf_event_attr attr = attrs->sampler;
    attr.sample_period = period_ns;
    attr.sample_stack_user = MIN(attr.sample_stack_user, max_stack_bytes);
    attr.context_switch = 1;
    attr.disabled = attr.enable_on_exec = 0;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 0;
    return attr;
}

struct perf_event_attr attr_of_breakpoint(const struct attrs *attrs, uint64_t avma,
                                          uint32_t max_stack_bytes)
{
    struct perf_event_attr attr = attr_of_second_timer(attrs, BREAKPOINT_PERIOD, max_stack_bytes);
    attr.type = PERF_TYPE_BREAKPOINT;
    attr.config = 0;
    attr.bp_type = HW_BREAKPOINT_X;
    attr.bp_addr = avma;
    attr.bp_len = BREAKPOINT_BYTES;
    attr.disabled = attr.exclude_kernel = 1;
    attr.inherit = attr.context_switch = 0;
    return attr;
}

struct perf_event_attr attr_of_anchor(const struct attrs *attrs)
{
    struct perf_event_attr attr = attr_of_guard();
    attr.use_clockid = attr.watermark = attr.wakeup_watermark = 1;
    attr.clockid = attrs->tracker.clockid;
    return attr;
}

struct perf_event_attr attr_of_guard(void)
{
    return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
                                     .type = PERF_TYPE_SOFTWARE,
                                     .config = PERF_COUNT_SW_DUMMY,
                                     .disabled = 1,
                                     .exclude_kernel = 1,
                                     .exclude_hv = 1 };
}

int counter_open(uint64_t config, pid_t child)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_HARDWARE,
        .config = config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .inherit = 1,
        .disabled = 1,
        .enable_on_exec = 1,
        .exclude_hv = 1,
    };
    int fd = open_as_given(&attr, child, -1);
    attr.exclude_kernel = 1;
    if (fd == -EACCES)
        fd = open_as_given(&attr, child, -1);
    return MAX(fd, -1);
}
