// sps diff
#include "report/diff.h"
#include "cli/commands/commands.h"
#include "cli/export_file.h"
#include "cli/filters.h"
#include "cli/input.h"
#include "cli/program.h"
#include "profile/query/lookup.h"
#include "profile/sharing.h"
#include "report/export/export.h"
#include "report/page/diff_flame.h"
#include "report/table.h"

#define DEFAULT_LEAST_SHARE 0.001

struct settings {
    const char *picture;
    bool folded;
    bool by_total;
    bool normalize;
    unsigned row_limit;
    struct filter_settings filters;
};

struct side {
    const char *path;
    struct profile *profile;
    struct query query;
};

static void settings_deinit(struct settings *settings)
{
    filter_settings_deinit(&settings->filters);
}

static void side_deinit(struct side *side)
{
    query_deinit(&side->query);
    profile_destroy(side->profile);
}

static struct error *side_run(struct side *side, const struct settings *settings)
{
    const struct filter_settings *filters = &settings->filters;
    if (settings->picture)
        profile_prepare_to_share(side->profile, false);
    query_init(&side->query, side->profile, filters->style);
    struct error *error = check_filter(side->profile, &filters->filter);
    if (error)
        return error_prefix(error, "%s", side->path);
    query_run(&side->query, &filters->filter);
    return NULL;
}

static struct error *check_sides(struct side *old, struct side *new)
{
    const char *old_unit = old->query.measure.unit_name;
    const char *new_unit = new->query.measure.unit_name;
    if (strcmp(old_unit, new_unit) != 0)
        return error_advise(error_create("%s counts %s, but %s counts %s", old->path, old_unit,
                                         new->path, new_unit),
                            "Record both with the same -e.");
    // A fix may leave the filter nothing on one side, but the recording itself needs samples.
    bool both_empty = !old->query.samples && !new->query.samples;
    struct side *empty = !old->query.samples ? old : new;
    if (both_empty || (!empty->query.samples && !empty->query.filter->patterns.count))
        return error_prefix(query_explain_emptiness(&empty->query), "%s", empty->path);
    return NULL;
}

static struct error *load_sides(struct side *old, struct side *new, const struct settings *settings)
{
    struct error *error;
    if ((error = profile_load(old->path, &old->profile, NULL)) ||
        (error = profile_load(new->path, &new->profile, NULL)))
        return error;
    bool old_has_calls = profile_find_measure(old->profile, MEASURE_CALLS);
    bool new_has_calls = profile_find_measure(new->profile, MEASURE_CALLS);
    if (old_has_calls != new_has_calls)
        return error_advise(error_create("%s is a trace, but %s has samples",
                                         old_has_calls ? old->path : new->path,
                                         old_has_calls ? new->path : old->path),
                            "Make both with 'sps trace', or both with 'sps record'.");
    profiles_count_alike(old->profile, new->profile);
    return side_run(old, settings) ?: side_run(new, settings) ?: check_sides(old, new);
}

static void show(const struct settings *settings, struct side *old, struct side *new)
{
    SCOPED(diff_deinit) struct diff diff;
    diff_init(&diff, &old->query, &new->query, settings->normalize);
    struct report report = report_to(stdout, &new->query);
    report.least_share = least_share_or(
        &settings->filters,
        settings->folded || settings->filters.filter.count_calls ? 0 : DEFAULT_LEAST_SHARE);
    report.order = settings->by_total ? BY_TOTAL : BY_SELF;
    report.row_limit = settings->row_limit;
    if (settings->folded)
        report_folded_diff(&report, &diff);
    else
        report_diff(&report, &diff, old->path, new->path);
}

static struct error *draw(const struct settings *settings, struct side *old, struct side *new)
{
    const char *path = settings->picture;
    SCOPED(export_file_deinit) struct export_file file = { 0 };
    struct error *error;
    if ((error = export_check_input(path, old->path)) ||
        (error = export_check_input(path, new->path)) ||
        (error = export_file_open(&file, path, path_is_gzipped(path))))
        return error;
    SCOPED(diff_deinit) struct diff diff;
    diff_init(&diff, &old->query, &new->query, settings->normalize);
    struct diff_picture picture = { &diff, old->path, new->path,
                                    least_share_or(&settings->filters, 0),
                                    export_format_of_path(path) == &html_format };
    diff_picture_write(&picture, file.stream);
    return export_file_commit(&file);
}

static struct error *option_picture(void *field, const char *text)
{
    const struct export_format *format = export_format_of_path(text);
    if (format != &svg_format && format != &html_format && strcmp(text, "-") != 0)
        return error_create("'%s' ends in neither .svg nor .html", text);
    return option_text(field, text);
}

static int run(int argc, char **argv)
{
    SCOPED(settings_deinit) struct settings settings = { .filters = FILTER_SETTINGS_INIT };
    char **operands = command_parse(&diff_command, argc, argv, &settings);
    if (operands[0] && (!operands[1] || operands[2]))
        command_misused(&diff_command, error_create("give two profiles: the old, then the new"));
    if (settings.picture && settings.folded)
        command_misused(&diff_command, error_create("-o draws a flame graph; leave out --folded"));
    settings.filters.style.folded = settings.folded;

    SCOPED(side_deinit)
    struct side old = { .path = *operands ? operands[0] : DEFAULT_PROFILE_PATH ".old" };
    SCOPED(side_deinit)
    struct side new = { .path = *operands ? operands[1] : DEFAULT_PROFILE_PATH };
    struct error *error = load_sides(&old, &new, &settings);
    if (!error && (settings.picture || settings.folded)) {
        input_warn_if_unfinished(old.path, old.profile);
        input_warn_if_unfinished(new.path, new.profile);
    }
    if (!error && settings.picture)
        error = draw(&settings, &old, &new);
    else if (!error)
        show(&settings, &old, &new);
    return error ? fail_with(error, EXIT_FAILURE) : EXIT_SUCCESS;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    { "total", 0, NULL, "compare functions with all that they call", option_flag, FIELD(by_total) },
    { "normalize", 0, NULL, "scale the old profile to the new one, for runs of unequal work",
      option_flag, FIELD(normalize) },
    { "folded", 0, NULL, "print folded stacks that end in the old and the new count", option_flag,
      FIELD(folded) },
    { "calls", 0, NULL, "with --folded: count the calls in traces, not their nanoseconds",
      option_flag, FIELD(filters.filter.count_calls) },
    { "output", 'o', "OUT", "draw a differential flame graph, as *.svg or *.html", option_picture,
      FIELD(picture) },
    { "limit", 'n', "ROWS", "show no more rows in each table", option_count, FIELD(row_limit) },
    { 0 },
};

const struct command diff_command = {
    .name = "diff",
    .summary = "show what changed between two profiles",
    .usage = "[OPTION]... [OLD NEW]",
    .description = "Lists the functions and call paths whose time changed, and sets apart what is\n"
                   "only sampling noise. By default it compares sps.data.old with sps.data.",
    .groups =
        (const struct option_group[]){
            { "Options", options, 0 },
            FILTER_GROUPS(FIELD(filters)),
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps diff", "compare the last two recordings" },
            { "sps diff -o change.svg", "see the same as a flame graph" },
            { "sps diff --total --focus parse before.sps after.sps",
              "compare one part of two runs" },
            { 0 },
        },
    .run = run,
};
