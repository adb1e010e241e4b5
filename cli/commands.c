#include "cli/commands.h"

// clang-format off
const struct command *const all_commands[] = {
    &record_command,
    &report_command,
    &top_command,
    &diff_command,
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
