#include "record/waits/timesheet.h"

#include "base/clock.h"
#include "source/pace.h"

/** A wait this long gets a snapshot whether or not a look falls into it. */
#define LONG_WAIT (10 * NS_PER_MS)
/**
 * A thread with shorter turns on a CPU gives it up by its own calls, as when it wakes another. Its
 * samples don't tell where.
 */
#define SHORTEST_SLICE (200 * NS_PER_US)
#define NO_PLACE ((struct wait_place){ 0 })
/** As a `place_age`: no sample is to replace the place, or any is. */
#define PLACE_IS_FINAL 0
#define PLACE_IS_WANTED UINT64_MAX

#define POOLS_OF(sheet)                                                                            \
    {                                                                                              \
        &(sheet)->seen_waits, &(sheet)->missed_waits, &(sheet)->preemptions, &(sheet)->silences    \
    }

void timesheet_deinit(struct timesheet *sheet)
{
    struct pool *pools[] = POOLS_OF(sheet);
    for (size_t i = 0; i < ARRAY_SIZE(pools); i++)
        vector_deinit(&pools[i]->instants);
    vector_deinit(&sheet->entries);
    vector_deinit(&sheet->glimpses);
}

/** The rest of the state that is under way. */
static struct entry state_until(const struct timesheet *sheet, enum entry_kind kind, uint64_t until,
                                struct wait_place place)
{
    return (struct entry){ kind, .time = sheet->since, until - sheet->since, place };
}

static void add_or_pool(struct timesheet *sheet, const struct timesheet_rules *rules,
                        struct pool *pool, struct entry state)
{
    if (state.time + state.weight - sheet->entered >= rules->grain)
        vector_push(&sheet->entries, state);
    else
        pool_sample(pool, state, rules->grain);
}

// Waits.

void timesheet_add_look(struct timesheet *sheet, const struct look_event *look,
                        struct wait_place place)
{
    struct glimpse glimpse = { .time = look->time, .place = place, *look };
    glimpse.look.site = glimpse.look.owner_site = NULL;
    if (place.call) {
        glimpse.time = glimpse.seen_at = look->site->time;
        glimpse.was_awake = look->site->is_awake;
    }
    size_t position = vector_count_up_to(&sheet->glimpses, time, glimpse.time);
    vector_replace(&sheet->glimpses, position, 0, &glimpse, 1);
}

void timesheet_add_snapshot(struct timesheet *sheet, const struct wait_site *site,
                            struct wait_place place)
{
    timesheet_add_look(sheet, &(struct look_event){ .site = site }, place);
}

static void forget_wait(struct timesheet *sheet)
{
    sheet->wait_place = NO_PLACE;
    sheet->seen_asleep_at = 0;
    sheet->has_snapshot = sheet->has_own_entry = false;
}

void timesheet_doubt_wait(struct timesheet *sheet)
{
    forget_wait(sheet);
    sheet->glimpses.count = 0;
}

static uint64_t look_period(const struct timesheet *sheet, const struct timesheet_rules *rules)
{
    return sheet->look_period ?: MAX(rules->period, rules->grain);
}

/** Looks are at most one and a half periods apart, so one that long needs none to stand for it. */
static bool is_long_wait(const struct timesheet *sheet, const struct timesheet_rules *rules,
                         uint64_t until)
{
    return until - sheet->entered >= MIN(look_period(sheet, rules) * 3 / 2, LONG_WAIT);
}

/** Takes note of the place, if one of the first `count` glimpses has shown this wait. */
static void find_place(struct timesheet *sheet, size_t count)
{
    for (const struct glimpse *glimpse = sheet->glimpses.items; count--; glimpse++) {
        if (glimpse->seen_at < sheet->entered)
            continue;
        sheet->has_snapshot |= !glimpse->look.time;
        if (!glimpse->was_awake)
            sheet->seen_asleep_at = glimpse->seen_at;
        if (!glimpse->was_awake || !sheet->seen_asleep_at)
            sheet->wait_place = glimpse->place;
    }
}

/**
 * An instant for which no look came in time counts all the same, or the waits that can be caught
 * would get the time of those that can't.
 */
