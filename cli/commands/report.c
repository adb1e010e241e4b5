// sps report
#include "cli/commands/commands.h"
#include "cli/filters.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "cli/program.h"
#include "profile/query/lookup.h"
#include "profile/waits.h"
#include "report/table.h"
#include "tui/terminal.h"
#include "tui/tui.h"

// So that the hottest rows of a table don't scroll off a terminal that has no pager.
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
    MODULES,
    THREADS,
    PROCESSES,
    COMMANDS,
    CGROUPS,
    LOCKS,
    SEQUENCE,
    MARKERS,
    FOLDED,
    ANNOTATE,
    TUI,
    VIEW_COUNT
};

/** What a view is, and so which options apply to it. */
enum view_trait {
    /** It takes --json and --limit. */
    HAS_ROWS = 1,
    /** Its last rows matter least. */
    IS_TABLE = 2,
    IS_TREE = 4,
};

#define ORDERS_OF_LINES (1U << BY_SELF | 1U << BY_TOTAL)

struct view {
    const char *option;
    void (*print)(const struct report *report);
    double least_share;
    unsigned traits;
    /** A bit for each order that --sort may ask for. */
    unsigned orders;
};

static const struct view views[VIEW_COUNT] = {
    [FLAT] = { "flat", report_flat, 0.001, HAS_ROWS | IS_TABLE, .orders = ~0U },
    [TREE] = { "tree", report_tree, 0.005, .traits = HAS_ROWS | IS_TREE },
    [CALLERS] = { "callers", report_callers, 0.005, .traits = HAS_ROWS | IS_TREE },
    [LINES] = { "lines", report_lines, 0.001, HAS_ROWS | IS_TABLE, .orders = ORDERS_OF_LINES },
    [MODULES] = { "modules", report_modules, 0, HAS_ROWS | IS_TABLE,
                  .orders = ORDERS_OF_LINES | 1U << BY_NAME | 1U << BY_MODULE },
    [THREADS] = { "threads", report_threads, 0, .traits = HAS_ROWS | IS_TABLE },
    [SEQUENCE] = { "sequence", report_sequence, 0, .traits = HAS_ROWS | IS_TABLE },
    [PROCESSES] = { "processes", report_processes, 0, .traits = HAS_ROWS | IS_TABLE },
    [COMMANDS] = { "commands", report_commands, 0, .traits = HAS_ROWS | IS_TABLE },
    [CGROUPS] = { "cgroups", report_cgroups, 0, .traits = HAS_ROWS | IS_TABLE },
    [LOCKS] = { "locks", report_locks, 0.005, .traits = HAS_ROWS },
    [MARKERS] = { "markers", report_markers, 0.005, .traits = HAS_ROWS },
    [FOLDED] = { "folded", report_folded, .least_share = 0 },
    [ANNOTATE] = { "annotate", .least_share = 0.005 },
    [TUI] = { .option = "tui" },
};

struct settings {
    struct text_vector inputs;
    bool wanted[VIEW_COUNT];
    const char *annotated;
    /** HOTSPOT_ORDER_COUNT unless --sort was given. */
    enum hotspot_order order;
    unsigned row_limit;
    bool json;
    bool unfolds;
    bool no_pager;
    struct filter_settings filters;
};

