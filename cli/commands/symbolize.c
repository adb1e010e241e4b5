// sps symbolize
#include "base/clock.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/program.h"
#include "module/debug_files.h"
#include "module/debuginfod.h"
#include "profile/file/original.h"
#include "record/names/naming.h"
#include "session/launch.h"
#include "session/outputs/sink.h"

#define DEFAULT_TIMEOUT (60 * NS_PER_SECOND)
#define CLEAR_LINE "\r\033[K"

struct settings {
    const char *input;
    const char *output;
    struct text_vector symbols;
    bool debuginfod;
    uint64_t timeout;
};

struct job {
    struct profile *profile;
    struct debug_search *search;
    /** NULL unless it was asked for. */
    struct debuginfod *debuginfod;
    size_t improved;
    size_t unnamed;
};

static size_t count_lines(const struct profile *profile, const struct profile_frame *frame)
{
    size_t count = 0;
    for (size_t i = 0; i < frame->place_count; i++)
        count += profile->places.items[frame->first_place + i].line != 0;
    return count;
}

/** A frame with labels is stored with a stand-in where its function has no name. */
static bool has_name(struct profile *profile, frame_id id)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    if (!frame->named)
        return false;
    const struct profile_place *places = &profile->places.items[frame->first_place];
    return !places[frame->place_count > 1].label_site ||
           places->function != profile_stand_in(profile, id);
}

/** Takes `places` if they tell more than the frame does. A function that has a name keeps it. */
static bool improve_frame(struct profile *profile, frame_id id, struct source_places *places)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    if (!places->count || !*places->items->function)
        return false;
    if (has_name(profile, id)) {
        size_t old_lines = count_lines(profile, frame);
        size_t lines = 0;
        vector_for_each (place, places)
            lines += place->line != 0;
        if (places->count < frame->place_count || lines < old_lines ||
            (places->count == frame->place_count && lines == old_lines))
            return false;
        function_id known = profile->places.items[frame->first_place].function;
        const struct profile_function *function = &profile->functions.items[known];
        // Its caller has told which twin it is, and the lines may be another's.
        if (places->items->identity.kind == FUNCTION_FOLDED && function->kind != FUNCTION_FOLDED)
            return false;
        places->items->function = profile_string(profile, function->name);
    }
    name_frame(profile, id, places->items, places->count);
    return true;
}

static bool name_again(struct profile *profile, struct symbolizer *symbolizer, frame_id id)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    SCOPED(labels_deinit) struct labels labels = { 0 };
    SCOPED(labelled_places_deinit) struct labelled_places found = { 0 };
    frame_labels(profile, id, &labels);
    if (!labels.count)
        symbolizer_lookup(symbolizer, frame->svma, frame->start_svma, &found.places);
    else if (labels.count < frame->place_count) // else it is from --stacks labels
        symbolizer_lookup_labelled(symbolizer, frame->svma, frame->start_svma, &labels, &found);
    return improve_frame(profile, id, &found.places);
}

static void withdraw_name_notes(struct profile *profile, module_id module)
{
    vector_for_each (note, &profile->notes)
        if (note->topic == NOTE_NAMES && note->module == module)
            note->cause = note->advice = 0;
}

/** Only the binary knows its PLT stubs and its Go table. */
static struct module *open_module(const struct job *job, const struct profile_module *recorded)
{
    const char *path = profile_string(job->profile, recorded->path);
    struct build_id id = build_id_from_hex(profile_string(job->profile, recorded->build_id));
    const char *given = debug_search_by_id(job->search, &id, DEBUG_CODE);
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    error_destroy(elf_file_open(given ? given : path, &file));
    bool is_same = file && id.size && build_id_equal(&file->build_id, &id);
    struct module *module = module_create(path, "", &id, is_same ? TAKE(file) : NULL, job->search);
    if (!is_same)
        module->base_svma = recorded->base_svma;
    return module;
}

static void show_progress(const char *name, uint64_t received, uint64_t total)
{
    fputs(CLEAR_LINE "Fetching the debug file of ", stderr);
    text_print(stderr, name);
    if (total)
        fprintf(stderr, ": %s of %s", format_size(received).text, format_size(total).text);
}

