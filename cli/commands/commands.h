// The commands of `sps`. Each is defined in the file of its name, and listed in commands.c.
#pragma once

#include "cli/command.h"

extern const struct command cfi_command;
extern const struct command diff_command;
extern const struct command doctor_command;
extern const struct command dump_command;
extern const struct command export_command;
extern const struct command import_command;
extern const struct command info_command;
extern const struct command merge_command;
extern const struct command record_command;
extern const struct command report_command;
extern const struct command symbolize_command;
extern const struct command top_command;
extern const struct command trace_command;
extern const struct command view_command;

/** In the order of --help. Ends in NULL. */
extern const struct command *const all_commands[];
/** The examples of `sps` as a whole. */
extern const struct example first_examples[];

/** NULL if there is none. */
const struct command *find_command(const char *name);
