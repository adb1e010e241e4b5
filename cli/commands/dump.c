// sps dump
#include "report/dump.h"
#include "cli/commands/commands.h"
#include "cli/program.h"
#include "report/table.h"
#include "session/dump.h"

struct settings {
    struct u32_vector pids;
    bool json;
    bool no_children;
    struct filter filter;
    struct name_style style;
};

static void settings_deinit(struct settings *settings)
{
    vector_deinit(&settings->pids);
    filter_deinit(&settings->filter);
}

static bool has_any_stack(const struct dump *dump)
{
    vector_for_each (thread, &dump->threads)
        if (thread->stack)
            return true;
    return false;
}

static void print(const struct dump *dump, const struct settings *settings)
{
    SCOPED(query_deinit) struct query query;
    query_init(&query, dump->profile, settings->style);
    query_run(&query, &settings->filter);
    struct report report = report_to(stdout, &query);
    report.json = settings->json;
    report_dump(&report, dump);
}

static int run(int argc, char **argv)
{
    SCOPED(settings_deinit) struct settings settings = { 0 };
    for (char **operand = command_parse(&dump_command, argc, argv, &settings); *operand;
         operand++) {
        struct error *error = option_ids(&settings.pids, *operand);
        if (error)
            command_misused(&dump_command, error);
    }
    if (settings.pids.count != 1)
        command_misused(&dump_command, error_create("name one process by its id"));

    SCOPED(dump_deinit) struct dump dump = { 0 };
    struct dump_options options = { (pid_t)settings.pids.items[0], !settings.no_children };
    struct error *error = dump_take(&options, &dump);
    if (error)
        return fail_with(error, EXIT_FAILURE);
    print(&dump, &settings);
    vector_for_each (problem, &dump.problems)
        error_print(TAKE(*problem));
    return dump.problems.count && !has_any_stack(&dump) ? EXIT_FAILURE : EXIT_SUCCESS;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
    { "pid", 'p', "PID", "the process, in place of the operand", option_ids, FIELD(pids) },
    { "no-children", 0, NULL, "leave out its descendants", option_flag, FIELD(no_children) },
    { "json", 0, NULL, "print JSON, for scripts", option_flag, FIELD(json) },
    { "mine", 0, NULL, "show only the frames of the program's own code", option_flag,
      FIELD(filter.shape.mine) },
    { "runtime-frames", 0, NULL, "keep an interpreter's own C frames between those of its program",
      option_flag, FIELD(filter.runtime_frames) },
    { "full-names", 0, NULL, "keep templates and parameters in names", option_flag,
      FIELD(style.full) },
    { 0 },
};

const struct command dump_command = {
    .name = "dump",
    .summary = "show what each thread is doing now, and who it waits for",
    .usage = "[OPTION]... PID",
    .description =
        "Prints the stack of each thread of a process and its descendants, and the lock,\n"
        "thread, child, file, pipe or socket that it waits for. Deadlocks come first.\n"
        "It wakes no thread that sleeps.",
    .groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
    .examples =
        (const struct example[]){
            { "sps dump 1234", "see why a process hangs" },
            { "sps dump --json 1234 | jq .deadlocks", "check for a deadlock from a script" },
            { 0 },
        },
    .run = run,
};
