#include "source/ptrace/ledger.h"

#include "base/clock.h"
#include "base/macros.h"

/** A thread's own time in the kernel is told in steps of 10 ms. */
#define LONGEST_LAG_NS (20 * NS_PER_MS)
/** Over this many ticks, chance makes the one count half as large again less than once in 10^6. */
#define TICKS_A_TALLY 250

uint64_t ledger_add_cpu(struct ledger *ledger, uint64_t cpu_ns)
{
    uint64_t used = cpu_ns - MIN(cpu_ns, ledger->cpu_ns);
    ledger->cpu_ns += used;
    ledger->owed_ns += (int64_t)used;
    return used;
}

static uint64_t periods_in(int64_t ns, uint64_t period_ns)
{
    return ((uint64_t)MAX(ns, 0) + period_ns / 2) / period_ns;
}

static int64_t user_owed_ns(const struct ledger *ledger)
{
    return ledger->owed_ns - MAX(ledger->kernel_owed_ns, 0);
}

uint64_t ledger_take_kernel(struct ledger *ledger, uint64_t period_ns)
{
    uint64_t periods = periods_in(MIN(ledger->kernel_owed_ns, ledger->owed_ns), period_ns);
    ledger->owed_ns -= (int64_t)(periods * period_ns);
    ledger->kernel_owed_ns -= (int64_t)(periods * period_ns);
    return periods;
}

uint64_t ledger_take_user(struct ledger *ledger, uint64_t period_ns, int64_t most_ns)
{
    ledger_write_off(ledger, MAX_PERIODS_A_SAMPLE * period_ns);
    uint64_t periods = periods_in(MIN(user_owed_ns(ledger), most_ns), period_ns);
    ledger->owed_ns -= (int64_t)(periods * period_ns);
    return periods;
}

void ledger_forgo(struct ledger *ledger, uint64_t spoiled_ns, uint64_t own_ns)
{
    int64_t ns = MAX((int64_t)spoiled_ns - (int64_t)own_ns, -ledger->forgone_ns);
    ledger->forgone_ns = MIN(ledger->forgone_ns + ns, (int64_t)LONGEST_LAG_NS);
    ledger->owed_ns -= ns;
}

void ledger_write_off(struct ledger *ledger, uint64_t kept_ns)
{
    ledger->owed_ns -= MAX(user_owed_ns(ledger) - (int64_t)kept_ns, 0);
}

void ledger_clear(struct ledger *ledger)
{
    ledger->owed_ns = ledger->kernel_owed_ns = ledger->forgone_ns = 0;
}

bool tick_tally_add(struct tick_tally *tally, struct tick_tally more, uint64_t tick_ns)
{
    uint64_t used_ns = tally->used_ns += more.used_ns;
    uint64_t charged_ns = tally->charged_ns += more.charged_ns;
    if (MAX(used_ns, charged_ns) < TICKS_A_TALLY * tick_ns)
        return false;
    *tally = (struct tick_tally){ 0 };
    return MAX(used_ns, charged_ns) > MIN(used_ns, charged_ns) / 2 * 3;
}
