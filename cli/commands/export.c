// sps export
#include "cli/commands/export.h"

#include "cli/commands/commands.h"
#include "cli/export_file.h"
#include "cli/input.h"
#include "cli/program.h"
#include "pgo/pgo.h"
#include "profile/query/lookup.h"
#include "profile/sharing.h"

/** Half of the longest string that Chromium can hold. */
#define BROWSER_LIMIT (256 * MIB)

static struct error *load(const struct text_vector *inputs, const char *output,
                          struct filter_settings *filters, struct profile **ret)
{
    struct error *error;
    vector_for_each (input, inputs)
        if ((error = export_check_input(output, *input)))
            return error;
    if ((error = input_load(inputs, filters, ret)) ||
        (error = check_filter(*ret, &filters->filter)))
        return error;
    if (!profile_is_empty(*ret))
        input_warn_if_unfinished(input_name(inputs), *ret);
    return NULL;
}

struct error *export_profile(const struct text_vector *inputs, const char *output,
                             const struct export_format *format, struct filter_settings *filters,
                             bool with_arguments)
{
    SCOPED(export_file_deinit) struct export_file file = { 0 };
    SCOPED(profile_guard) struct profile *profile = NULL;
    struct error *error = load(inputs, output, filters, &profile);
    if (error)
        return error;
    filters->filter.wall |=
        opens_on_waits(profile, &filters->filter, format != &html_format && format != &svg_format);
    profile_prepare_to_share(profile, with_arguments);

    SCOPED(query_deinit) struct query query;
    filters->style.folded = format->is_folded;
    filters->filter.count_calls &= !format->has_times_and_calls;
    query_init(&query, profile, filters->style);
    query_run(&query, &filters->filter);
    if (!query.samples)
        return query_explain_emptiness(&query);

    if ((error = export_file_open(&file, output, format->is_gzipped || path_is_gzipped(output))))
        return error;
    format->write(&(struct export_job){ file.stream, &query, least_share_or(filters, 0) });
    if ((error = export_file_commit(&file)))
        return error;
    if (file.size > BROWSER_LIMIT && !format->is_folded && !format->is_gzipped)
        error_print(error_advise(
            error_create("a browser may fail to open these %s", format_size(file.size).text),
            "Narrow them with --time, --thread or --min."));
    return NULL;
}

struct settings {
    struct text_vector inputs;
    const char *output;
    /** One of these two is set. */
    const struct export_format *format;
    const struct pgo_format *pgo_format;
    const char *binary;
    bool with_arguments;
    struct filter_settings filters;
};

static void settings_deinit(struct settings *settings)
{
    vector_deinit(&settings->inputs);
    filter_settings_deinit(&settings->filters);
}

static char *list_formats(void)
{
    char *list = xstrdup("");
    for (const struct export_format *const *format = export_formats; *format; format++)
        text_append(&list, ", ", "%s", (*format)->name);
    for (const struct pgo_format *const *format = pgo_formats; *format; format++)
        text_append(&list, ", ", "%s", (*format)->name);
    return list;
}

static struct error *option_format(void *field, const char *text)
{
    struct settings *settings = field;
    SCOPED(free_guard) char *list = list_formats();
    settings->format = export_format_named(text);
    settings->pgo_format = pgo_format_named(text);
    return settings->format || settings->pgo_format
               ? NULL
               : error_create("'%s' is not one of %s", text, list);
}

static void choose_format(struct settings *settings)
{
    if (!settings->output)
        command_misused(&export_command,
                        error_create("name the file to write with -o; - is standard output"));
    if (!settings->format && !settings->pgo_format) {
        settings->format = export_format_of_path(settings->output);
        settings->pgo_format = pgo_format_of_path(settings->output);
    }
    if (!settings->format && !settings->pgo_format) {
        char *list = list_formats();
        struct error *error = error_create("'%s' names no format; give --format with one of %s",
                                           settings->output, list);
        free(list);
        command_misused(&export_command, error);
    }
    if (settings->binary && !settings->pgo_format)
        command_misused(&export_command,
                        error_create("--binary goes only with llvm-sample and bolt"));
}

static struct error *export_for_compiler(struct settings *settings)
{
    SCOPED(export_file_deinit) struct export_file file = { 0 };
    SCOPED(profile_guard) struct profile *profile = NULL;
    const char *output = settings->output;
    struct error *error = load(&settings->inputs, output, &settings->filters, &profile);
    if (error)
        return error;
    SCOPED(query_deinit) struct query query;
    query_init(&query, profile, settings->filters.style);
    query_run(&query, &settings->filters.filter);
    if (!query.samples)
        return query_explain_emptiness(&query);
    return export_file_open(&file, output, path_is_gzipped(output))
        ?: pgo_write(settings->pgo_format, &(struct pgo_job){ file.stream, &query, settings->binary, error_print })
        ?: export_file_commit(&file);
}

static int run(int argc, char **argv)
{
    SCOPED(settings_deinit) struct settings settings = { .filters = FILTER_SETTINGS_INIT };
    char **operands = command_parse(&export_command, argc, argv, &settings);
    input_add_operands(&settings.inputs, operands);
    choose_format(&settings);
    struct error *error = settings.pgo_format
                              ? export_for_compiler(&settings)
                              : export_profile(&settings.inputs, settings.output, settings.format,
                                               &settings.filters, settings.with_arguments);
    return error ? fail_with(error, EXIT_FAILURE) : EXIT_SUCCESS;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    INPUTS_OPTION(FIELD(inputs)),
    { "output", 'o', "OUT", "the file to write; - for standard output", option_text,
      FIELD(output) },
    { "format", 'f', "FORMAT",
      "html, svg, firefox, pprof, speedscope, trace-json, folded, llvm-sample or bolt; by default, "
      "the one that the name of OUT stands for",
      option_format, 0 },
    { "binary", 0, "FILE", "for llvm-sample and bolt: the program or library, or a copy of it",
      option_text, FIELD(binary) },
    { "calls", 0, NULL, "weigh a trace by its calls, not by their time", option_flag,
      FIELD(filters.filter.count_calls) },
    WITH_ARGUMENTS_OPTION(FIELD(with_arguments)),
    { 0 },
};

const struct command export_command = {
    .name = "export",
    .summary = "write a profile as a page, a picture, or for another tool",
    .usage = "[OPTION]... -o OUT [FILE]...",
    .description = "Writes a profile in another format. A name that ends in .gz gets gzipped.\n"
                   "\n"
                   "  html        *.html             a page that needs only a browser\n"
                   "  svg         *.svg              a flame graph\n"
                   "  firefox     *.json             for the Firefox Profiler\n"
                   "  pprof       *.pb.gz, *.pprof   for go tool pprof and Pyroscope\n"
                   "  speedscope  *.speedscope.json  for speedscope\n"
                   "  trace-json  *.trace.json       for Perfetto\n"
                   "  folded      *.folded           for flamegraph.pl and scripts\n"
                   "  llvm-sample *.sampleprof       for clang -fprofile-sample-use, and rustc\n"
                   "  bolt        *.fdata            for llvm-bolt",
    .groups =
        (const struct option_group[]){
            { "Options", options, 0 },
            FILTER_GROUPS(FIELD(filters)),
            { 0 },
        },
    .examples =
        (const struct example[]){
            { "sps export -o profile.html", "make a page to attach to a bug" },
            { "sps export -o cpu.pb.gz run.sps", "convert run.sps for pprof" },
            { "sps export --wall --thread worker -o waits.json.gz",
              "see one thread's waits in the Firefox Profiler" },
            { 0 },
        },
    .run = run,
};
