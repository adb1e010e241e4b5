#include "perf/read/accounting.h"

#include "base/alloc.h"
#include "base/clock.h"

#define COUNT_INTERVAL_NS (200 * NS_PER_MS)
/** Very many events are counted less often, and in slices between which the rings are drained. */
#define COUNT_INTERVAL_PER_EVENT_NS (200 * NS_PER_US)
#define DOZING_INTERVAL_PER_EVENT_NS (2 * NS_PER_MS)
/** In a count of fewer periods, the unfinished ones are no surprise. */
#define TELLING_PERIODS 100
#define COUNT_SLICE_EVENTS 1024

void accounting_init(struct accounting *accounting, struct perf_events *perf, bool goes_by_samples)
{
    *accounting = (struct accounting){
        .perf = perf,
        .goes_by_samples = goes_by_samples,
        .began = clock_now(),
        .told_losses = xcalloc(perf->channels.count, sizeof *accounting->told_losses),
    };
}

void accounting_deinit(struct accounting *accounting)
{
    free(accounting->told_losses);
}

/** Reads the events of at most `limit` more threads. Returns whether that completes a count. */
static bool read_more(struct accounting *accounting, size_t limit, uint64_t *total_ret)
{
    size_t first = accounting->counted_threads;
    size_t threads = accounting->goes_by_samples ? 0 : accounting->perf->threads.count;
    accounting->counted_threads += MIN(limit, threads - first);
    accounting->counted_ns +=
        perf_events_running_ns(accounting->perf, first, accounting->counted_threads);
    if (accounting->counted_threads < threads)
        return false;
    *total_ret = accounting->counted_ns + accounting->uncounted_ns;
    accounting->counted_threads = accounting->counted_ns = 0;
    return true;
}

static uint64_t read_all(struct accounting *accounting)
{
    uint64_t total = accounting->counted_threads = accounting->counted_ns = 0;
    read_more(accounting, SIZE_MAX, &total);
    return total;
}

static void end_count(struct accounting *accounting, uint64_t total)
{
    size_t events = accounting->perf->threads.count * accounting->perf->channels.count;
    uint64_t each_ns =
        accounting->perf->plan.dozes ? DOZING_INTERVAL_PER_EVENT_NS : COUNT_INTERVAL_PER_EVENT_NS;
    accounting->next_count_at = clock_now() + MAX(COUNT_INTERVAL_NS, events * each_ns);
    accounting->cpu_ns = total - MIN(total, accounting->paused_ns);
}

void accounting_count(struct accounting *accounting)
{
    end_count(accounting, read_all(accounting));
}

bool accounting_count_on(struct accounting *accounting, uint64_t now)
{
    uint64_t total;
    if (now < accounting->next_count_at ||
        !read_more(accounting, COUNT_SLICE_EVENTS / accounting->perf->channels.count + 1, &total))
        return false;
    end_count(accounting, total);
    return true;
}

void accounting_remove_thread(struct accounting *accounting, struct watched_thread *thread)
{
    accounting->counted_threads = accounting->counted_ns = 0;
    accounting->uncounted_ns += perf_events_remove(accounting->perf, thread);
}

void accounting_end_pause(struct accounting *accounting)
{
    accounting->paused_ns = read_all(accounting) - accounting->cpu_ns;
}

void accounting_rescale(struct accounting *accounting, uint64_t now)
{
    struct perf_events *perf = accounting->perf;
    if (now < accounting->next_scaling_at)
        return;
    // Often at first, so that a short run is scaled too.
    size_t events = perf->threads.count * perf_events_slot_count(perf);
    accounting->next_scaling_at = now + MAX(MIN((now - accounting->began) / 4, COUNT_INTERVAL_NS),
                                            events * COUNT_INTERVAL_PER_EVENT_NS);
    for (size_t further = 0; further <= perf->attrs.further_count; further++) {
        if (!event_type_is_hardware(attr_of_event(&perf->attrs, further)->type))
            continue;
        uint64_t cpu_ns = perf_events_running_ns(perf, 0, perf->threads.count);
        uint64_t counted_ns = perf_events_counts(perf, further).running_ns;
        accounting->scales[further] =
            counter_scale(cpu_ns - MIN(cpu_ns, accounting->paused_ns), counted_ns);
    }
}

bool accounting_has_shortfall(struct accounting *accounting)
{
    struct perf_events *perf = accounting->perf;
    for (size_t further = samples_by_clock(&perf->attrs); further <= perf->attrs.further_count;
         further++) {
        const struct perf_event_attr *attr = attr_of_event(&perf->attrs, further);
        struct event_counts counts = perf_events_counts(perf, further);
        uint64_t period = attr->freq ? attr->sample_freq : attr->sample_period;
        uint64_t lost = !counts.lost ? 0 : attr->freq ? counts.value : counts.lost * period;
        if (counts.value / TELLING_PERIODS >= period &&
            accounting->sampled[further] + lost < counts.value / 10 * 9)
            return true;
    }
    return false;
}

uint64_t accounting_take_loss(struct accounting *accounting, size_t further)
{
    uint64_t *told = &accounting->told_further_losses[further], before = *told;
    *told = MAX(before, perf_events_counts(accounting->perf, further).lost);
    return *told - before;
}

uint64_t accounting_untold_loss(const struct accounting *accounting, size_t channel)
{
    // The kernel's total also has drops that no full ring caused, at no known time. Those stay
    // unsampled CPU time.
    if (!accounting->perf->channels.items[channel].ring.may_have_overflowed)
        return 0;
    uint64_t lost = perf_events_lost(accounting->perf, channel);
    return lost - MIN(lost, accounting->told_losses[channel]);
}
