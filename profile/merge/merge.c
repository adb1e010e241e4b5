#include "profile/merge/merge.h"

#include "profile/counters.h"
#include "profile/file/bounds.h"
#include "profile/merge/graft.h"
#include "profile/runs.h"

struct input {
    const char *path;
    struct profile *profile;
    size_t position;
};

struct inputs {
    VECTOR_FIELDS(struct input);
};

/** The files so far of one recording. */
struct series {
    string_id host;
    /** Of its last file. */
    uint64_t start;
    uint64_t end;
    uint32_t run;
    struct map threads;
};

struct merger {
    struct stock stock;
    /** Those that a later file may yet go on with. */
    VECTOR(struct series) series;
    /** Else the files follow each other as they were named. */
    bool has_clock;
    bool has_one_command;
};

static void inputs_deinit(struct inputs *inputs)
{
    vector_for_each (input, inputs)
        profile_destroy(input->profile);
    vector_deinit(inputs);
}

static void merger_deinit(struct merger *merger)
{
    profile_destroy(merger->stock.profile);
    stock_deinit(&merger->stock);
    vector_for_each (series, &merger->series)
        map_deinit(&series->threads);
    vector_deinit(&merger->series);
}

static int compare_inputs(const void *left, const void *right)
{
    const struct input *a = left, *b = right;
    const struct profile_facts *of_a = &a->profile->facts, *of_b = &b->profile->facts;
    return COMPARE(of_a->start_unix_ns, of_b->start_unix_ns)
               ?: COMPARE(of_b->wall_ns, of_a->wall_ns) ?: COMPARE(a->position, b->position);
}

static bool same_text(const struct profile *a, string_id of_a, const struct profile *b,
                      string_id of_b)
{
    return strcmp(profile_string(a, of_a), profile_string(b, of_b)) == 0;
}

static bool same_command(const struct profile *a, const struct profile *b)
{
    for (size_t i = 0; i < a->command.count && i < b->command.count; i++)
        if (!same_text(a, a->command.items[i].text, b, b->command.items[i].text))
            return false;
    return a->command.count == b->command.count;
}

static const char *what_it_has(const struct profile *profile)
{
    const struct profile_measure *measure = profile_main_measure(profile);
    return measure->kind == MEASURE_COUNTS ? "imported counts"
                                           : profile_string(profile, measure->name);
}

static struct error *check_alike(const struct input *first, const struct input *other)
{
    const struct profile *a = first->profile, *b = other->profile;
    if (profile_main_measure(a)->kind == profile_main_measure(b)->kind &&
        same_text(a, profile_main_measure(a)->unit, b, profile_main_measure(b)->unit))
        return NULL;
    return error_advise(error_create("%s has %s, but %s has %s", first->path, what_it_has(a),
                                     other->path, what_it_has(b)),
                        "Only profiles of one kind and event can be added up.");
}

static void note(struct profile *profile, const char *cause, const char *advice)
{
    profile_note(profile, NOTE_RECORDING, 0, cause, advice);
}

/** The first file describes the whole, until another says otherwise. */
static void describe(struct profile *profile, const struct inputs *inputs)
{
    const struct profile *first = inputs->items->profile;
    struct profile_facts *facts = &profile->facts;
    *facts = first->facts;
#define INTERN(field, table)                                                                       \
    facts->field = profile_intern_string(profile, profile_string(first, facts->field));
    PROFILE_FACT_REFERENCES(INTERN)
#undef INTERN
    facts->wall_ns = facts->cpu_ns = facts->has_repeats = 0;
    memset(facts->lost_samples, 0, sizeof facts->lost_samples);
    for_each_counter (counter)
        *counter_in(facts, counter) = 0;
    vector_for_each (word, &first->command)
        profile_add_argument(profile, profile_string(first, word->text), word->names_file);

    const struct profile_measure *like = profile_main_measure(first);
    struct profile_measure *measure = profile_set_measure(
        profile, like->kind, profile_string(first, like->name), profile_string(first, like->unit));
    // A timer's period is a little off its rate, by chance, and so differs in each recording.
    bool is_timed = like->hz && strcmp(profile_string(first, like->unit), TIME_UNIT) == 0;
    vector_for_each (input, inputs) {
        const struct profile_measure *other = profile_main_measure(input->profile);
        measure->hz = MAX(measure->hz, other->hz);
        measure->period = MAX(measure->period, other->period);
        if (like->kind == MEASURE_INSTANTS &&
            (other->hz != like->hz || (!is_timed && other->period != like->period)))
            note(profile, "the files were sampled at different rates",
                 "Shares are right, since each sample has its own weight.");
        if (profile_has_wall_time(input->profile) != profile_has_wall_time(first))
            note(profile, "only some of the files have wall time",
                 "--wall shows just the CPU time of the others.");
    }
}

