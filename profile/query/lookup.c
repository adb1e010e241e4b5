#include "profile/query/lookup.h"

#include <ctype.h>

#include "base/text.h"
#include "profile/query/names/short_name.h"
#include "profile/query/quality.h"

enum {
    SUGGESTIONS = 5,
    LONGEST_COMPARED = 64,
    /** What a program needs to start and to end. */
    FEW_PERIODS = 5,
};

/** From the best to none. */
enum likeness {
    SAME,
    SAME_IN_FULL,
    SAME_WHEN_SHORT,
    SAME_END,
    SAME_BUT_CASE,
    DIFFERENT
};

struct candidate {
    const char *text;
    size_t distance;
};

static bool has_end(const char *name, const char *end, int (*compare)(const char *, const char *))
{
    size_t length = strlen(name), wanted = strlen(end);
    return length >= wanted && compare(name + length - wanted, end) == 0 &&
           (length == wanted || strchr(":.", name[length - wanted - 1]));
}

static enum likeness likeness(const struct names *names, name_id name, const char *typed,
                              const char *typed_short)
{
    const char *text = name_text(names, name);
    if (strcmp(text, typed) == 0)
        return SAME;
    if (strcmp(name_in_full(names, name), typed) == 0)
        return SAME_IN_FULL;
    text = name_plain_text(names, name);
    const char *file = name_kind(names, name) == FRAME_KIND_INTERPRETED ? strstr(text, " (") : NULL;
    SCOPED(free_guard)
    char *shortened = file                ? xstrndup(text, (size_t)(file - text))
                      : names->style.full ? short_name(text)
                                          : NULL;
    text = shortened ? shortened : text;
    typed_short = file ? typed : typed_short; // "<locals>" is no template
    if (strcmp(text, typed_short) == 0)
        return SAME_WHEN_SHORT;
    if (has_end(text, typed_short, strcmp))
        return SAME_END;
    return has_end(text, typed_short, strcasecmp) ? SAME_BUT_CASE : DIFFERENT;
}

/** The fewest edits that make `typed` a part of `name`, in either letter case. */
static size_t edits_to_part(const char *typed, const char *name)
{
    size_t length = strnlen(typed, LONGEST_COMPARED), best = length;
    size_t edits[LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= length; i++)
        edits[i] = i;
    for (; *name; name++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= length; i++) {
            bool differ = tolower((unsigned char)typed[i - 1]) != tolower((unsigned char)*name);
            size_t replaced = diagonal + differ;
            diagonal = edits[i];
            edits[i] = MIN(replaced, MIN(edits[i], edits[i - 1]) + 1);
        }
        best = MIN(best, edits[length]);
    }
    return best;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->distance != b->distance)
        return COMPARE(a->distance, b->distance);
    return strlen(a->text) != strlen(b->text) ? COMPARE(strlen(a->text), strlen(b->text))
                                              : strcmp(a->text, b->text);
}

/** By name: whether a path that has weight ends in it. The caller frees it. */
static bool *sampled_names(const struct query *query)
{
    bool *sampled = xcalloc(query->names.all.count, sizeof *sampled);
    for (path_id path = 1; path < query->weights.count; path++)
        sampled[query->paths.items[path].name] |= query->weights.items[path].total > 0;
    return sampled;
}

static struct error *suggest_names(struct error *error, const struct query *query,
                                   const char *typed)
{
    SCOPED(free_guard) bool *sampled = sampled_names(query);
    SCOPED(vector_guard) VECTOR(struct candidate) candidates = { 0 };
    for (name_id name = 1; name < query->names.all.count; name++) {
        const char *text = name_text(&query->names, name);
        if (sampled[name])
            vector_push(&candidates, (struct candidate){ text, edits_to_part(typed, text) });
    }
    vector_sort(&candidates, compare_candidates);

    SCOPED(free_guard) char *list = xstrdup("");
    for (size_t i = 0; i < MIN(candidates.count, SUGGESTIONS); i++)
        if (candidates.items[i].distance <= candidates.items[0].distance + 1)
            text_append(&list, ", ", "%s", candidates.items[i].text);
    return error_advise(error, "The nearest names: %s", list);
}

static struct error *offer_choices(const char *typed, const struct text_vector *names)
{
    SCOPED(free_guard) char *list = xstrdup("");
    for (size_t i = 0; i < MIN(names->count, SUGGESTIONS); i++)
        text_append(&list, ", ", "'%s'", names->items[i]);
    return error_advise(error_create("'%s' could be any of %zu functions", typed, names->count),
                        "Name one, such as: %s", list);
}

struct error *query_find_function(struct query *query, const char *typed, name_id *ret)
{
    SCOPED(free_guard) bool *sampled = sampled_names(query);
    SCOPED(free_guard) char *typed_short = short_name(typed);
    enum likeness best = DIFFERENT;
    SCOPED(vector_guard) struct text_vector ties = { 0 };
    for (name_id name = 1; name < query->names.all.count; name++) {
        enum likeness found =
            sampled[name] ? likeness(&query->names, name, typed, typed_short) : DIFFERENT;
        if (found < best) {
            best = found;
            ties.count = 0;
            *ret = name;
        }
        if (found == best && found != DIFFERENT)
            vector_push(&ties, name_text(&query->names, name));
    }
    if (best == DIFFERENT)
        return suggest_names(error_create("no sample is in a function named '%s'", typed), query,
                             typed);
    return ties.count > 1 ? offer_choices(typed, &ties) : NULL;
}