static void settings_deinit(struct settings *settings)
{
    vector_deinit(&settings->inputs);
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

static void check_options(const struct settings *settings, const struct view *view)
{
    const char *stray = NULL;
    if (!(view->traits & HAS_ROWS))
        stray = settings->json ? "--json" : settings->row_limit ? "--limit" : NULL;
    if (settings->unfolds && !(view->traits & IS_TREE))
        stray = "--unfold";
    if (settings->order != HOTSPOT_ORDER_COUNT && !(view->orders >> settings->order & 1))
        stray = view->orders ? "that key of --sort" : "--sort";
    if (stray)
        command_misused(&report_command,
                        error_create("%s does not apply to --%s", stray, view->option));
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
    enum measure_kind kind =
        profile->measures.items[filter_measure(&settings->filters.filter, profile)].kind;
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
    if ((id == COMMANDS || (id == PROCESSES && settings->json)) && kind == MEASURE_COUNTS)
        return error_advise(error_create("folded stacks have no commands"), "Try --threads.");
    if (id == LOCKS &&
        !measure_of(profile, filter_measure(&settings->filters.filter, profile)).intervals)
        return error_advise(error_create("locks need wall time, which this does not have"),
                            "Record with 'sps record --wall'.");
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

static size_t usual_row_limit(const struct settings *settings, enum view_id id, bool may_scroll_off)
{
    if (may_scroll_off && views[id].traits & IS_TABLE && settings->filters.least_share < 0)
        return ROWS_ON_A_TERMINAL;
    return id == SEQUENCE && settings->filters.least_share != 0 ? SINGLE_CALLS : 0;
}

static struct error *print(const struct settings *settings, enum view_id id, struct query *query)
{
    name_id annotated = NO_NAME;
    struct error *error;
    if (id == ANNOTATE && (error = query_find_function(query, settings->annotated, &annotated)))
        return error;

    struct report report = report_to(stdout, query);
    report.json = settings->json;
    report.unfolds = settings->unfolds || settings->filters.least_share == 0;
    report.order = settings->order;
    report.least_share =
        least_share_or(&settings->filters, report.json ? 0 : usual_least_share(id, query));
    bool is_paged = !settings->no_pager && pager_start(&report);
    report.row_limit = settings->row_limit;
    if (!report.row_limit && !report.json)
        report.row_limit = usual_row_limit(settings, id, report.width && !is_paged);

    if (id != FOLDED && !report.json) {
        SCOPED(sample_counts_deinit)
        struct sample_counts counts = count_samples(query->profile, query->measure.id);
        report_header(&report, &counts);
    }
    if (id == ANNOTATE)
        report_annotation(&report, annotated, &settings->filters.code);
    else
        views[id].print(&report);
    return pager_finish(&report);
}

static struct error *show(struct settings *settings, enum view_id id, struct query *query)
{
    struct filter *filter = &settings->filters.filter;
    struct error *error = check_view(settings, id, query->profile);
    if (error)
        return error;
    // Scripts look for "[blocked: SYSCALL]" at the end of a line.
    if (id == FOLDED)
        profile_drop_wait_objects(query->profile);
    filter->wall |= id == LOCKS || opens_on_waits(query->profile, filter, id == FOLDED);
    // The screens run a query of their own; this one is only to refuse a filter that is no use.
    if (id == TUI && query->profile->samples.count && filter_keeps_all(filter))
        return browse(&settings->filters, query->profile);
    if (id == TREE && query->profile->samples.count && !filter->wall &&
        !query->profile->blocks.count)
        query->tree_share =
            least_share_or(&settings->filters, settings->json ? 0 : views[id].least_share);
    query_run(query, filter);
    // Commands that only sleep, or are too short for a sample, still have their times.
    bool needs_no_samples =
        id == MARKERS || ((id == PROCESSES || id == COMMANDS) && filter_keeps_all(filter) &&
                          query->profile->threads.count);
    if (!query->samples && !needs_no_samples)
        return query_explain_emptiness(query);
    return id == TUI ? browse(&settings->filters, query->profile) : print(settings, id, query);
}

static int run(int argc, char **argv)
{
    SCOPED(settings_deinit)
    struct settings settings = { .order = HOTSPOT_ORDER_COUNT, .filters = FILTER_SETTINGS_INIT };
    char **operands = command_parse(&report_command, argc, argv, &settings);
    input_add_operands(&settings.inputs, operands);
    settings.wanted[ANNOTATE] = settings.annotated;
    enum view_id view = choose_view(&settings);
    check_options(&settings, &views[view]);
    if (settings.order == HOTSPOT_ORDER_COUNT)
        settings.order = view == FLAT && settings.filters.filter.count_calls ? BY_CALLS : BY_SELF;
    settings.filters.style.folded = view == FOLDED;
    settings.filters.filter.shape.is_bottom_up = view == CALLERS;

    SCOPED(profile_guard) struct profile *profile = NULL;
    struct error *error = input_load(&settings.inputs, &settings.filters, &profile);
    if (error)
        return fail_with(error, EXIT_FAILURE);
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, settings.filters.style);
    error = show(&settings, view, &query);
    if ((error || view == FOLDED || view == TUI || settings.json) && !profile_is_empty(profile))
        input_warn_if_unfinished(input_name(&settings.inputs), profile);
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
    { "modules", 0, NULL, "the time in each binary", option_flag, FIELD(wanted[MODULES]) },
    { "annotate", 0, "FUNCTION", "its source lines and instructions", option_text,
      FIELD(annotated) },
    { "threads", 0, NULL, "processes and threads", option_flag, FIELD(wanted[THREADS]) },
    { "sequence", 0, NULL, "the single calls of a trace, in order of time", option_flag,
      FIELD(wanted[SEQUENCE]) },
    { "processes", 0, NULL, "processes, with their command lines and times", option_flag,
      FIELD(wanted[PROCESSES]) },
    { "commands", 0, NULL, "the programs of a build or a script, and when each ran", option_flag,
      FIELD(wanted[COMMANDS]) },
    { "cgroups", 0, NULL, "control groups, such as services and containers (after record -a)",
      option_flag, FIELD(wanted[CGROUPS]) },
    { "locks", 0, NULL,
      "locks by the time waited for them, and their holders (after record --wall)", option_flag,
      FIELD(wanted[LOCKS]) },
    { "markers", 0, NULL, "how long the program's spans and the profiler's own work took",
      option_flag, FIELD(wanted[MARKERS]) },
    { "folded", 0, NULL, "a line a stack, for flame graphs and scripts", option_flag,
      FIELD(wanted[FOLDED]) },
    { "tui", 0, NULL, "browse it on the screens of sps-top", option_flag, FIELD(wanted[TUI]) },
    { 0 },
};

static const struct option_spec options[] = {
    INPUTS_OPTION(FIELD(inputs)),
    { "sort", 0, "KEY",
      "order --flat or --modules by self (default), total, name or module, and --lines by the "
      "first "
      "two; a trace's --flat also by calls, mean or longest",
      option_order, FIELD(order) },
    { "calls", 0, NULL,
      "for a trace: order by calls, show rare ones too, and count calls in --folded", option_flag,
      FIELD(filters.filter.count_calls) },
    { "limit", 'n', "ROWS",
      "show no more rows (default: 30 for a table on a terminal with no pager)", option_count,
      FIELD(row_limit) },
    { "unfold", 0, NULL, "in a tree, give each frame a row of its own", option_flag,
      FIELD(unfolds) },
    { "json", 0, NULL, "print a table or a tree as JSON, with all of its rows", option_flag,
      FIELD(json) },
    NO_PAGER_OPTION(FIELD(no_pager)),
    { 0 },
};

const struct command report_command = {
    .name = "report",
    .summary = "show a profile",
    .usage = "[VIEW] [OPTION]... [FILE]...",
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
            { "sps report --tree --mine", "show your own code in sps.data as a call tree" },
            { "sps report --callers --root malloc", "find who allocates" },
            { "sps report --tree --marker request --longer-than 50ms", "see only slow requests" },
            { "sps report --annotate parse", "see which lines of a function are slow" },
            { "sps report --thread worker --time 2s..3s run.sps", "look at one thread's stall" },
            { 0 },
        },
    .run = run,
};
