#include "profile/memory/retention.h"

#include <malloc.h>

#include "profile/heap.h"
#include "profile/memory/compaction.h"
#include "profile/memory/thinning.h"

/** Less growth than this is never worth a compaction. */
#define LEAST_GROWTH (256 * KIB)
/** This much makes one urgent, unless more than that was still in use after the last. */
#define URGENT_GROWTH (16 * MIB)
/** What a string takes beside its bytes: a slot in the index, and malloc's share. */
#define STRING_OVERHEAD 32
/** However tight the limit on memory, this much time is kept. */
#define SHORTEST_WINDOW (100 * NS_PER_MS)
/** A thread's markers may come this long after its end. */
#define LATEST_MARKER (2 * NS_PER_SECOND)
/** The age up to which a sample counts as one of the newest. */
#define PRESENT (2 * NS_PER_SECOND)

static size_t rows_bytes(const struct profile *profile, bool of_logs)
{
    size_t bytes = 0;
    for_each_table (table)
        if ((table_layout(table)->life == LIFE_IN_LOG) == of_logs)
            bytes += profile_rows(profile, table)->count * table_layout(table)->row_size;
    return bytes;
}

static size_t table_bytes(struct retention *retention)
{
    const struct profile *profile = retention->window.profile;
    struct table_meter *meter = &retention->meter;
    while (meter->counted_strings < profile->strings.count)
        meter->string_bytes +=
            strlen(profile->strings.items[meter->counted_strings++]) + STRING_OVERHEAD;
    size_t bytes = meter->string_bytes + rows_bytes(profile, false);
    vector_for_each (holder, &retention->holders)
        bytes += holder->ops->weigh ? holder->ops->weigh(holder->self) : 0;
    return bytes;
}

static void reset_meter(struct retention *retention)
{
    retention->meter = (struct table_meter){ 0 };
    retention->meter.kept_bytes = table_bytes(retention);
}

size_t retention_bytes(struct retention *retention)
{
    return table_bytes(retention) + rows_bytes(retention->window.profile, true);
}

void retention_init(struct retention *retention, struct profile *profile,
                    struct retention_policy policy)
{
    *retention = (struct retention){ policy, .window.profile = profile, .awaited_end = UINT64_MAX };
    reset_meter(retention);
}

void retention_deinit(struct retention *retention)
{
    window_deinit(&retention->window);
    vector_deinit(&retention->holders);
}

void retention_add_holder(struct retention *retention, const struct id_holder_ops *ops, void *self)
{
    vector_push(&retention->holders, { ops, self });
}

uint64_t retention_start(const struct retention *retention, uint64_t end)
{
    return retention->policy.ns ? end - MIN(end, retention->policy.ns) : 0;
}

static uint64_t now(const struct retention *retention)
{
    return retention->window.profile->facts.wall_ns;
}

/** Notes whether the profile is too large. Returns the time before which that drops all, or 0. */
static uint64_t shed(struct retention *retention, uint64_t end)
{
    uint64_t limit = retention->policy.bytes;
    if (!limit || now(retention) < retention->next_shedding || retention_bytes(retention) <= limit)
        return 0;
    retention->next_shedding = now(retention) + SHORTEST_WINDOW;
    // While a compaction is put off, the tables can't shrink, however many samples go.
    size_t bytes = retention->is_over_limit ? rows_bytes(retention->window.profile, true)
                                            : retention_bytes(retention);
    retention->is_over_limit = true;
    if (bytes <= limit || retention->policy.loses_nothing)
        return 0;
    uint64_t length = end - MIN(end, retention->window.start.time);
    double share = 0.75 * (double)limit / (double)bytes;
    length = MAX((uint64_t)((double)length * share), SHORTEST_WINDOW);
    return retention->shed_until = end - MIN(end, length);
}

/** Where the window has to start from now on. */
static uint64_t find_start(struct retention *retention)
{
    uint64_t end = MIN(retention->awaited_end, now(retention));
    uint64_t start = retention->window.start.time, by_age = retention_start(retention, end);
    // Dropping goes through all samples, so it waits for a fair part of them to be too old.
    if (by_age > start + retention->policy.ns / 16)
        start = by_age;
    uint64_t by_size = shed(retention, end);
    return MAX(start, by_size);
}

/** A wait takes the room of two samples, and waits get half as much as those. */
#define SAMPLES_A_WAIT 4

static bool exceeds(size_t count, size_t limit)
{
    return limit && count > limit;
}

/** Those that are live can't go, however many they are. */
static bool has_too_many_blocks(const struct retention *retention)
{
    size_t count = retention->window.profile->blocks.count;
    return exceeds(count, retention->policy.samples) && count > 2 * retention->kept_blocks;
}

