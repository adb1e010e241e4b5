#include "profile/query/filter.h"

#include <fnmatch.h>

#include "base/linux_abi.h"
#include "base/text.h"
#include "base/units.h"

void filter_deinit(struct filter *filter)
{
    filter_drop_threads(filter);
    filter_drop_spans(filter);
    patterns_deinit(&filter->patterns);
    shape_deinit(&filter->shape);
}

/** As recorded, or by another of perf's names, or less a modifier such as ":u". */
static bool means(const char *wanted, const char *name)
{
    const char *colon = strrchr(name, ':');
    SCOPED(free_guard) char *bare = xstrndup(name, colon ? (size_t)(colon - name) : strlen(name));
    return !strcasecmp(event_usual_name(wanted), event_usual_name(bare));
}

bool filter_find_measure(const struct filter *filter, const struct profile *profile,
                         measure_id *ret)
{
    *ret = MAIN_MEASURE;
    for (int is_loose = 0; filter->measure && is_loose <= 1; is_loose++) {
        for (measure_id id = 0; id < profile->measures.count; id++) {
            const struct profile_measure *measure = &profile->measures.items[id];
            const char *name = profile_string(profile, measure->name);
            if (measure->kind != MEASURE_INTERVALS &&
                (is_loose ? means(filter->measure, name) : !strcasecmp(filter->measure, name))) {
                *ret = id;
                return true;
            }
        }
    }
    return !filter->measure;
}

measure_id filter_measure(const struct filter *filter, const struct profile *profile)
{
    measure_id id;
    filter_find_measure(filter, profile, &id);
    return id;
}

static struct error *check_room(const struct filter *filter)
{
    if (filter->patterns.count < FILTER_MAX_PATTERNS)
        return NULL;
    return error_advise(error_create("more than %d patterns", FILTER_MAX_PATTERNS),
                        "Join some of them with '|'.");
}

struct error *filter_add_name(struct filter *filter, const char *name, bool ignore)
{
    struct error *error = check_room(filter);
    if (error)
        return error;
    patterns_add_name(&filter->patterns, name);
    vector_last(&filter->patterns).ignore = ignore;
    return NULL;
}

struct error *filter_add_regex(struct filter *filter, const char *regex, bool ignore)
{
    struct error *error = check_room(filter) ?: patterns_add_regex(&filter->patterns, regex);
    if (!error)
        vector_last(&filter->patterns).ignore = ignore;
    return error;
}

void filter_add_thread(struct filter *filter, const char *name_or_tid)
{
    vector_push(&filter->threads, xstrdup(name_or_tid));
}

void filter_keep_only(struct filter *filter, const struct profile_thread *thread,
                      bool whole_process)
{
    filter_drop_threads(filter);
    if (whole_process)
        vector_push(&filter->pids, thread->pid);
    else
        vector_push(&filter->threads, xasprintf("%u", thread->tid));
}

void filter_add_cgroup(struct filter *filter, const char *path)
{
    size_t skipped = prefix_length(path, "/sys/fs/cgroup");
    char *copy = xstrdup(skipped && !path[skipped] ? "/" : path + skipped);
    for (size_t length = strlen(copy); length > 1 && copy[length - 1] == '/';)
        copy[--length] = '\0';
    vector_push(&filter->cgroups, copy);
}

void filter_drop_threads(struct filter *filter)
{
    vector_free_all(&filter->cgroups);
    filter->no_idle = false;
    vector_free_all(&filter->threads);
    vector_deinit(&filter->pids);
}

void filter_add_marker(struct filter *filter, const char *name)
{
    vector_push(&filter->markers, xstrdup(name));
}

void filter_drop_spans(struct filter *filter)
{
    vector_free_all(&filter->markers);
    filter->longer_than = 0;
}

static bool is_within(const char *path, const char *wanted)
{
    if (!*wanted || !*path || strcmp(wanted, "/") == 0)
        return !*wanted == !*path;
    for (const char *at = path; (at = strstr(at, wanted)); at++) {
        char after = at[strlen(wanted)];
        if ((*wanted == '/' ? at == path : at > path && at[-1] == '/') && (!after || after == '/'))
            return true;
    }
    return false;
}

static bool admits_cgroup(const struct filter *filter, const char *path)
{
    vector_for_each (wanted, &filter->cgroups)
        if (is_within(path, *wanted))
            return true;
    return !filter->cgroups.count;
}