static void add_instants_before(struct timesheet *sheet, const struct timesheet_rules *rules,
                                struct entry wait, uint64_t until)
{
    uint64_t period = look_period(sheet, rules), seed = wait.time;
    if (sheet->next_instant < wait.time)
        sheet->next_instant += (wait.time - sheet->next_instant + period - 1) / period * period;
    for (; sheet->next_instant < until;
         sheet->next_instant += pace_jitter(&seed, period, period / 2))
        pool_add_instant(&sheet->missed_waits, wait, sheet->next_instant, period);
}

/** Goes through the first `count` glimpses. `wait` is NULL unless a pooled one is among them. */
static void pass_looks(struct timesheet *sheet, const struct timesheet_rules *rules, size_t count,
                       const struct entry *wait)
{
    for (size_t i = 0; i < count; i++) {
        const struct look_event *look = &sheet->glimpses.items[i].look;
        if (!look->time)
            continue;
        if (wait)
            add_instants_before(sheet, rules, *wait, look->time);
        if (wait && look->time >= wait->time && !look->is_late)
            pool_add_instant(&sheet->missed_waits, *wait, look->time, look->period);
        sheet->next_instant = look->next_deadline;
        sheet->look_period = look->period;
    }
    vector_erase(&sheet->glimpses, 0, count);
}

static bool awaits_snapshot(const struct timesheet *sheet, size_t passed)
{
    for (size_t i = passed; i < sheet->glimpses.count; i++)
        if (!sheet->glimpses.items[i].look.time)
            return true;
    return false;
}

enum occasion {
    AT_A_SWITCH,
    IN_PASSING,  // the state goes on, and its time may be held back
    AT_THE_LAST, // it may not
};

static void advance_wait(struct timesheet *sheet, const struct timesheet_rules *rules,
                         uint64_t until, enum occasion occasion)
{
    size_t count = vector_count_up_to(&sheet->glimpses, time, until);
    find_place(sheet, count);
    sheet->has_own_entry |= sheet->has_snapshot || is_long_wait(sheet, rules, until);
    // Later events will tell whether the snapshot that is ahead is of this wait.
    if (occasion == IN_PASSING && (!sheet->has_own_entry || awaits_snapshot(sheet, count)))
        return;
    sheet->has_own_entry |= occasion == AT_THE_LAST;

    struct entry wait = state_until(sheet, ENTRY_BLOCKED, until, sheet->wait_place);
    if (occasion == AT_A_SWITCH) {
        wait.wait_ns = wait.weight;
        wait.unseen_ns = until - MAX(sheet->seen_asleep_at, sheet->since);
    }
    if (!sheet->has_snapshot)
        sheet->missed_at = until;
    pass_looks(sheet, rules, count, sheet->has_own_entry ? NULL : &wait);
    if (sheet->has_own_entry) {
        add_or_pool(sheet, rules, &sheet->seen_waits, wait);
    } else {
        add_instants_before(sheet, rules, wait, until);
        wait.place = NO_PLACE;
        pool_add(&sheet->missed_waits, wait);
    }
    sheet->since = until;
}

// Time on a CPU, and waiting for one.

/** Only the kernel knows where a thread was preempted. The nearest sample is a fair guess. */
static struct entry preemption_until(const struct timesheet *sheet,
                                     const struct timesheet_rules *rules, uint64_t until)
{
    if (!rules->is_polled && sheet->turn_ns < SHORTEST_SLICE)
        return state_until(sheet, ENTRY_RUNNABLE, until, NO_PLACE);
    struct entry state = state_until(sheet, ENTRY_RUNNABLE, until, sheet->run_place);
    state.place_age = state.place.user_stack ? sheet->ran_ns : PLACE_IS_WANTED;
    return state;
}

/** Offers `place` to the preemptions since the last sample. No later one can be nearer. */
static void offer_place(struct timesheet *sheet, struct entries *entries, struct wait_place place)
{
    for (size_t i = entries->count; i-- && entries->items[i].time >= sheet->sampled_at;) {
        struct entry *entry = &entries->items[i];
        if (place.user_stack && entry->place_age > sheet->ran_ns / 2)
            entry->place = place;
        entry->place_age = PLACE_IS_FINAL;
    }
}

static void set_run_place(struct timesheet *sheet, struct wait_place place, uint64_t time)
{
    place.kind = place.user_stack ? MAX(place.kind, STACK_KIND_GUESSED) : place.kind;
    offer_place(sheet, &sheet->entries, place);
    offer_place(sheet, &sheet->preemptions.instants, place);
    sheet->run_place = place;
    sheet->sampled_at = time;
}