/** Returns false if there is no room for it. */
static bool find_measure(struct profile *profile, const struct profile *from, measure_id id,
                         measure_id *ret)
{
    const struct profile_measure *wanted = &from->measures.items[id];
    for (*ret = MAIN_MEASURE + 1; *ret < profile->measures.count; ++*ret) {
        const struct profile_measure *known = &profile->measures.items[*ret];
        if (known->kind == wanted->kind && same_text(profile, known->name, from, wanted->name))
            return true;
    }
    if (*ret == PROFILE_MAX_MEASURES)
        return false;
    struct profile_measure *added =
        profile_add_measure(profile, wanted->kind, profile_string(from, wanted->name),
                            profile_string(from, wanted->unit));
    added->hz = wanted->hz;
    added->period = wanted->period;
    return true;
}

static void add_up(uint64_t *sum, uint64_t amount, double share)
{
    *sum = MIN(*sum + MIN(share < 1 ? (uint64_t)((double)amount * share) : amount, INT64_MAX),
               INT64_MAX);
}

/** The others tell how large something was at most. */
static bool adds_up(const struct profile_counter *counter)
{
    return counter->format != format_size &&
           counter->offset != offsetof(struct profile_facts, probe_ns) &&
           counter->offset != offsetof(struct profile_facts, plan.unwatched_cpus);
}

static void add_facts(struct profile *profile, const struct graft *graft, double new_share)
{
    struct profile_facts *facts = &profile->facts;
    const struct profile_facts *added = &graft->from->facts;
    add_up(&facts->cpu_ns, added->cpu_ns, new_share);
    for (measure_id id = 0; id < graft->from->measures.count; id++)
        add_up(&facts->lost_samples[graft->measures[id]], added->lost_samples[id], new_share);
    for_each_counter (counter) {
        uint64_t *value = counter_in(facts, counter);
        if (!adds_up(counter))
            *value = MAX(*value, counter_value(added, counter));
        else if (value != facts->lost_samples)
            add_up(value, counter_value(added, counter), new_share);
    }
    add_up(&facts->paused_ns, graft->offset - MIN(graft->offset, facts->wall_ns), 1);
    facts->wall_ns = MAX(facts->wall_ns, graft->offset + added->wall_ns);
    facts->finished = facts->finished && added->finished;
    facts->kernel_sampled = facts->kernel_sampled && added->kernel_sampled;
    facts->whole_machine = facts->whole_machine || added->whole_machine;
    if (facts->stack_content != added->stack_content)
        facts->stack_content = STACKS_NATIVE;
    if (!same_text(profile, facts->host, graft->from, added->host))
        facts->host = 0;
}

static bool goes_on_with(struct series *series, struct graft graft, const struct profile *profile)
{
    const struct profile *from = graft.from;
    bool is_named_twice =
        graft.offset == series->start && graft.offset + from->facts.wall_ns == series->end;
    if (is_named_twice || from->runs.count || profile_is_trace(from) ||
        !same_text(profile, series->host, from, from->facts.host))
        return false;
    graft.threads = &series->threads;
    vector_for_each (thread, &from->threads)
        if (graft_find_thread(&graft, profile, thread) != NO_THREAD)
            return true;
    // The last period may begin after the last thread has ended.
    return !from->threads.count && graft.offset == series->end;
}

/** Begins one, with its runs, unless the file goes on with an earlier one. */
static struct series *find_series(struct merger *merger, const struct graft *graft)
{
    struct profile *profile = merger->stock.profile;
    const struct profile *from = graft->from;
    for (size_t i = merger->series.count; i--;) {
        struct series *series = &merger->series.items[i];
        if (!merger->has_clock || series->end < graft->offset) {
            map_deinit(&series->threads);
            vector_erase(&merger->series, i, 1);
        } else if (goes_on_with(series, *graft, profile)) {
            return series;
        }
    }
    string_id host = profile_intern_string(profile, profile_string(from, from->facts.host));
    vector_push(&merger->series,
                { host, graft->offset, graft->offset, .run = (uint32_t)profile->runs.count });
    if (!from->runs.count)
        vector_push(&profile->runs, { .start = graft->offset });
    vector_for_each (run, &from->runs)
        vector_push(&profile->runs, { graft->offset + run->start, run->wall_ns, run->cpu_ns });
    return &vector_last(&merger->series);
}

