#include "perf/crowds/overload.h"

#include "base/clock.h"
#include "base/macros.h"

#define STEADY_WITHIN_NS NS_PER_SECOND
/** Samples say little about what happened long before them. */
#define LONGEST_GAP_NS (250 * NS_PER_MS)
#define MAX_SURCHARGE 63

uint64_t overload_add_loss(struct overload *overload, uint64_t records, uint64_t time)
{
    uint64_t gap_ns = time - MIN(overload->last_sample_at, time);
    double lost = (double)records;
    if (overload->records > 0)
        lost *= overload->amount / overload->records;
    // Switches may have been among them.
    if (overload->period_ns)
        lost = MIN(lost, (double)gap_ns / (double)overload->period_ns + 1);

    // As many samples are likely to follow as came between the last losses: half of `amount`.
    bool recurs = overload->last_loss_at && time < overload->last_loss_at + STEADY_WITHIN_NS;
    bool is_steady = (recurs || overload->is_expected) && !overload->has_ended &&
                     gap_ns <= LONGEST_GAP_NS && overload->amount > 0;
    if (is_steady) {
        double owed = MIN(overload->owed + lost, MAX_SURCHARGE * overload->amount / 2);
        lost -= owed - overload->owed;
        overload->owed = owed;
        overload->surcharge = MAX(2 * owed / overload->amount, 1);
    } else {
        lost += overload->owed;
        overload->owed = 0;
    }
    overload->last_sample_at = overload->last_loss_at = time;
    overload->records /= 2;
    overload->amount /= 2;
    return (uint64_t)(lost + 0.5);
}

double overload_add_sample(struct overload *overload, double share, uint64_t time)
{
    overload->last_sample_at = time;
    overload->records++;
    overload->amount += share;
    double paid = MIN(overload->owed, share * overload->surcharge);
    overload->owed -= paid;
    return paid;
}
