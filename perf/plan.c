#include "perf/plan.h"

#include "base/macros.h"

/** A sample without its stack: header, ids, registers and a typical kernel chain. */
#define SAMPLE_OVERHEAD 384
#define RECORD_MAX (64 * KIB)
/** A ring should hold this much of a busy CPU's samples. More only delays the start. */
#define WANTED_MS 60
/** Rather than hold less than this, take less stack. */
#define NEEDED_MS 40
#define CHOSEN_STACK_MIN (8 * KIB)
#define SAMPLE_RING_MIN (512 * KIB)
#define SAMPLE_RING_MAX (16 * MIB)
#define ALL_RINGS_MAX (256 * MIB)
#define TRACKING_RING_MAX (256 * KIB)
/** Room for a few records with the longest path. */
#define TRACKING_RING_MIN (16 * KIB)
#define RESERVED_DESCRIPTORS 256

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

static size_t locked_by(const struct plan_input *input, size_t sample_ring, size_t tracking_ring)
{
    size_t control_pages = tracking_ring ? 2 : 1;
    return input->cpus * (sample_ring + tracking_ring + control_pages * input->page_size);
}

static size_t choose_sample_ring(const struct plan_input *input, size_t budget)
{
    size_t largest_sample = sample_size(input->stack_bytes ?: STACK_BYTES_MAX);
    size_t smallest_sample = sample_size(input->stack_bytes ?: CHOSEN_STACK_MIN);
    // The kernel keeps a byte free, so this is the least that holds one while another is read.
    size_t least = MAX(power_of_two_from(2 * smallest_sample + 1), input->page_size);
    size_t size = power_of_two_from(largest_sample * samples_in(input->hz, WANTED_MS));
    size = MIN(MAX(size, SAMPLE_RING_MIN), SAMPLE_RING_MAX);
    while (size > least && locked_by(input, size, 0) > budget)
        size /= 2;
    return size;
}

/** The largest that fits beside `sample_ring`, or 0. */
static size_t choose_tracking_ring(const struct plan_input *input, size_t sample_ring,
                                   size_t budget)
{
    for (size_t size = TRACKING_RING_MAX; size >= MAX(TRACKING_RING_MIN, input->page_size);
         size /= 2)
        if (locked_by(input, sample_ring, size) <= budget)
            return size;
    return 0;
}

static size_t choose_stack(unsigned hz, size_t sample_ring)
{
    size_t room = sample_ring / MAX(samples_in(hz, NEEDED_MS), 4);
    if (room >= RECORD_MAX)
        return STACK_BYTES_MAX;
    if (room < CHOSEN_STACK_MIN + SAMPLE_OVERHEAD)
        return CHOSEN_STACK_MIN;
    return (room - SAMPLE_OVERHEAD) / KIB * KIB;
}

size_t plan_spare_descriptors(size_t unused)
{
    return unused - MIN(unused / 2, RESERVED_DESCRIPTORS);
}

enum plan_result plan_choose(const struct plan_input *input, struct plan *ret)
{
    size_t budget = MIN(input->locked_bytes, ALL_RINGS_MAX);
    size_t samplers = input->cpus * input->threads;
    struct plan plan = { .sample_ring_bytes = choose_sample_ring(input, budget) };
    if (2 * samplers <= input->descriptors)
        plan.tracking_ring_bytes = choose_tracking_ring(input, plan.sample_ring_bytes, budget);
    plan.stack_bytes = input->stack_bytes ?: choose_stack(input->hz, plan.sample_ring_bytes);
    plan.descriptors = plan.tracking_ring_bytes ? 2 * samplers : samplers;
    plan.locked_bytes = locked_by(input, plan.sample_ring_bytes, plan.tracking_ring_bytes);
    *ret = plan;
    if (plan.descriptors > input->descriptors)
        return PLAN_NEEDS_DESCRIPTORS;
    return plan.locked_bytes > input->locked_bytes ? PLAN_NEEDS_LOCKED_MEMORY : PLAN_OK;
}