static struct error *explain_threads(const struct query *query)
{
    vector_for_each (admitted, &query->admitted_threads)
        if (*admitted)
            return NULL;
    if (query->filter->cgroups.count)
        return error_advise(error_create("no thread is in such a cgroup"),
                            "'sps report --cgroups' lists them.");
    return error_advise(error_create("no thread matches"), "'sps report --threads' lists them.");
}

static struct error *explain_time(const struct query *query)
{
    vector_for_each (sample, query_samples(query))
        if (weight_within(sample, query->time))
            return NULL;
    return error_advise(error_create("no %s lies in that time", query->measure.noun),
                        "The recording lasts %s.",
                        format_duration(recording_end(query->profile)).text);
}

static struct error *explain_focus(const struct query *query, const struct pattern *focus)
{
    SCOPED(query_deinit) struct query whole;
    query_init(&whole, query->profile, query->names.style);
    const struct filter keep_all = { .measure = query->filter->measure,
                                     .no_inline = query->resolver.places.no_inline,
                                     .runtime_frames = query->resolver.places.keeps_machinery,
                                     .wall = query->filter->wall };
    query_run(&whole, &keep_all);
    SCOPED(free_guard) bool *sampled = sampled_names(&whole);
    for (name_id name = 1; name < whole.names.all.count; name++)
        if (sampled[name] && pattern_matches_function(focus, name_spelling(&whole.names, name)))
            return NULL;
    return suggest_names(error_create("no function matches '%s'", focus->text), &whole,
                         focus->text);
}

bool profile_is_empty(const struct profile *profile)
{
    return !profile->samples.count && !profile->call_sums.count && !profile->blocks.count;
}

struct error *query_explain_emptiness(struct query *query)
{
    if (profile_is_empty(query->profile) || filter_keeps_all(query->filter))
        return explain_no_samples(query->profile, &query->measure);

    struct error *error = explain_threads(query);
    if (!error)
        error = explain_time(query) ?: explain_no_spans(query->profile, query->filter);
    if (!error && filter_has_spans(query->filter) && !filter_picks_stacks(query->filter) &&
        !query->filter->wall && measure_is_unwound(&query->measure))
        error = error_advise(error_create("no sample lies in those spans"),
                             "They are short, or they wait: raise the rate with -F, or record and "
                             "report with --wall.");
    vector_for_each (pattern, &query->filter->patterns)
        if (!error && !pattern->ignore)
            error = explain_focus(query, pattern);
    vector_for_each (pattern, &query->filter->shape.roots)
        error = error ?: explain_focus(query, pattern);
    if (!error)
        error = error_advise(error_create("no sample passes"), "Drop or widen one of the filters.");
    SCOPED(free_guard) char *filter = filter_describe(query->filter);
    return error_prefix(error, "the filter (%s) matches nothing", filter);
}

struct error *explain_no_cgroups(void)
{
    return error_advise(error_create("only a profile of the whole machine has cgroups"),
                        "Record one with -a.");
}

static struct error *explain_no_measure(const struct profile *profile, const char *wanted)
{
    SCOPED(free_guard) char *list = xstrdup("");
    vector_for_each (measure, &profile->measures)
        if (measure->name)
            text_append(&list, ", ", "%s", profile_string(profile, measure->name));
    struct error *error = error_create("the profile has no measure named '%s'", wanted);
    for (enum heap_measure heap = 0; heap < HEAP_MEASURE_COUNT; heap++)
        if (strcasecmp(wanted, heap_measure_names[heap]) == 0)
            return error_advise(error, "Record it with 'sps record --heap -- COMMAND'.");
    return *list ? error_advise(error, "It has: %s", list)
                 : error_advise(error, "Leave out --measure.");
}

struct error *check_filter(const struct profile *profile, const struct filter *filter)
{
    measure_id id;
    if (!filter_find_measure(filter, profile, &id))
        return explain_no_measure(profile, filter->measure);
    struct measure measure = measure_of(profile, id);
    if (!profile_has_times(profile) && (filter->wall || filter->time.from || filter->time.to))
        return error_advise(error_create("folded stacks have no times"), "Leave out %s.",
                            filter->wall ? "--wall" : "--time");
    if (filter->cgroups.count && !profile->facts.whole_machine)
        return explain_no_cgroups();
    if (filter->count_calls && measure.kind != MEASURE_CALLS)
        return error_advise(error_create("the profile has samples, which can't count calls"),
                            "Build with -finstrument-functions, and record with 'sps trace'.");
    if (filter->wall && measure.kind == MEASURE_CALLS)
        return error_advise(error_create("the times in a trace are wall time already"),
                            "Leave out --wall.");
    if (!profile_has_times(profile) && filter_has_spans(filter))
        return error_advise(error_create("folded stacks have no markers"),
                            "Leave out --marker and --longer-than.");
    if (filter->wall && !measure.intervals)
        return error_advise(error_create("the profile has no wall time"), "Record it with --wall.");
    return NULL;
}

bool opens_on_waits(const struct profile *profile, const struct filter *filter, bool is_for_tool)
{
    struct measure measure = measure_of(profile, MAIN_MEASURE);
    if (filter->measure || !measure.intervals)
        return false;
    uint64_t ran = 0, waited = 0, few = is_for_tool ? 0 : FEW_PERIODS * measure.period_ns;
    vector_for_each (sample, &profile->samples) {
        ran += sample->measure == MAIN_MEASURE ? sample->weight : 0;
        waited += sample->measure == measure.intervals ? sample->weight : 0;
        if (ran > few)
            return false;
    }
    return ran < waited / 100;
}