/** From the closest to none. */
enum thread_match {
    MATCH_EXACT,
    MATCH_WHOLE,
    MATCH_PART,
    MATCH_NONE,
};

/** `regex` is NULL where `wanted` is none. */
static enum thread_match match_name(const char *wanted, const regex_t *regex, const char *name)
{
    size_t length = strlen(name);
    if (strncasecmp(wanted, name, length == THREAD_NAME_LENGTH ? length : length + 1) == 0)
        return MATCH_EXACT;
    if (fnmatch(wanted, name, FNM_CASEFOLD) == 0)
        return MATCH_WHOLE;
    regmatch_t part;
    if (!regex || regexec(regex, name, 1, &part, 0) != 0 || part.rm_so == part.rm_eo)
        return MATCH_NONE;
    bool is_anchored = strpbrk(wanted, "^$");
    return is_anchored || (size_t)(part.rm_eo - part.rm_so) == length ? MATCH_WHOLE : MATCH_PART;
}

/** Marks the threads that match `wanted` best, so that "io" is not also "io-pool". */
static void mark_threads(const struct profile *profile, const char *wanted, uint8_t *marks)
{
    uint64_t tid;
    bool is_tid = parse_count(wanted, &tid);
    regex_t regex;
    bool is_regex = !is_tid && regcomp(&regex, wanted, REG_EXTENDED | REG_ICASE) == 0;
    SCOPED(vector_guard) struct byte_vector matches = { 0 };
    enum thread_match best = MATCH_PART;
    vector_for_each (thread, &profile->threads) {
        const char *name = profile_string(profile, thread->name);
        enum thread_match match = is_tid && tid == thread->tid
                                      ? MATCH_EXACT
                                      : match_name(wanted, is_regex ? &regex : NULL, name);
        vector_push(&matches, match);
        best = MIN(best, match);
    }
    for (size_t id = 0; id < matches.count; id++)
        marks[id] |= matches.items[id] == best;
    if (is_regex)
        regfree(&regex);
}

static bool admits_process(const struct filter *filter, uint32_t pid)
{
    vector_for_each (wanted, &filter->pids)
        if (*wanted == pid)
            return true;
    return !filter->pids.count;
}

void filter_admit_threads(const struct filter *filter, const struct profile *profile,
                          struct byte_vector *ret)
{
    ret->count = 0;
    vector_extend_to(ret, profile->threads.count);
    vector_for_each (wanted, &filter->threads)
        mark_threads(profile, *wanted, ret->items);
    for (thread_id id = 0; id < ret->count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        ret->items[id] = (ret->items[id] || !filter->threads.count) &&
                         admits_process(filter, thread->pid) &&
                         admits_cgroup(filter, profile_string(profile, thread->cgroup)) &&
                         !(filter->no_idle && profile_thread_is_idle(profile, thread));
    }
}

bool filter_names_marker(const struct filter *filter, const struct profile *profile,
                         const struct profile_marker *marker)
{
    vector_for_each (name, &filter->markers)
        if (strcasecmp(*name, profile_string(profile, marker->name)) == 0)
            return true;
    return !filter->markers.count;
}

bool filter_chooses_marker(const struct filter *filter, const struct profile *profile,
                           const struct profile_marker *marker)
{
    return (!filter->longer_than || marker_length(marker) > filter->longer_than) &&
           filter_names_marker(filter, profile, marker);
}

char *filter_describe(const struct filter *filter)
{
    char *text = xstrdup("");
    vector_for_each (pid, &filter->pids)
        text_append(&text, ", ", "pid %u", *pid);
    vector_for_each (thread, &filter->threads)
        text_append(&text, ", ", "thread %s", *thread);
    vector_for_each (cgroup, &filter->cgroups)
        text_append(&text, ", ", "cgroup %s", **cgroup ? *cgroup : "unknown");
    if (filter->no_idle)
        text_append(&text, ", ", "not idle");
    if (filter->time.from || filter->time.to)
        text_append(&text, ", ", "time %s..%s", format_duration(filter->time.from).text,
                    filter->time.to ? format_duration(filter->time.to).text : "");
    vector_for_each (name, &filter->markers)
        text_append(&text, ", ", "marker %s", *name);
    if (filter->longer_than)
        text_append(&text, ", ", "spans longer than %s", format_duration(filter->longer_than).text);
    vector_for_each (pattern, &filter->patterns)
        text_append(&text, ", ", "%s %s", pattern->ignore ? "ignore" : "focus", pattern->text);
    shape_describe(&filter->shape, &text);
    return text;
}
