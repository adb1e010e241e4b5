#include "cli/commands/commands.h"

#include <string.h>

// clang-format off
const struct command *const all_commands[] = {
    &record_command,
    &trace_command,
    &report_command,
    &view_command,
    &top_command,
    &dump_command,
    &diff_command,
    &merge_command,
    &info_command,
    &symbolize_command,
    &export_command,
    &import_command,
    &cfi_command,
    &doctor_command,
    NULL,
};
// clang-format on

const struct example first_examples[] = {
    { "sps record -- ./app input.txt", "run a program, and record where its time goes" },
    { "sps report --tree", "show that recording as a call tree" },
    { "sps top -p 1234", "watch a running process" },
    { 0 },
};

const struct command *find_command(const char *name)
{
    const struct command *const *command = all_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}