static struct error *add_input(struct merger *merger, const struct input *input)
{
    struct profile *profile = merger->stock.profile;
    const struct profile *from = input->profile;
    struct graft graft = {
        .from = from,
        .offset = merger->has_clock ? from->facts.start_unix_ns - profile->facts.start_unix_ns
                                    : MIN(profile->facts.wall_ns, INT64_MAX),
        .scale = profile_has_times(from)
                     ? 1
                     : profile_main_measure(profile)->period / profile_main_measure(from)->period,
    };
    for (measure_id id = MAIN_MEASURE + 1; id < from->measures.count; id++)
        if (!find_measure(profile, from, id, &graft.measures[id]))
            return error_create("the files have more than %d measures", PROFILE_MAX_MEASURES);
    if (profile->threads.count + from->threads.count > PROFILE_MAX_THREADS)
        return error_create("the files have more than %u threads", PROFILE_MAX_THREADS);

    struct series *series = find_series(merger, &graft);
    graft.known_until = series->end - graft.offset;
    graft.first_run = series->run;
    graft.threads = &series->threads;
    double new_share = graft_onto(&graft, &merger->stock);
    add_facts(profile, &graft, new_share);
    merger->has_one_command &= same_command(profile, from);

    series->start = graft.offset;
    series->end = MAX(series->end, graft.offset + from->facts.wall_ns);
    if (from->runs.count) {
        map_deinit(&series->threads); // no file can go on with several runs
    } else {
        struct profile_run *run = &profile->runs.items[series->run];
        run->wall_ns = series->end - run->start;
        add_up(&run->cpu_ns, from->facts.cpu_ns, new_share);
    }
    return NULL;
}

/** Recordings of different commands are parts of one whole, which a comparison must not average. */
static void settle_runs(struct profile *profile, bool has_one_command)
{
    if (!has_one_command && profile_has_times(profile))
        note(profile, "the files are of different commands, of which the heading has the first",
             "'sps report --processes' lists all.");
    if (has_one_command && profile_has_times(profile) && profile->runs.count > 1)
        return;
    profile->runs.count = 0;
    vector_for_each (process, &profile->processes)
        process->run = 0;
}

static struct error *merge(struct inputs *inputs, struct profile **ret)
{
    SCOPED(merger_deinit)
    struct merger merger = { .stock.profile = profile_create(),
                             .has_clock = true,
                             .has_one_command = true };
    struct profile *profile = merger.stock.profile;
    vector_for_each (input, inputs)
        merger.has_clock &=
            input->profile->facts.start_unix_ns && profile_has_times(input->profile);
    if (merger.has_clock)
        vector_sort(inputs, compare_inputs);
    describe(profile, inputs);
    if (!merger.has_clock)
        profile->facts.start_unix_ns = 0;

    vector_for_each (input, inputs) {
        struct error *error = add_input(&merger, input);
        if (error)
            return error;
        profile_destroy(TAKE(input->profile));
    }
    if (!profile_is_within_bounds(profile))
        return error_create("the times or weights of the files add up to more than 2^63");
    settle_runs(profile, merger.has_one_command);
    profile_fill_unnamed_frames(profile);
    profile_find_lifetimes(profile);
    *ret = TAKE(merger.stock.profile);
    return NULL;
}

struct error *profile_load_all(const struct text_vector *paths, struct profile **ret)
{
    if (paths->count <= 1)
        return profile_load(*paths->items, ret, NULL);
    SCOPED(inputs_deinit) struct inputs inputs = { 0 };
    for (size_t i = 0; i < paths->count; i++) {
        vector_push(&inputs, { paths->items[i], .position = i });
        struct input *input = &vector_last(&inputs);
        struct error *error =
            profile_load(input->path, &input->profile, NULL) ?: check_alike(inputs.items, input);
        if (error)
            return error;
    }
    return merge(&inputs, ret);
}
