// Samples that a full ring has dropped. One stall leaves a gap, which is shown. But where the
// reader is short of CPU time again and again, its gaps are short and evenly spread. The samples
// after each gap then stand for those in it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Amounts are in samples of the usual weight. Start with a zeroed one, and set `period_ns`. */
struct overload {
    /** 0 unless samples come by the clock. */
    uint64_t period_ns;

    /** The first loss is not likely to be the only one. */
    bool is_expected;
    /** No more samples will come. */
    bool has_ended;
    uint64_t last_sample_at;
    uint64_t last_loss_at;
    /** The records of samples, and what they counted as. Each loss halves both. */
    double records;
    double amount;
    /** What later samples are to stand for, and how much of that for each of their own. */
    double owed;
    double surcharge;
};

/** Takes the records that were dropped before `time`. Returns the amount that stays lost. */
uint64_t overload_add_loss(struct overload *overload, uint64_t records, uint64_t time);
/** Takes each sample's own share, and returns what it stands for beyond that. */
double overload_add_sample(struct overload *overload, double share, uint64_t time);

/** Takes a sample of another event in the same ring. */
static inline void overload_add_other(struct overload *overload)
{
    overload->records++;
}
