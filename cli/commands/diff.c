// sps diff
#include "report/diff.h"

#include <ctype.h>

#include "cli/commands/commands.h"
#include "cli/export_file.h"
#include "cli/filters.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "cli/program.h"
#include "profile/query/lookup.h"
#include "profile/runs.h"
#include "profile/sharing.h"
#include "profile/waits.h"
#include "report/export/export.h"
#include "report/page/comparison.h"
#include "report/table.h"

#define DEFAULT_LEAST_SHARE 0.001

enum {
    EXIT_REGRESSION = 3
};

struct settings {
    const char *picture;
    bool folded;
    bool json;
    /** A share of the old total; negative if there is no gate. */
    double most_growth;
    bool by_total;
    bool normalize;
    unsigned row_limit;
    bool no_pager;
    struct filter_settings filters;
};

struct side {
    const char *path;
    struct profile *profile;
    /** It borrows all but its times from the settings. */
    struct filter filter;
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
    profile_drop_wait_objects(side->profile); // paths and ports differ from run to run
    if (settings->picture)
        profile_prepare_to_share(side->profile, false);
    query_init(&side->query, side->profile, filters->style);
    side->filter = filters->filter;
    struct error *error =
        moments_place(&filters->moments, &side->profile->facts, &side->filter.time)
            ?: check_filter(side->profile, &side->filter);
    if (error)
        return error_prefix(error, "%s", side->path);
    if (side->profile->runs.count > 1 && (side->filter.time.from || side->filter.time.to)) {
        if (profile_is_trace(side->profile) || moments_are_by_clock(&filters->moments))
            return error_advise(
                error_create("that --time does not apply to each run in %s", side->path),
                "For runs of 'sps record', give it from their start, like 1s..2.5s.");
        profile_overlay_runs(side->profile);
    }
    query_run(&side->query, &side->filter);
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
    if (profile_fails_anew(old->profile, new->profile)) // it may have crashed at once
        return NULL;
    // A fix may leave the filter nothing on one side, but the recording itself needs samples.
    bool both_empty = !old->query.samples && !new->query.samples;
    struct side *empty = !old->query.samples ? old : new;
    if (both_empty || (!empty->query.samples && !filter_picks_stacks(empty->query.filter)))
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

static struct error *show(const struct settings *settings, struct diff *diff, const char *old_path,
                          const char *new_path)
{
    bool shows_all = settings->folded || settings->json || settings->filters.filter.count_calls;
    struct report report = report_to(stdout, diff->new);
    report.least_share = least_share_or(&settings->filters, shows_all ? 0 : DEFAULT_LEAST_SHARE);
    report.order = settings->by_total ? BY_TOTAL : BY_SELF;
    report.row_limit = settings->row_limit;
    if (!settings->no_pager)
        pager_start(&report);
    if (settings->folded)
        report_folded_diff(&report, diff);
    else if (settings->json)
        report_diff_json(&report, diff);
    else
        report_diff(&report, diff, old_path, new_path);
    return pager_finish(&report);
}

static struct error *draw(const struct settings *settings, struct diff *diff, const char *old_path,
                          const char *new_path)
{
    const char *path = settings->picture;
    SCOPED(export_file_deinit) struct export_file file = { 0 };
    struct error *error;
    if ((error = export_check_input(path, old_path)) ||
        (error = export_check_input(path, new_path)) ||
        (error = export_file_open(&file, path, path_is_gzipped(path))))
        return error;
    struct comparison comparison = { diff,
                                     old_path,
                                     new_path,
                                     least_share_or(&settings->filters, 0),
                                     settings->by_total,
                                     settings->row_limit };
    if (export_format_of_path(path) == &html_format)
        comparison_write_page(&comparison, file.stream);
    else
        comparison_write_svg(&comparison, file.stream);
    return export_file_commit(&file);
}

/** NULL if the new profile passes. */
static struct error *find_regression(const struct diff *diff, double most_growth)
{
    if (profile_fails_anew(diff->old->profile, diff->new->profile)) {
        SCOPED(free_guard) char *ending = describe_ending(diff->new->profile);
        return error_create("the new program %s", ending);
    }
    const struct change *total = &diff->total;
    int64_t least_growth = total->difference - (int64_t)total->margin;
    if ((double)least_growth <= most_growth * (double)total->old_weight)
        return NULL;
    return error_create("the total surely grew by more than %g%%", 100 * most_growth);
}

static int compare(const struct settings *settings, struct side *old, struct side *new)
{
    if (settings->picture || settings->folded || settings->json) {
        input_warn_if_unfinished(old->path, old->profile);
        input_warn_if_unfinished(new->path, new->profile);
    }
    SCOPED(diff_deinit) struct diff diff;
    diff_init(&diff, &old->query, &new->query, settings->normalize);
    struct error *error = (settings->picture ? draw : show)(settings, &diff, old->path, new->path);
    if (error)
        return fail_with(error, EXIT_FAILURE);
    error = settings->most_growth < 0 ? NULL : find_regression(&diff, settings->most_growth);
    program_flush();
    return error ? fail_with(error, EXIT_REGRESSION) : EXIT_SUCCESS;
}

/** Unlike a share, it may pass 100. */
static struct error *option_growth(void *field, const char *text)
{
    char *end;
    double percent = strtod(text, &end);
    if (!isdigit((unsigned char)text[*text == '.']) || end[*end == '%'])
        return error_create("'%s' is not a percentage, such as 5 or 2.5%%", text);
    *(double *)field = percent / 100;
    return NULL;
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
    SCOPED(settings_deinit)
    struct settings settings = { .most_growth = -1, .filters = FILTER_SETTINGS_INIT };
    char **operands = command_parse(&diff_command, argc, argv, &settings);
    if (operands[0] && (!operands[1] || operands[2]))
        command_misused(&diff_command, error_create("give two profiles: the old, then the new"));
    if ((settings.picture != NULL) + settings.folded + settings.json > 1)
        command_misused(&diff_command, error_create("give only one of -o, --folded and --json"));
    if (settings.normalize && settings.most_growth >= 0)
        command_misused(&diff_command,
                        error_create("--normalize makes the totals equal: leave out --fail-above"));
    settings.filters.style.folded = settings.folded;

