#include "perf/read/youth.h"

#include "base/alloc.h"
#include "base/clock.h"

/** Both timers together stay below this rate. */
#define MAX_HZ 10000
/** From then on, the usual timer is off by 3% of a thread's time at most. */
#define YOUTH_PERIODS 16
#define MAX_WASTED_SAMPLES 256
/** A prime, since ids rise in steps. */
#define AGE_SLOTS 16381
/** How far from a multiple of its period a sample may be. */
#define EARLY_NS (60 * NS_PER_US)
#define LATE_NS (40 * NS_PER_US)
#define EXACT_TERMS 4

struct copy_age {
    uint64_t stream;
    /** For how long it has run, up to its last switch. */
    uint64_t ns;
    uint32_t wasted_samples;
};

struct youth_periods youth_periods_for(uint64_t usual_period_ns)
{
    uint64_t usual_hz = NS_PER_SECOND / usual_period_ns;
    // At a high rate, the usual timer is nearly as good.
    if (usual_hz > MAX_HZ / 4)
        return (struct youth_periods){ 0 };
    return (struct youth_periods){ NS_PER_SECOND / (MAX_HZ - usual_hz - 1),
                                   usual_period_ns * 3 / 2 };
}

static double sum_of_inverse_squares(uint64_t first, uint64_t last)
{
    double sum = 0;
    for (; first <= MIN(last, EXACT_TERMS); first++)
        sum += 1.0 / (double)(first * first);
    return first > last ? sum : sum + 1 / ((double)first - 0.5) - 1 / ((double)last + 0.5);
}

// Sample number k comes at the age t if the period is t/k. With the weight of its period, all such
// samples together would give that age the sum of t/k² over the width of the range.
double youth_weight(struct youth_periods periods, uint64_t period_ns, uint64_t age_ns)
{
    period_ns = MIN(MAX(period_ns, periods.least_ns), periods.most_ns);
    uint64_t number = MAX((age_ns + period_ns / 2) / period_ns, 1), age = number * period_ns;
    double sum = sum_of_inverse_squares((age + periods.most_ns - 1) / periods.most_ns,
                                        age / periods.least_ns);
    return (double)(periods.most_ns - periods.least_ns) / ((double)number * sum);
}

void youth_add_timer(struct youth *youth, uint64_t id)
{
    if (!youth->ages)
        youth->ages = xcalloc(AGE_SLOTS, sizeof *youth->ages);
    vector_push(&youth->origins, id);
}

void youth_reset(struct youth *youth)
{
    vector_deinit(&youth->origins);
    free(youth->ages);
    *youth = (struct youth){ .usual_period_ns = youth->usual_period_ns };
}

bool youth_owns(const struct youth *youth, const struct decoded *decoded)
{
    vector_for_each (origin, &youth->origins)
        if (*origin == decoded->origin)
            return true;
    return false;
}

static uint64_t age_at(const struct youth *youth, uint64_t time)
{
    return youth->running->ns + time - MIN(youth->running_since, time);
}

static bool is_running(const struct youth *youth, uint32_t tid)
{
    return youth->running && youth->running_tid == tid;
}

// Ages go by copy and not by thread, since the kernel swaps the events of a parent and its child.
void youth_follow_switch(struct youth *youth, const struct decoded *decoded)
{
    const struct event *event = &decoded->event;
    if (event->state != THREAD_RUNNING) {
        if (youth->running && youth->running->stream == decoded->stream) {
            youth->running->ns = age_at(youth, event->time);
            youth->running = NULL;
        }
        return;
    }
    // The forker has the original. A thread with two copies goes by the first.
    if (decoded->stream == decoded->origin || is_running(youth, event->tid))
        return;
    youth->running = &youth->ages[decoded->stream % AGE_SLOTS];
    if (youth->running->stream != decoded->stream)
        *youth->running = (struct copy_age){ .stream = decoded->stream };
    youth->running_tid = event->tid;
    youth->running_since = event->time;
}

void youth_note_loss(struct youth *youth)
{
    youth->running = NULL;
    youth->has_lost_switches = true;
}

double youth_share(struct youth *youth, const struct decoded *decoded)
{
    const struct event *event = &decoded->event;
    bool is_usual = !youth_owns(youth, decoded);
    if (!is_running(youth, event->tid))
        return is_usual;
    // The change falls between two usual samples, so that each stands for the time around it.
    uint64_t age = age_at(youth, event->time), usual = youth->usual_period_ns;
    bool is_young = age < YOUTH_PERIODS * usual + usual / 2;
    if (is_usual || decoded->stream != youth->running->stream)
        return is_usual && !is_young;
    if (!is_young) {
        youth->is_wasteful |= ++youth->running->wasted_samples > MAX_WASTED_SAMPLES;
        return 0;
    }
    // A sample that is out of step shows that the thread has had a turn that we know nothing of.
    struct youth_periods periods = youth_periods_for(usual);
    uint64_t period = event->sample.weight;
    if (youth->has_lost_switches && (age + EARLY_NS) % period > EARLY_NS + LATE_NS) {
        uint64_t missed = (2 * periods.most_ns / period + 1) * period - age % period;
        youth->running->ns += missed;
        age += missed;
    }
    // No sample comes before the least period, so what the thread does next stands for that too.
    bool counts_twice = period < 2 * periods.least_ns && age < period + period / 2;
    return youth_weight(periods, period, age) / (double)usual * (counts_twice ? 2 : 1);
}
