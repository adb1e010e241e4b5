// sps report
#include "cli/commands/commands.h"
#include "cli/filters.h"
#include "cli/input.h"
#include "cli/program.h"
#include "profile/query/lookup.h"
#include "report/table.h"
#include "tui/terminal.h"
#include "tui/tui.h"

// So that the hottest rows of a table don't scroll off a terminal.
enum {
    ROWS_ON_A_TERMINAL = 30
};

enum {
    /** A trace has millions, so even a pipe gets only this many unless more are asked for. */
    SINGLE_CALLS = 10000,
    /** The tree of a trace with no more paths is shown whole. */
    FEW_PATHS = 100
};

enum view_id {
    FLAT,
    TREE,
    CALLERS,
    LINES,
    THREADS,
    PROCESSES,
    CGROUPS,
    SEQUENCE,
    MARKERS,
    FOLDED,
    ANNOTATE,
    TUI,
    VIEW_COUNT
};

struct view {
    void (*print)(const struct report *report);
    double least_share;
    bool is_table;
};

static const struct view views[VIEW_COUNT] = {
    [FLAT] = { report_flat, 0.001, .is_table = true },
    [TREE] = { report_tree, 0.005, .is_table = false },
    [CALLERS] = { report_callers, 0.005, .is_table = false },
    [LINES] = { report_lines, 0.001, .is_table = true },
    [THREADS] = { report_threads, 0, .is_table = true },
    [SEQUENCE] = { report_sequence, 0, .is_table = true },
    [PROCESSES] = { report_processes, 0, .is_table = true },
    [CGROUPS] = { report_cgroups, 0, .is_table = true },
    [MARKERS] = { report_markers, 0.005, .is_table = false },
    [FOLDED] = { report_folded, 0, .is_table = false },
    [ANNOTATE] = { NULL, 0.005, .is_table = false },
};

struct settings {
    const char *input;
    bool wanted[VIEW_COUNT];
    const char *annotated;
    enum hotspot_order order;
    unsigned row_limit;
    struct filter_settings filters;
};

static void settings_deinit(struct settings *settings)
{
    filter_settings_deinit(&settings->filters);
}

static enum view_id choose_view(const struct settings *settings)
{
    enum view_id chosen = FLAT;
    int count = 0;
    for (enum view_id id = 0; id < VIEW_COUNT; id++) {
        count += settings->wanted[id];
        chosen = settings->wanted[id] ? id : chosen;
    }
    if (count > 1)
        command_misused(&report_command, error_create("choose one view at a time"));
    return chosen;
}

static struct error *browse(struct filter_settings *filters, struct profile *profile)
{
    struct error *error = terminal_open();
    if (error)
        return error->advice ? error : error_advise(error, "Leave out --tui for a text view.");
    program_on_fatal(EXIT_FAILURE, terminal_close);
    struct tui *tui = tui_create(&(struct tui_options){ .profile = profile,
                                                        .filter = &filters->filter,
                                                        .style = filters->style,
                                                        .least_share = least_share_or(filters, 0),
                                                        .code = &filters->code });
    while (tui_step(tui))
        terminal_wait(NULL, 0, WAIT_FOR_EVER);
    tui_destroy(tui);
    terminal_close();
    return NULL;
}

static struct error *check_view(const struct settings *settings, enum view_id id,
                                const struct profile *profile)
{
    enum measure_kind kind = measure_of(profile, settings->filters.filter.measure).kind;
    if (id == ANNOTATE && kind == MEASURE_COUNTS)
        return error_advise(error_create("folded stacks have no lines or addresses"),
                            "Try --tree --focus FUNCTION.");
    if (id == ANNOTATE && kind == MEASURE_CALLS)
        return error_advise(error_create("a trace has the times of calls, not of lines"),
                            "Try --tree --focus FUNCTION, or sample with 'sps record'.");
    if ((id == SEQUENCE || settings->order >= BY_CALLS) && kind != MEASURE_CALLS &&
        profile->samples.count)
        return error_advise(error_create("the profile has samples, not calls"),
                            "Build with -finstrument-functions, and record with 'sps trace'.");
    if (settings->wanted[CGROUPS] && !profile->facts.whole_machine)
        return explain_no_cgroups();
    return check_filter(profile, &settings->filters.filter);
}

/** A function that takes no time may still have its exact count of calls to show. */
static double usual_least_share(enum view_id id, const struct query *query)
{
    bool shows_all = id == FLAT || query->filter->count_calls || query->paths.count <= FEW_PATHS;
    return query_has_call_counts(query) && id != MARKERS && shows_all ? 0 : views[id].least_share;
}

static struct error *show(struct settings *settings, enum view_id id, struct query *query)
{
    const struct filter *filter = &settings->filters.filter;
    struct error *error = check_view(settings, id, query->profile);
    if (error)
        return error;
    // The screens run a query of their own; this one is only to refuse a filter that is no use.
    if (id == TUI && query->profile->samples.count && filter_keeps_all(filter))
        return browse(&settings->filters, query->profile);
    if (id == TREE && query->profile->samples.count && !filter->wall)
        query->tree_share = least_share_or(&settings->filters, views[id].least_share);
    query_run(query, filter);
    if (!query->samples && id != MARKERS)
        return query_explain_emptiness(query);
    if (id == TUI)
        return browse(&settings->filters, query->profile);
    name_id annotated = NO_NAME;
    if (id == ANNOTATE && (error = query_find_function(query, settings->annotated, &annotated)))
        return error;