/** It has run for `ns` before `until`. */
static void run(struct timesheet *sheet, const struct timesheet_rules *rules, uint64_t until,
                uint64_t ns)
{
    sheet->unsampled_ns += (int64_t)ns;
    sheet->ran_ns += ns;
    sheet->quiet_ns += ns;
    struct entry silence = { ENTRY_SILENT, .time = until - MIN(ns, until), ns };
    sheet->silences.latest = silence;
    while (sheet->quiet_ns > rules->period + rules->period / 8) {
        sheet->quiet_ns -= rules->period;
        pool_add_instant(&sheet->silences, silence, until - MIN(sheet->quiet_ns, ns),
                         rules->period);
    }
}

static void advance(struct timesheet *sheet, const struct timesheet_rules *rules, uint64_t until,
                    enum occasion occasion)
{
    if (until <= sheet->since)
        return;
    if (sheet->state == THREAD_BLOCKED) {
        advance_wait(sheet, rules, until, occasion);
        return;
    }
    uint64_t duration = until - sheet->since;
    if (rules->is_polled) {
        sheet->awake_ns += (int64_t)duration;
        pool_sample(&sheet->preemptions, preemption_until(sheet, rules, until),
                    MAX(rules->period / 4, rules->grain));
    } else if (sheet->state == THREAD_RUNNING) {
        run(sheet, rules, until, duration);
    } else {
        sheet->runnable_ns += duration;
        add_or_pool(sheet, rules, &sheet->preemptions, preemption_until(sheet, rules, until));
    }
    sheet->since = until;
}

void timesheet_begin(struct timesheet *sheet, enum thread_state state, uint64_t time)
{
    sheet->state = state;
    sheet->since = sheet->entered = time;
    sheet->unsampled_ns = sheet->awake_ns = 0;
    sheet->run_place = NO_PLACE;
    forget_wait(sheet);
}

void timesheet_enter(struct timesheet *sheet, const struct timesheet_rules *rules,
                     enum thread_state state, uint64_t time)
{
    time = MAX(time, sheet->since);
    advance(sheet, rules, time, AT_A_SWITCH);
    if (sheet->state == THREAD_RUNNING)
        sheet->turn_ns =
            (7 * (sheet->turn_ns ?: time - sheet->entered) + time - sheet->entered) / 8;
    if (state == THREAD_BLOCKED)
        set_run_place(sheet, NO_PLACE, time);
    // A poll can't tell the wait for a CPU that follows a wake-up from a preemption.
    if (sheet->state == THREAD_BLOCKED && rules->is_polled)
        set_run_place(sheet, sheet->wait_place, time);
    if (sheet->state == THREAD_BLOCKED)
        sheet->last_wait_place = sheet->wait_place;
    sheet->state = state;
    sheet->entered = time;
    forget_wait(sheet);
}

/** How much CPU time the next sample may stand for, if it reaches that far. */
static uint64_t open_to_sample(const struct timesheet *sheet, const struct timesheet_rules *rules)
{
    // Under ptrace, what one sample leaves goes to a later one.
    return rules->is_polled ? (uint64_t)MAX(sheet->unsampled_ns, 0) : sheet->ran_ns;
}

void timesheet_add_sample(struct timesheet *sheet, const struct timesheet_rules *rules,
                          uint64_t time, uint64_t weight, struct wait_place place)
{
    advance(sheet, rules, time, IN_PASSING);
    set_run_place(sheet, place, time);
    // A heavy sample stands for those that were due just before it.
    struct entries *silences = &sheet->silences.instants;
    uint64_t covered =
        (MIN(weight, open_to_sample(sheet, rules)) + rules->period / 2) / rules->period;
    silences->count -= MIN(silences->count, covered - (covered > 0));
    sheet->unsampled_ns -= (int64_t)weight;
    sheet->sampled_ns += weight;
    sheet->sample_weight = weight;
    sheet->ran_ns = sheet->quiet_ns = 0;
}

void timesheet_add_cpu_time(struct timesheet *sheet, const struct timesheet_rules *rules,
                            uint64_t time, uint64_t ns)
{
    // Once it runs, it is no longer where it was woken.
    if (sheet->state != THREAD_BLOCKED && sheet->run_place.call) {
        advance(sheet, rules, time - MIN(ns, time), IN_PASSING);
        sheet->run_place = NO_PLACE;
    }
    sheet->awake_ns -= (int64_t)ns;
    run(sheet, rules, time, ns);
}