static bool has_too_many(const struct profile *profile, const struct retention_policy *policy)
{
    return exceeds(profile->samples.count, policy->samples) ||
           exceeds(profile->waits.count, policy->samples / SAMPLES_A_WAIT) ||
           exceeds(profile->residents.count, policy->markers) ||
           exceeds(profile->markers.count, policy->markers) ||
           exceeds(profile->renames.count, policy->markers);
}

static void trim_logs(struct retention *retention, uint64_t start)
{
    struct profile *profile = retention->window.profile;
    const struct retention_policy *policy = &retention->policy;
    window_forget(&retention->window, start);
    // The newest quarter of the limit stays as it is, and the others get a second quarter.
    if (exceeds(profile->samples.count, policy->samples))
        thin_samples(&profile->samples, profile->samples.count - policy->samples / 4,
                     policy->samples / 4);
    size_t most_waits = policy->samples / SAMPLES_A_WAIT;
    if (exceeds(profile->waits.count, most_waits))
        thin_waits(&profile->waits, profile->waits.count - most_waits / 4, most_waits / 4);
    if (has_too_many_blocks(retention)) {
        heap_thin(profile, profile->blocks.count - policy->samples / 4, policy->samples / 4);
        retention->kept_blocks = profile->blocks.count;
    }
    if (exceeds(profile->residents.count, policy->markers))
        vector_erase(&profile->residents, 0, profile->residents.count - policy->markers / 2);
    if (exceeds(profile->markers.count, policy->markers))
        vector_erase(&profile->markers, 0, profile->markers.count - policy->markers / 2);
    if (exceeds(profile->renames.count, policy->markers))
        vector_erase(&profile->renames, 0, profile->renames.count - policy->markers / 2);
}

/** The newest samples get half of the rows, so that a view of the present has enough of them. */
static void thin_for_stacks(struct retention *retention)
{
    struct profile *profile = retention->window.profile;
    struct samples *all = &profile->samples;
    size_t older = all->count, half = retention->policy.stacks / 2;
    while (older && all->items[older - 1].time + PRESENT > now(retention))
        older--;
    struct samples newest = { all->items + older, .count = all->count - older };
    all->count = older + thin_to_stacks(&newest, newest.count, &profile->stacks, half);
    thin_to_stacks(all, older, &profile->stacks, half);
}

static bool holders_allow_compaction(const struct retention *retention, bool is_urgent)
{
    for (size_t i = retention->holders.count; i--;) {
        struct id_holder holder = retention->holders.items[i];
        if (holder.ops->allows_compaction && !holder.ops->allows_compaction(holder.self, is_urgent))
            return false;
    }
    return true;
}

static bool is_time_to_compact(struct retention *retention, uint64_t start)
{
    if (retention->policy.bytes && !start && !retention->is_over_limit)
        return false; // nothing has left the window, so all is in use
    size_t bytes = table_bytes(retention), kept = retention->meter.kept_bytes;
    bool is_urgent = bytes >= kept + MAX(kept, URGENT_GROWTH);
    bool is_ripe = bytes >= kept + MAX(kept / 4, LEAST_GROWTH) &&
                   now(retention) - retention->compacted_at >= retention->policy.generation_ns;
    return (is_urgent || is_ripe || retention->is_over_limit) &&
           holders_allow_compaction(retention, is_urgent);
}

static void compact(struct retention *retention)
{
    uint64_t time = now(retention);
    struct compaction compaction = {
        .threads_since = retention->policy.bytes ? retention->window.start.time
                                                 : time - MIN(time, LATEST_MARKER),
        .keeps_frames = retention->policy.keeps_frames,
    };
    profile_compact(retention->window.profile, compaction, &retention->holders);
    malloc_trim(0);
    reset_meter(retention);
    retention->compacted_at = time;
    retention->is_over_limit = false;
}

void retention_step(struct retention *retention)
{
    uint64_t start = find_start(retention);
    bool compacts = is_time_to_compact(retention, start);
    if (!compacts && start == retention->window.start.time && !has_too_many_blocks(retention) &&
        !has_too_many(retention->window.profile, &retention->policy))
        return;
    vector_for_each (holder, &retention->holders)
        if (holder->ops->settle)
            holder->ops->settle(holder->self);
    trim_logs(retention, start);
    if (compacts && exceeds(retention->window.profile->stacks.count, retention->policy.stacks))
        thin_for_stacks(retention);
    if (compacts)
        compact(retention);
    else
        id_holders_follow(&retention->holders, NULL);
}