    struct report report = report_to(stdout, query);
    report.least_share = least_share_or(&settings->filters, usual_least_share(id, query));
    report.order = settings->order == BY_SELF && filter->count_calls ? BY_CALLS : settings->order;
    report.row_limit = settings->row_limit;
    if (!report.row_limit && report.width && views[id].is_table &&
        settings->filters.least_share < 0)
        report.row_limit = ROWS_ON_A_TERMINAL;
    if (!report.row_limit && id == SEQUENCE && settings->filters.least_share != 0)
        report.row_limit = SINGLE_CALLS;

    SCOPED(sample_counts_deinit)
    struct sample_counts counts = count_samples(query->profile, query->measure.id);
    if (id != FOLDED)
        report_header(&report, &counts);
    if (id == ANNOTATE)
        report_annotation(&report, annotated, &settings->filters.code);
    else
        views[id].print(&report);
    return NULL;
}

static int run(int argc, char **argv)
{
    SCOPED(settings_deinit) struct settings settings = { .filters = FILTER_SETTINGS_INIT };
    char **operands = command_parse(&report_command, argc, argv, &settings);
    const char *path = command_input(&report_command, settings.input, operands);
    settings.wanted[ANNOTATE] = settings.annotated;
    enum view_id view = choose_view(&settings);
    settings.filters.style.folded = view == FOLDED;

    SCOPED(profile_guard) struct profile *profile = NULL;
    struct error *error = profile_load(path, &profile, NULL);
    if (error)
        return fail_with(error, EXIT_FAILURE);
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, settings.filters.style);
    error = show(&settings, view, &query);
    if (error || view == FOLDED || view == TUI)
        input_warn_if_unfinished(path, profile);
    return error ? fail_with(error, EXIT_FAILURE) : EXIT_SUCCESS;
}

static struct error *option_order(void *field, const char *text)
{
    return option_choose(text, hotspot_order_names, HOTSPOT_ORDER_COUNT, field);
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec view_options[] = {
    { "flat", 0, NULL, "functions by their self and total time (default)", option_flag,
      FIELD(wanted[FLAT]) },
    { "tree", 0, NULL, "the call tree, from the roots down", option_flag, FIELD(wanted[TREE]) },
    { "callers", 0, NULL, "the call tree, from the hot functions up", option_flag,
      FIELD(wanted[CALLERS]) },
    { "lines", 0, NULL, "the hottest source lines", option_flag, FIELD(wanted[LINES]) },
    { "annotate", 0, "FUNCTION", "its source lines and instructions", option_text,
      FIELD(annotated) },
    { "threads", 0, NULL, "processes and threads", option_flag, FIELD(wanted[THREADS]) },
    { "sequence", 0, NULL, "the single calls of a trace, in order of time", option_flag,
      FIELD(wanted[SEQUENCE]) },
    { "processes", 0, NULL, "processes alone", option_flag, FIELD(wanted[PROCESSES]) },
    { "cgroups", 0, NULL, "control groups, such as services and containers (after record -a)",
      option_flag, FIELD(wanted[CGROUPS]) },
    { "markers", 0, NULL, "how long the program's spans and the profiler's own work took",
      option_flag, FIELD(wanted[MARKERS]) },
    { "folded", 0, NULL, "a line a stack, for flame graphs and scripts", option_flag,
      FIELD(wanted[FOLDED]) },
    { "tui", 0, NULL, "browse it on the screens of sps-top", option_flag, FIELD(wanted[TUI]) },
    { 0 },
};

static const struct option_spec options[] = {
    INPUT_OPTION(FIELD(input)),
    { "sort", 0, "KEY",
      "order --flat by self (default), total, name or module; in a trace, also by calls, mean "
      "or longest",
      option_order, FIELD(order) },
    { "calls", 0, NULL,
      "for a trace: order by calls, show rare ones too, and count calls in --folded", option_flag,
      FIELD(filters.filter.count_calls) },
    { "limit", 'n', "ROWS", "show no more rows (default: 30 for a table on a terminal)",
      option_count, FIELD(row_limit) },
    { 0 },
};

const struct command report_command = {
    .name = "report",
    .summary = "show a profile",
    .usage = "[VIEW] [OPTION]... [FILE]",
    .description = "Shows where the time in a profile went. Self is the time in a function's own\n"
                   "code; total adds the time in what it calls.",
    .groups =
        (const struct option_group[]){
            { "Views", view_options, 0 },
            { "Options", options, 0 },
            FILTER_GROUPS(FIELD(filters)),
            { "Source files", source_options, FIELD(filters) },
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps report --tree", "show sps.data as a call tree" },
            { "sps report --callers --focus malloc", "find who allocates" },
            { "sps report --tree --marker request --longer-than 50ms", "see only slow requests" },
            { "sps report --annotate parse", "see which lines of a function are slow" },
            { "sps report --thread worker --time 2s..3s run.sps", "look at one thread's stall" },
            { 0 },
        },
    .run = run,
};