static void fetch_if_needed(const struct job *job, const struct module *module,
                            const struct u32_vector *frames)
{
    if (debug_search_by_id(job->search, &module->build_id, DEBUG_DWARF))
        return;
    vector_for_each (id, frames)
        if (count_lines(job->profile, &job->profile->frames.items[*id]))
            return;
    struct error *error =
        debuginfod_fetch(job->debuginfod, basename(module->path), &module->build_id, job->search);
    if (isatty(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
    if (error)
        error_print(error);
}

/** Why nothing was found for a module whose functions lack names. */
static struct error *explain_miss(const struct job *job, const struct module *module)
{
    const char *name = basename(module->path);
    if (!module->build_id.size)
        return error_advise(
            error_create("%s has no build id, so no file can be matched to it", name),
            "Link it with -Wl,--build-id, and record again.");
    struct build_id_text id = build_id_to_hex(&module->build_id);
    static const char *const endings[] = { "", ".debug", ".dbg", ".sym" };
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        SCOPED(free_guard) char *usual = xasprintf("%s%s", name, endings[i]);
        const char *namesake = debug_search_by_name(job->search, usual, &(size_t){ 0 });
        if (namesake)
            return error_advise(error_create("%s is damaged, stripped or of another build than the "
                                             "%s that was recorded",
                                             namesake, name),
                                "Look for the debug file with build id %s.", id.text);
    }
    return error_advise(
        error_create("no debug file was found for %s", name),
        "Install its debug package, or give --symbols a folder that has build id %s.", id.text);
}

static void report_problems(struct job *job, module_id id, struct symbolizer *symbolizer,
                            bool as_notes)
{
    for (struct error *problem; (problem = symbolizer_take_problem(symbolizer));) {
        if (as_notes)
            profile_note(job->profile, NOTE_NAMES, id, problem->message, problem->advice);
        // The advice may be to run this very command.
        free(TAKE(problem->advice));
        error_print(problem);
    }
}

static void symbolize_module(struct job *job, module_id id, const struct u32_vector *frames)
{
    struct profile *profile = job->profile;
    SCOPED(module_guard) struct module *module = open_module(job, &profile->modules.items[id]);
    if (job->debuginfod && module->build_id.size)
        fetch_if_needed(job, module, frames);

    SCOPED(symbolizer_guard) struct symbolizer *symbolizer = symbolizer_create(module, true);
    size_t improved = 0;
    size_t unnamed = 0;
    vector_for_each (each, frames) {
        improved += name_again(profile, symbolizer, *each);
        unnamed += !has_name(profile, *each);
    }
    job->improved += improved;
    job->unnamed += unnamed;

    if (improved)
        withdraw_name_notes(profile, id);
    report_problems(job, id, symbolizer, improved);
    bool had_file = module_debug_file(module) ||
                    debug_search_by_id(job->search, &module->build_id, DEBUG_BREAKPAD);
    if (unnamed && !had_file && *module->path == '/')
        error_print(explain_miss(job, module));
}

static void symbolize_all(struct job *job)
{
    const struct profile *profile = job->profile;
    SCOPED(free_guard)
    struct u32_vector *by_module = xcalloc(profile->modules.count, sizeof *by_module);
    for (frame_id id = 0; id < profile->frames.count; id++)
        vector_push(&by_module[profile->frames.items[id].module], id);
    for (module_id id = 0; id < profile->modules.count; id++) {
        if (id && by_module[id].count)
            symbolize_module(job, id, &by_module[id]);
        vector_deinit(&by_module[id]);
    }
}

/** Rewriting such a file would lose what is yet to come, or what follows the damage. */
static struct error *check_replaceable(const struct profile *profile, const char *input)
{
    if (profile->facts.finished)
        return NULL;
    return error_advise(error_create("%s is unfinished or damaged, so it is not replaced", input),
                        "Name a new file with -o.");
}

/** `stamp` is that of the input before it was read. */
static struct error *save(struct sink *sink, const char *path, const struct profile *profile,
                          const struct profile_original *original, const char *input,
                          struct file_stamp stamp)
{
    bool is_input =
        strcmp(path, input) == 0 || (stamp.inode && shelf_still_has(AT_FDCWD, path, stamp));
    struct error *error;
    survive_failed_writes();
    if ((error = profile_writer_create_to_revise(path, original, &sink->writer)) ||
        (error = profile_writer_revise(sink->writer, original, profile)))
        return error;
    if (!is_input)
        return sink_commit(sink);
    struct output *output = profile_writer_output(sink->writer);
    output->earlier = stamp;
    return output_commit_in_place(output);
}

static struct error *symbolize(const struct settings *settings, const char *input)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    SCOPED(debug_search_guard) struct debug_search *search = debug_search_create();
    SCOPED(debuginfod_guard) struct debuginfod *debuginfod = NULL;
    SCOPED(profile_original_deinit) struct profile_original original = { 0 };
    struct file_stamp stamp = shelf_stamp(AT_FDCWD, input);
    struct error *error = profile_load_to_revise(input, &profile, &original);
    if (!error && !settings->output)
        error = check_replaceable(profile, input);
    for (size_t i = 0; i < settings->symbols.count && !error; i++)
        error = debug_search_add(search, settings->symbols.items[i]);
    struct debuginfod_watcher watcher = { clock_now() + settings->timeout,
                                          isatty(STDERR_FILENO) ? show_progress : NULL };
    if (error || (settings->debuginfod && (error = debuginfod_create(watcher, &debuginfod))))
        return error;

    struct job job = { .profile = profile, .search = search, .debuginfod = debuginfod };
    symbolize_all(&job);
    const char *output = settings->output ? settings->output : input;
    bool writes = job.improved || settings->output;
    SCOPED(sink_deinit) struct sink sink = { .path = output };
    if (writes && (error = save(&sink, output, profile, &original, input, stamp)))
        return error;
    text_print_line(stderr, "%s address%s gained a name or lines; %s still without a name. %s %s.",
                    format_count(job.improved).text, job.improved == 1 ? "" : "es",
                    format_count(job.unnamed).text, writes ? "Wrote" : "No change to", sink.path);
    return NULL;
}

