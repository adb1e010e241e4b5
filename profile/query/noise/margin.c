#include "profile/query/noise/margin.h"

#include <math.h>

#include "base/hash.h"
#include "base/macros.h"
#include "base/square_root.h"

enum {
    /** From here on, Student's t is hardly wider than the normal distribution. */
    MOST_FREEDOM = 100,
    MOST_ADVISED_RUNS = 100,
    HALVINGS = 40
};

/** Far above the rounding of the sums below. */
#define LEAST_CHANCE 1e-10

/**
 * The chance that Student's t is beyond ±√freedom × tan θ, from sin θ. For an even freedom that is
 * a finite series.
 */
static double student_tails(double sine, size_t freedom)
{
    double term = 1, sum = 0;
    for (size_t k = 2; k <= freedom; k += 2) {
        sum += term;
        term *= (1 - sine * sine) * ((double)(k - 1) / (double)k);
    }
    return 1 - sine * sum;
}

/** The square of the t whose tails have that chance. An odd freedom errs on the wide side. */
static double find_squared_deviations(size_t freedom, double chance)
{
    if (freedom == 1)
        return (M_2_PI / chance) * (M_2_PI / chance);
    freedom = MIN(freedom, MOST_FREEDOM) / 2 * 2;
    double low = 0, high = 1;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(student_tails(middle, freedom) > chance ? &low : &high) = middle;
    }
    return (double)freedom * low * low / (1 - low * low);
}

/** Remembers its answers, since the many light paths of a large profile have few chances. */
static double squared_deviations(size_t freedom, double chance)
{
    static struct answer {
        size_t freedom;
        double chance;
        double value;
    } answers[1024];
    chance = MAX(chance, LEAST_CHANCE);
    struct answer *answer =
        &answers[(hash_bytes(&chance, sizeof chance) + freedom) % ARRAY_SIZE(answers)];
    if (answer->freedom != freedom || answer->chance != chance)
        *answer = (struct answer){ freedom, chance, find_squared_deviations(freedom, chance) };
    return answer->value;
}

double noise_margin(const struct noise *noise, double chance)
{
    double known = squared_deviations(MOST_FREEDOM, chance) * noise->sampling;
    double measured =
        noise->freedom ? squared_deviations(noise->freedom, chance) * noise->spread : 0;
    return square_root(MAX(known, measured));
}

/**
 * A side with a low rate may have missed a small function altogether, and so shows no error of its
 * own. This is the variance if both sides had the mean that they best agree on.
 */
static double sampling_if_equal(const struct observation *old, const struct observation *new)
{
    return old->mean * new->step + new->mean * old->step;
}

/** One run shows no spread. The other side's stands for it, but not for its coarser samples. */
static double unseen_sampling(const struct observation *side, const struct observation *other)
{
    double larger_by = side->step - other->step * (double)other->runs;
    return side->runs == 1 ? MAX(larger_by, 0) * MAX(side->mean, other->mean) : 0;
}

struct noise noise_between(const struct observation *old, const struct observation *new)
{
    double weight = 1 / (double)old->runs + 1 / (double)new->runs;
    double own = old->sampling + new->sampling;
    struct noise noise = { .sampling = MAX(own, sampling_if_equal(old, new)),
                           .freedom = old->runs + new->runs - 2,
                           .runs = 2 / weight };
    if (noise.freedom && own > 0) {
        // The spread has the sampling error in it. But a few runs can agree by luck.
        noise.sampling *= (old->least_sampling + new->least_sampling) / own;
        noise.sampling += unseen_sampling(old, new) + unseen_sampling(new, old);
        noise.spread = (old->scatter + new->scatter) / (double)noise.freedom * weight;
    }
    return noise;
}

unsigned noise_runs_to_settle(const struct noise *noise, double chance, double difference)
{
    // Most rows of a large table are hopeless: not even a margin of two deviations is in reach.
    double variance = MAX(noise->sampling, noise->spread) * noise->runs;
    if (difference * difference <= 4 * variance / MOST_ADVISED_RUNS)
        return 0;
    for (unsigned runs = MAX((unsigned)noise->runs + 1, FEWEST_ADVISED_RUNS);
         runs <= MOST_ADVISED_RUNS; runs += 1 + runs / 8) {
        struct noise then = { .spread = variance / runs, .freedom = 2 * (size_t)runs - 2 };
        if (noise_margin(&then, chance) < fabs(difference))
            return runs;
    }
    return 0;
}
