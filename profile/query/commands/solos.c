#include "profile/query/commands/solos.h"

#include "base/alloc.h"
#include "profile/query/tables/histogram.h"
#include "profile/runs.h"

/** Other processes may use this share of a CPU meanwhile, as make does to pass output on. */
#define MOST_BESIDE 0.1

struct turn {
    uint64_t time;
    uint32_t process;
    bool is_birth;
};

struct stretch_alone {
    uint64_t from;
    uint64_t to;
    uint32_t process;
    /** The CPU time of the others. */
    uint64_t beside;
};

struct stretches_alone {
    VECTOR_FIELDS(struct stretch_alone);
};

/** The live processes that have no live child. */
struct leaves {
    size_t count;
    /** Of their numbers, which is the number itself while there is only one. */
    uint32_t exclusive_or;
    /** By process: 1 while it lives, plus 2 for each live child. */
    uint32_t *states;
};

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return COMPARE(a->time, b->time) ?: COMPARE(a->process, b->process);
}

static void change_state(struct leaves *leaves, uint32_t process, int change)
{
    uint32_t *state = &leaves->states[process];
    bool was_leaf = *state == 1;
    *state += (uint32_t)change;
    if (was_leaf != (*state == 1)) {
        leaves->count = was_leaf ? leaves->count - 1 : leaves->count + 1;
        leaves->exclusive_or ^= process;
    }
}

static void find_only_leaves(const struct commands *commands, struct stretches_alone *ret)
{
    SCOPED(vector_guard) VECTOR(struct turn) turns = { 0 };
    for (uint32_t id = 0; id < commands->processes.count; id++) {
        vector_push(&turns, { commands->processes.items[id].time.from, id, true });
        vector_push(&turns, { commands->processes.items[id].time.to, id, false });
    }
    vector_sort(&turns, compare_turns);

    SCOPED(free_guard) uint32_t *states = xcalloc(commands->processes.count, sizeof *states);
    struct leaves leaves = { .states = states };
    for (size_t i = 0; i + 1 < turns.count; i++) {
        struct turn turn = turns.items[i];
        uint32_t parent = commands->processes.items[turn.process].parent;
        change_state(&leaves, turn.process, turn.is_birth ? 1 : -1);
        if (parent)
            change_state(&leaves, parent - 1, turn.is_birth ? 2 : -2);
        uint64_t end = turns.items[i + 1].time;
        if (leaves.count != 1 || end == turn.time)
            continue;
        if (ret->count && vector_last(ret).process == leaves.exclusive_or &&
            vector_last(ret).to == turn.time)
            vector_last(ret).to = end;
        else
            vector_push(ret, { turn.time, end, .process = leaves.exclusive_or });
    }
}

static void weigh_others(const struct commands *commands, const struct profile *profile,
                         struct stretches_alone *stretches)
{
    vector_for_each (sample, &profile->samples) {
        size_t count = vector_count_up_to(stretches, from, sample->time);
        struct stretch_alone *stretch = count ? &stretches->items[count - 1] : NULL;
        if (stretch && sample->measure == MAIN_MEASURE && sample->time < stretch->to &&
            commands->process_of_thread.items[sample->thread] != stretch->process)
            stretch->beside += sample->weight;
    }
}

static void add_solos(const struct commands *commands, const struct stretch_alone *stretch,
                      struct solos *ret)
{
    struct time_range within = commands->time;
    const struct invocation *all = commands->invocations.items;
    const struct invocation *each = &all[commands->processes.items[stretch->process].first];
    for (; each; each = each->next ? &all[each->next] : NULL) {
        struct time_range time = { MAX(MAX(stretch->from, each->time.from), within.from),
                                   MIN(MIN(stretch->to, each->time.to), within.to) };
        if (each->is_kept && time.from < time.to)
            vector_push(ret, { time, each });
    }
}

void find_solos(const struct commands *commands, const struct query *query, struct solos *ret)
{
    const struct profile *profile = query->profile;
    if (commands->processes.count <= profile_run_count(profile) || !profile_has_times(profile) ||
        profile->facts.whole_machine)
        return;
    SCOPED(vector_guard) struct stretches_alone stretches = { 0 };
    find_only_leaves(commands, &stretches);
    struct measure measure = measure_of(profile, MAIN_MEASURE);
    if (measure.is_cpu_time)
        weigh_others(commands, profile, &stretches);
    vector_for_each (stretch, &stretches)
        if ((double)stretch->beside <=
            MOST_BESIDE * (double)(stretch->to - stretch->from) + (double)measure.period_ns)
            add_solos(commands, stretch, ret);
}

void chart_commands(const struct commands *commands, const struct solos *solos,
                    struct histogram *histogram, size_t first_row)
{
    vector_for_each (solo, solos)
        histogram_add_span(histogram, first_row, solo->time.from, solo->time.to - solo->time.from);
    SCOPED(vector_guard) struct u32_vector row_of_name = { 0 };
    vector_extend_to(&row_of_name, NO_NAME + 1);
    for (size_t i = 0; i < commands->programs.count; i++) {
        vector_extend_to(&row_of_name, (size_t)commands->programs.items[i].name + 1);
        row_of_name.items[commands->programs.items[i].name] = (uint32_t)(first_row + 1 + i);
    }
    vector_for_each (each, &commands->invocations)
        if (each->is_kept)
            histogram_add_span(histogram, row_of_name.items[each->program], each->time.from,
                               each->time.to - each->time.from);
}