    SCOPED(side_deinit)
    struct side old = { .path = *operands ? operands[0] : DEFAULT_PROFILE_PATH ".old" };
    SCOPED(side_deinit)
    struct side new = { .path = *operands ? operands[1] : DEFAULT_PROFILE_PATH };
    struct error *error = load_sides(&old, &new, &settings);
    return error ? fail_with(error, EXIT_FAILURE) : compare(&settings, &old, &new);
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    { "total", 0, NULL, "compare functions with all that they call", option_flag, FIELD(by_total) },
    { "normalize", 0, NULL, "scale the old profile to the new one, for runs of unequal work",
      option_flag, FIELD(normalize) },
    { "json", 0, NULL, "print JSON, for scripts", option_flag, FIELD(json) },
    { "fail-above", 0, "PERCENT",
      "exit with 3 if the total surely grew by more, or if only the new program failed",
      option_growth, FIELD(most_growth) },
    { "folded", 0, NULL, "print folded stacks that end in the old and the new count", option_flag,
      FIELD(folded) },
    { "calls", 0, NULL, "with --folded: count the calls in traces, not their nanoseconds",
      option_flag, FIELD(filters.filter.count_calls) },
    { "output", 'o', "OUT", "write a page (*.html), or draw a flame graph (*.svg)", option_picture,
      FIELD(picture) },
    { "limit", 'n', "ROWS", "show no more rows", option_count, FIELD(row_limit) },
    NO_PAGER_OPTION(FIELD(no_pager)),
    { 0 },
};

const struct command diff_command = {
    .name = "diff",
    .summary = "show what changed between two profiles",
    .usage = "[OPTION]... [OLD NEW]",
    .description =
        "Says of the whole run and of each function whether it takes more time or less,\n"
        "or that this is unsure. By default it compares sps.data.old with sps.data.\n"
        "Record both with --repeat to take the spread between runs into account.",
    .groups =
        (const struct option_group[]){
            { "Options", options, 0 },
            FILTER_GROUPS(FIELD(filters)),
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps diff", "compare the last two recordings" },
            { "sps diff --fail-above 3 main.sps patch.sps", "fail a build that got 3% slower" },
            { "sps diff -o change.html", "see the same in a browser, with a flame graph" },
            { "sps diff --total --focus parse before.sps after.sps",
              "compare one part of two runs" },
            { 0 },
        },
    .run = run,
};
