#include "profile/file/bounds.h"

/** Adds to `sum`, and returns the bits of all that it has held, of which only the top one counts.
 */
static uint64_t add(uint64_t *sum, uint64_t amount)
{
    return amount | (*sum += amount);
}

bool profile_is_within_bounds(const struct profile *profile)
{
    const struct profile_facts *facts = &profile->facts;
    uint64_t bits = facts->wall_ns | facts->cpu_ns | facts->ready_ns | facts->paused_ns |
                    facts->throttled_ns | facts->start_unix_ns;
    for (measure_id id = 0; id < profile->measures.count; id++)
        bits |= facts->lost_samples[id];
    uint64_t weight = 0;
    uint64_t calls = 0;
    vector_for_each (sample, &profile->samples) {
        uint64_t end = sample->time + (sample->state == SAMPLE_TAKEN ? 0 : sample->weight);
        bits |= sample->time | end | add(&weight, sample->weight);
    }
    uint64_t waited = 0;
    vector_for_each (wait, &profile->waits)
        bits |= wait->time | (wait->time + wait->weight) | add(&waited, wait->weight);
    vector_for_each (sum, &profile->call_sums)
        bits |= add(&weight, sum->self) | add(&calls, sum->stats.calls) | sum->stats.longest |
                sum->stats.duration;
    vector_for_each (block, &profile->blocks)
        bits |= block->time | block->size | add(&weight, block->weight);
    vector_for_each (resident, &profile->residents)
        bits |= resident->time | resident->bytes;
    vector_for_each (marker, &profile->markers)
        bits |= marker->start | marker->end;
    vector_for_each (thread, &profile->threads)
        bits |= thread->start | thread->end;
    vector_for_each (rename, &profile->renames)
        bits |= rename->time;
    vector_for_each (run, &profile->runs)
        bits |= run->start | run->wall_ns | run->cpu_ns | (run->start + run->wall_ns);
    return bits <= INT64_MAX;
}
