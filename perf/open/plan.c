#include "perf/open/plan.h"

#include "base/macros.h"

/** A sample without its stack: header, ids, registers and a typical kernel chain. */
#define SAMPLE_OVERHEAD 384
#define RECORD_MAX (64 * KIB)
/** A ring should hold this much of a busy CPU's samples. More only delays the start. */
#define WANTED_MS 60
#define DOZING_MS 1250
/** Rather than hold fewer samples than this, take less stack. */
#define NEEDED_SAMPLES 7
/** A reader may be late. Above the usual rate, it takes this much of the further samples too. */
#define USUAL_HZ 1000
#define NEEDED_MS 30
#define CHOSEN_STACK_MIN (8 * KIB)
#define SAMPLE_RING_MIN (512 * KIB)
#define SAMPLE_RING_MAX (16 * MIB)
/** From this rate on, a ring should hold what a program makes in one turn on a CPU. */
#define BURST_HZ 40000
#define BURST_SAMPLES 2800
/** Or else this many, as a reader that wakes for each sample slows that program. */
#define BRAKED_SAMPLES 900
#define BURST_STACK_MIN KIB
#define BURST_RING_MAX (64 * MIB)
#define ALL_RINGS_MAX (256 * MIB)
#define TRACKING_RING_MAX (256 * KIB)
/** Room for a few records with the longest path. */
#define TRACKING_RING_MIN (16 * KIB)
#define RESERVED_DESCRIPTORS 256
/** CPUs that may never be used are not worth a slow start. */
#define MAX_EVENTS_WITH_STANDBY 4096

const char *const plan_names[PLAN_KIND_COUNT] = {
    [PLAN_ANY] = "auto",
    [PLAN_THREADS] = "threads",
    [PLAN_BUSY] = "busy",
    [PLAN_CPUS] = "cpus",
};

static size_t power_of_two_from(size_t least)
{
    size_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}

static size_t samples_in(unsigned hz, size_t ms)
{
    return (hz * ms + 999) / 1000;
}

/** A sample takes the whole of the requested stack in the ring, however little is filled. */
static size_t sample_size(size_t stack_bytes)
{
    return MIN(stack_bytes + SAMPLE_OVERHEAD, RECORD_MAX);
}

static size_t rings_in(struct ring_sizes rings)
{
    return (rings.samples > 0) + (rings.tracking > 0);
}

static size_t locked_by(const struct plan_input *input, size_t cpus, struct ring_sizes rings)
{
    return cpus * (rings.samples + rings.tracking + rings_in(rings) * input->page_size);
}

/** The kernel keeps a byte free, so this is the least that holds one while another is read. */
static size_t least_sample_ring(const struct plan_input *input, size_t stack_bytes)
{
    return MAX(power_of_two_from(2 * sample_size(stack_bytes) + 1), input->page_size);
}

static size_t least_tracking_ring(const struct plan_input *input)
{
    return MAX(TRACKING_RING_MIN, input->page_size);
}

static bool has_bursts(const struct plan_input *input)
{
    return input->event_hz >= BURST_HZ;
}

static unsigned all_hz(const struct plan_input *input)
{
    return input->hz + input->event_hz;
}

static struct ring_sizes choose_rings(const struct plan_input *input, size_t budget)
{
    size_t least = least_sample_ring(input, input->stack_bytes ?: CHOSEN_STACK_MIN);
    size_t wanted =
        power_of_two_from(sample_size(input->stack_bytes ?: STACK_BYTES_MAX) *
                          samples_in(all_hz(input), input->dozes ? DOZING_MS : WANTED_MS));
    size_t most = has_bursts(input) ? BURST_RING_MAX : SAMPLE_RING_MAX;
    struct ring_sizes rings = { .samples = MIN(MAX(wanted, SAMPLE_RING_MIN), most) };
    while (rings.samples > least && locked_by(input, input->cpus, rings) > budget)
        rings.samples /= 2;
    // Mappings that can't be displaced are worth more than deep copies.
    rings.tracking = least_tracking_ring(input);
    if (rings.samples > SAMPLE_RING_MIN && locked_by(input, input->cpus, rings) > budget)
        rings.samples /= 2;
    for (rings.tracking = TRACKING_RING_MAX; rings.tracking >= least_tracking_ring(input);
         rings.tracking /= 2)
        if (locked_by(input, input->cpus, rings) <= budget)
            return rings;
    rings.tracking = 0;
    return rings;
}

/** Small ones, out of what the others leave. */
static struct ring_sizes choose_standby_rings(const struct plan_input *input,
                                              const struct plan *plan, size_t budget)
{
    struct ring_sizes rings = { MIN(plan->rings.samples, SAMPLE_RING_MIN),
                                plan->rings.tracking ? least_tracking_ring(input) : 0 };
    for (; rings.samples >= least_sample_ring(input, plan->stack_bytes); rings.samples /= 2)
        if (plan->locked_bytes + locked_by(input, input->standby_cpus, rings) <= budget)
            return rings;
    return (struct ring_sizes){ 0 };
}

