#include "tests/support/chance.h"

#include <inttypes.h>
#include <math.h>

#include "tests/support/scratch.h"

/** For each of the two ends of a range. */
#define FALSE_ALARM 4e-7
/** So many trials, each as unlikely, are a Poisson distribution. */
#define TRIALS_AN_EVENT 1e4

/** The chance of exactly `hits`, by the binomial distribution. */
static double chance_of(double hits, double trials, double chance)
{
    return exp(lgamma(trials + 1) - lgamma(hits + 1) - lgamma(trials - hits + 1) +
               hits * log(chance) + (trials - hits) * log1p(-chance));
}

/** Sums up the tail, from so far out that the rest of it is nothing. */
static uint64_t most_hits(uint64_t trials, double chance)
{
    if (chance <= 0 || chance >= 1)
        return chance <= 0 ? 0 : trials;
    double mean = (double)trials * chance;
    uint64_t hits = (uint64_t)fmin((double)trials, mean + 10 * sqrt(mean * (1 - chance)) + 30);
    for (double tail = 0; hits; hits--) {
        tail += chance_of((double)hits, (double)trials, chance);
        if (tail > FALSE_ALARM)
            break;
    }
    return hits;
}

struct count_range likely_hits(uint64_t trials, double least, double most)
{
    return (struct count_range){ trials - most_hits(trials, 1 - least), most_hits(trials, most) };
}

struct count_range likely_count(double least, double most)
{
    double trials = ceil(TRIALS_AN_EVENT * (most + 1));
    return likely_hits((uint64_t)trials, least / trials, most / trials);
}

static void check_range(uint64_t count, struct count_range range, const char *what,
                        const char *file, int line)
{
    if (count < range.least || count > range.most)
        fail_at(file, line, "%" PRIu64 ", not %" PRIu64 " to %" PRIu64 ": %s", count, range.least,
                range.most, what);
}

void check_hits(uint64_t hits, uint64_t trials, double least, double most, const char *what,
                const char *file, int line)
{
    struct count_range range = likely_hits(trials, least, most);
    if (range.least == 0 && range.most == trials)
        fail_at(file, line, "%" PRIu64 " trials are too few to tell: %s", trials, what);
    check_range(hits, range, what, file, line);
}

void check_count(uint64_t count, double least, double most, const char *what, const char *file,
                 int line)
{
    check_range(count, likely_count(least, most), what, file, line);
}
