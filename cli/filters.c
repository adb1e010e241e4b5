#include "cli/filters.h"

static struct error *option_thread(void *filter, const char *text)
{
    filter_add_thread(filter, text);
    return option_text(&(const char *){ NULL }, text);
}

static struct error *option_marker(void *filter, const char *text)
{
    filter_add_marker(filter, text);
    return option_text(&(const char *){ NULL }, text);
}

static struct error *option_cgroup(void *filter, const char *text)
{
    filter_add_cgroup(filter, text);
    return option_text(&(const char *){ NULL }, text);
}

struct error *option_focus(void *filter, const char *text)
{
    return filter_add_regex(filter, text, false);
}

struct error *option_ignore(void *filter, const char *text)
{
    return filter_add_regex(filter, text, true);
}

static struct error *option_regex(void *patterns, const char *text)
{
    return patterns_add_regex(patterns, text);
}

static struct error *option_measure(void *field, const char *text)
{
    struct filter *filter = field;
    if (strcasecmp(text, "wall") == 0)
        return option_flag(&filter->wall, NULL);
    return option_text(&filter->measure, text);
}

static struct error *option_source_map(void *list, const char *text)
{
    if (!strchr(text, '='))
        return error_create("'%s' is not of the form OLD=NEW", text);
    return option_list(list, text);
}

void filter_settings_deinit(struct filter_settings *settings)
{
    filter_deinit(&settings->filter);
    vector_deinit(&settings->code.sources.maps);
}

#define FIELD(name) offsetof(struct filter_settings, name)

const struct option_spec stored_filter_options[] = {
    { "pid", 0, "PID[,PID]...", "keep only these processes", option_recorded_ids,
      FIELD(filter.pids) },
    { "time", 0, "FROM..TO",
      "keep only this part, as 1s..2.5s or by the clock as 14:05..14:06; an end may be left out",
      option_moments, FIELD(moments) },
    { "wall", 0, NULL, "show wall time, with waiting and blocking, rather than CPU time",
      option_flag, FIELD(filter.wall) },
    { "measure", 0, "NAME", "which of the profile's measures to show, such as an event's name",
      option_measure, FIELD(filter) },
    { 0 },
};

const struct option_spec filter_options[] = {
    { "thread", 0, "NAME|TID",
      "keep only this thread, or those that match a pattern; may be repeated", option_thread,
      FIELD(filter) },
    { "marker", 0, "NAME", "keep only samples inside spans of this name; may be repeated",
      option_marker, FIELD(filter) },
    { "longer-than", 0, "DURATION", "keep only samples inside spans that last longer",
      option_duration, FIELD(filter.longer_than) },
    { "cgroup", 0, "PATH", "with -a: keep only this cgroup and those below it; may be repeated",
      option_cgroup, FIELD(filter) },
    { "no-idle", 0, NULL, "with -a: drop the time of idle CPUs", option_flag,
      FIELD(filter.no_idle) },
    { "focus", 0, "REGEX", "keep only samples with a matching function on their stack",
      option_focus, FIELD(filter) },
    { "ignore", 0, "REGEX", "drop samples with a matching function on their stack", option_ignore,
      FIELD(filter) },
    { "root", 0, "REGEX",
      "start each stack at its outermost match, or with --callers end it there; drop the other "
      "samples",
      option_regex, FIELD(filter.shape.roots) },
    { "mine", 0, NULL,
      "hide the frames of the system, of standard libraries, runtimes and packaged dependencies",
      option_flag, FIELD(filter.shape.mine) },
    { "hide", 0, "REGEX", "count matching functions as part of their callers", option_regex,
      FIELD(filter.shape.hidden) },
    { "hide-module", 0, "REGEX", "likewise, for all functions in matching binaries", option_regex,
      FIELD(filter.shape.hidden_modules) },
    { "depth", 0, "N", "cut stacks after N frames", option_count, FIELD(filter.shape.depth) },
    { "collapse-recursion", 0, NULL, "show a cycle of calls once, however often it repeats",
      option_flag, FIELD(filter.collapse_recursion) },
    { "no-inline", 0, NULL, "count inlined code as part of the function that holds it", option_flag,
      FIELD(filter.no_inline) },
    { "runtime-frames", 0, NULL, "keep an interpreter's own C frames between those of its program",
      option_flag, FIELD(filter.runtime_frames) },
    { "full-names", 0, NULL, "keep templates and parameters in names", option_flag,
      FIELD(style.full) },
    { "min", 0, "PERCENT", "leave out rows with a smaller share; 0 shows all", option_percent,
      FIELD(least_share) },
    { 0 },
};

const struct option_spec source_options[] = {
    { "source-map", 0, "OLD=NEW",
      "look under NEW for sources that were built under OLD; may be repeated", option_source_map,
      FIELD(code.sources.maps) },
    { "trust-sources", 0, NULL,
      "show a source file even if it is private, or newer than its binary", option_flag,
      FIELD(code.sources.trust_times) },
    { 0 },
};