static int run(int argc, char **argv)
{
    struct settings settings = { .timeout = DEFAULT_TIMEOUT };
    char **operands = command_parse(&symbolize_command, argc, argv, &settings);
    const char *input = command_input(&symbolize_command, settings.input, operands);
    if (!settings.output && strcmp(input, "-") == 0)
        settings.output = input;
    struct error *error = symbolize(&settings, input);
    vector_deinit(&settings.symbols);
    return error ? fail_with(error, EXIT_FAILURE) : EXIT_SUCCESS;
}

static const struct option_spec options[] = {
    INPUT_OPTION(offsetof(struct settings, input)),
    { "output", 'o', "FILE", "where to write (default: in place); an earlier one becomes FILE.old",
      option_text, offsetof(struct settings, output) },
    { "symbols", 's', "DIR", "a folder to search, or one file; may be repeated", option_list,
      offsetof(struct settings, symbols) },
    { "debuginfod", 0, NULL, "also ask the servers in $DEBUGINFOD_URLS", option_flag,
      offsetof(struct settings, debuginfod) },
    { "timeout", 0, "DURATION", "stop fetching after this long in all (default: 60s)",
      option_period, offsetof(struct settings, timeout) },
    { 0 },
};

const struct command symbolize_command = {
    .name = "symbolize",
    .summary = "add names from debug files that the recording lacked",
    .usage = "[OPTION]... [FILE]",
    .description =
        "Names a profile's functions again, from debug files, unstripped binaries or\n"
        "Breakpad .sym files, which are matched by build id. It also finds debug packages\n"
        "that were installed after the recording. No name is lost.",
    .groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
    .examples =
        (const struct example[]){
            { "sps symbolize --symbols build/", "name a stripped program in sps.data" },
            { "sps symbolize --debuginfod -o named.sps run.sps", "fetch the system's debug files" },
            { 0 },
        },
    .run = run,
};