// Settling.

static void settle_unsampled(struct timesheet *sheet, const struct timesheet_rules *rules,
                             bool is_final)
{
    // The sample that is yet to come will stand for the time since the last, as far as it reaches.
    struct pool *pool = &sheet->silences;
    uint64_t owed = (uint64_t)MAX(sheet->unsampled_ns, 0);
    uint64_t reach = MAX(rules->reach, sheet->sample_weight) - rules->period;
    uint64_t periods = is_final ? 0 : MIN(open_to_sample(sheet, rules), reach) / rules->period;
    size_t held = MIN(periods, pool->instants.count);
    uint64_t rest =
        MIN(owed, sheet->quiet_ns + (rules->is_polled ? periods : held) * rules->period);
    size_t due = pool->instants.count -= held;
    pool->ns = due ? owed - rest : 0;
    owed -= pool->ns;
    sheet->unsampled_ns -= (int64_t)pool->ns;
    pool_settle(pool, false, &sheet->entries);
    pool->instants.count = due + held;
    vector_erase(&pool->instants, 0, due);

    // With no sample due, little can be left: the periods that it has begun on other CPUs.
    uint64_t left = is_final ? owed : owed - MIN(owed, rest + 2 * rules->period);
    if (left)
        vector_push(&sheet->entries, { ENTRY_UNSAMPLED, true, .time = pool->latest.time, left });
    sheet->unsampled_ns -= (int64_t)left;
}

/** Shortens all waits alike, by at most `amount` in all. Returns by how much. */
static uint64_t shorten_waits(struct entries *entries, uint64_t amount)
{
    uint64_t blocked = entries_weight(entries, ENTRY_BLOCKED);
    uint64_t total = 0;
    vector_for_each (entry, entries) {
        if (entry->kind != ENTRY_BLOCKED)
            continue;
        uint64_t taken = portion(MIN(amount, blocked), entry->weight, blocked);
        entry->weight -= taken;
        total += taken;
    }
    return total;
}

/** Awake and not running, a thread was runnable. If it ran for longer, that was between polls. */
static void settle_awake(struct timesheet *sheet, const struct timesheet_rules *rules,
                         bool is_final)
{
    // CPU time is told late, and samples round it. A period is held back to make up for both.
    int64_t held = is_final ? 0 : (int64_t)rules->period;
    if (is_final && sheet->unsampled_ns < 0) {
        sheet->awake_ns += sheet->unsampled_ns;
        sheet->unsampled_ns = 0;
    }
    if (sheet->awake_ns < 0)
        sheet->awake_ns += (int64_t)shorten_waits(&sheet->entries, (uint64_t)-sheet->awake_ns);
    struct pool *pool = &sheet->preemptions;
    pool->ns = (uint64_t)MAX(sheet->awake_ns - held, 0);
    sheet->awake_ns -= (int64_t)pool->ns;
    pool_settle(pool, is_final, &sheet->entries);
    sheet->awake_ns += (int64_t)pool->ns;
}

void timesheet_settle(struct timesheet *sheet, const struct timesheet_rules *rules, uint64_t time,
                      bool is_final)
{
    advance(sheet, rules, time, is_final ? AT_THE_LAST : IN_PASSING);
    if (sheet->state != THREAD_BLOCKED)
        pass_looks(sheet, rules, vector_count_up_to(&sheet->glimpses, time, time), NULL);
    pool_settle(&sheet->seen_waits, is_final, &sheet->entries);
    pool_settle(&sheet->missed_waits, is_final, &sheet->entries);
    if (rules->is_polled)
        settle_awake(sheet, rules, is_final);
    else
        pool_settle(&sheet->preemptions, is_final, &sheet->entries);
    settle_unsampled(sheet, rules, is_final);
}

void timesheet_each_place(struct timesheet *sheet, void (*visit)(struct wait_place *, void *),
                          void *context)
{
    struct pool *pools[] = POOLS_OF(sheet);
    for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
        visit(&pools[i]->latest.place, context);
        vector_for_each (instant, &pools[i]->instants)
            visit(&instant->place, context);
    }
    vector_for_each (entry, &sheet->entries)
        visit(&entry->place, context);
    vector_for_each (glimpse, &sheet->glimpses)
        visit(&glimpse->place, context);
    visit(&sheet->wait_place, context);
    visit(&sheet->last_wait_place, context);
    visit(&sheet->run_place, context);
}
