#include "profile/query/filter.h"

#include "base/text.h"
#include "base/units.h"

// The kernel keeps no more of a thread's name.
enum {
    THREAD_NAME_LENGTH = 15
};

void filter_deinit(struct filter *filter)
{
    filter_drop_threads(filter);
    filter_drop_spans(filter);
    while (filter->patterns.count)
        filter_drop_last_pattern(filter);
    vector_deinit(&filter->patterns);
}

struct error *filter_add_name(struct filter *filter, const char *name, bool ignore)
{
    if (filter->patterns.count == FILTER_MAX_PATTERNS)
        return error_advise(error_create("more than %d patterns", FILTER_MAX_PATTERNS),
                            "Join some of them with '|'.");
    vector_push(&filter->patterns, (struct pattern){ .text = xstrdup(name), .ignore = ignore });
    return NULL;
}

struct error *filter_add_regex(struct filter *filter, const char *regex, bool ignore)
{
    struct error *error = filter_add_name(filter, regex, ignore);
    if (error)
        return error;
    SCOPED(free_guard) regex_t *compiled = xmalloc(sizeof *compiled);
    int code = regcomp(compiled, regex, REG_EXTENDED | REG_NOSUB);
    if (!code) {
        vector_last(&filter->patterns).regex = TAKE(compiled);
        return NULL;
    }
    filter_drop_last_pattern(filter);
    char cause[128];
    regerror(code, compiled, cause, sizeof cause);
    return error_advise(error_create("bad regular expression '%s': %s", regex, cause),
                        "Put \\ before any of ( ) [ ] { } * + ? | . that stands for itself.");
}

void filter_drop_last_pattern(struct filter *filter)
{
    struct pattern *pattern = &filter->patterns.items[--filter->patterns.count];
    if (pattern->regex)
        regfree(pattern->regex);
    free(pattern->regex);
    free(pattern->text);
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

struct error *time_range_parse(const char *text, struct time_range *ret)
{
    const char *dots = strstr(text, "..");
    SCOPED(free_guard) char *from = xstrndup(text, dots ? (size_t)(dots - text) : 0);
    const char *to = dots ? dots + 2 : "";
    struct time_range range = { 0 };
    if ((!*from && !*to) || (*from && !parse_duration(from, &range.from)) ||
        (*to && !parse_duration(to, &range.to)))
        return error_advise(error_create("'%s' is not a time range", text),
                            "Write it like 1s..2.5s, 500ms.. or ..2s, from the recording's start.");
    if (*to && range.to <= range.from)
        return error_advise(error_create("the time range '%s' does not end after it starts", text),
                            "Put the earlier time first. A bare number is seconds.");
    *ret = range;
    return NULL;
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
    return pattern->regex ? regexec(pattern->regex, name, 0, NULL, 0) == 0
                          : strcmp(pattern->text, name) == 0;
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

bool filter_admits_thread(const struct filter *filter, const struct profile *profile,
                          const struct profile_thread *thread)
{
    bool pid_passes = !filter->pids.count, thread_passes = !filter->threads.count;
    vector_for_each (pid, &filter->pids)
        pid_passes |= *pid == thread->pid;

    const char *name = profile_string(profile, thread->name);
    size_t compared = strlen(name) == THREAD_NAME_LENGTH ? THREAD_NAME_LENGTH : strlen(name) + 1;
    vector_for_each (wanted, &filter->threads) {
        uint64_t tid;
        thread_passes |= strncasecmp(*wanted, name, compared) == 0 ||
                         (parse_count(*wanted, &tid) && tid == thread->tid);
    }
    return pid_passes && thread_passes &&
           admits_cgroup(filter, profile_string(profile, thread->cgroup)) &&
           !(filter->no_idle && profile_thread_is_idle(profile, thread));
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
    return text;
}