/** The copy of a sample that may take `room` in its ring. */
static size_t stack_within(size_t room, size_t least)
{
    if (room >= RECORD_MAX)
        return STACK_BYTES_MAX;
    if (room < least + SAMPLE_OVERHEAD)
        return least;
    return (room - SAMPLE_OVERHEAD) / KIB * KIB;
}

static size_t choose_stack(unsigned hz, size_t sample_ring)
{
    size_t samples = NEEDED_SAMPLES + samples_in(hz - MIN(hz, USUAL_HZ), NEEDED_MS);
    return stack_within(sample_ring / samples, CHOSEN_STACK_MIN);
}

static size_t choose_burst_stack(size_t sample_ring)
{
    size_t braked = stack_within(sample_ring / BRAKED_SAMPLES, BURST_STACK_MIN);
    return stack_within(sample_ring / BURST_SAMPLES, MIN(braked, CHOSEN_STACK_MIN));
}

static void choose_stacks(const struct plan_input *input, struct plan *plan)
{
    size_t ring = plan->rings.samples;
    plan->event_stack_bytes = input->stack_bytes
                                  ?: plan->has_bursts ? choose_burst_stack(ring)
                                                      : choose_stack(all_hz(input), ring);
    plan->stack_bytes = input->stack_bytes ?: MAX(plan->event_stack_bytes, CHOSEN_STACK_MIN);
    plan->needs_brake =
        plan->has_bursts && ring / sample_size(plan->event_stack_bytes) < BURST_SAMPLES;
}

size_t plan_spare_descriptors(size_t unused)
{
    return unused - MIN(unused / 2, RESERVED_DESCRIPTORS);
}

/** Returns whether `threads` fit, with so many events each. */
static bool fit_threads(const struct plan_input *input, size_t threads, size_t events,
                        struct plan *plan)
{
    plan->events_per_thread = events;
    plan->own_threads = input->descriptors / events;
    // An extra table holds the descriptors of the rings too, which are those of our first thread.
    size_t in_extra_table = plan->own_threads ? input->extra_table_descriptors / events : 0;
    plan->extra_table_threads = in_extra_table ? in_extra_table - 1 : 0;
    plan->max_threads = plan->own_threads + PLAN_MAX_EXTRA_TABLES * plan->extra_table_threads;
    if (input->wanted != PLAN_THREADS)
        plan->max_threads = MIN(plan->max_threads, PLAN_MAX_EVENTS / events);
    return threads <= plan->max_threads;
}

/** Likewise, and gives up the tracking rings if that is what it takes. */
static bool fit_rings(const struct plan_input *input, size_t threads, struct plan *plan)
{
    if (plan->rings.tracking &&
        fit_threads(input, threads, (2 + input->further_events) * input->cpus, plan))
        return true;
    plan->rings.tracking = 0;
    return fit_threads(input, threads, (1 + input->further_events) * input->cpus, plan);
}

static enum plan_kind choose_kind(const struct plan_input *input, struct plan plan)
{
    if (input->wanted != PLAN_ANY)
        return input->wanted;
    if (fit_rings(input, input->threads, &plan))
        return PLAN_THREADS;
    // CPU-wide events interrupt every program on the machine, so only sheer size calls for them.
    bool is_huge = input->threads * input->cpus > PLAN_MAX_EVENTS;
    return is_huge && input->may_watch_cpus ? PLAN_CPUS : PLAN_BUSY;
}

static void add_standby(const struct plan_input *input, size_t threads, size_t budget,
                        struct plan *plan)
{
    struct ring_sizes rings = choose_standby_rings(input, plan, budget);
    size_t events =
        plan->events_per_thread + input->standby_cpus * (rings_in(rings) + input->further_events);
    if (!input->standby_cpus || !rings.samples ||
        threads * events > MIN(input->descriptors, MAX_EVENTS_WITH_STANDBY))
        return;
    plan->standby_rings = rings;
    plan->locked_bytes += locked_by(input, input->standby_cpus, rings);
    fit_threads(input, threads, events, plan);
}

enum plan_result plan_choose(const struct plan_input *input, struct plan *ret)
{
    size_t budget = MIN(input->locked_bytes, ALL_RINGS_MAX);
    struct plan plan = { .dozes = input->dozes,
                         .has_bursts = has_bursts(input),
                         .rings = choose_rings(input, budget) };
    choose_stacks(input, &plan);
    plan.kind = choose_kind(input, plan);
    size_t threads = plan.kind == PLAN_CPUS ? 1 : MAX(input->threads, 1);
    bool fits = fit_rings(input, threads, &plan) || (plan.kind == PLAN_BUSY && plan.max_threads);
    plan.locked_bytes = locked_by(input, input->cpus, plan.rings);
    add_standby(input, threads, budget, &plan);
    *ret = plan;
    if (!fits)
        return PLAN_NEEDS_DESCRIPTORS;
    return plan.locked_bytes > input->locked_bytes ? PLAN_NEEDS_LOCKED_MEMORY : PLAN_OK;
}
