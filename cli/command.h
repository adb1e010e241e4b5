// A command and its options, as tables. Parsing, --help, manual pages and completions are made
// from them.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/values.h"
#include "profile/file/reader.h"

struct option_spec {
    /** Without its dashes. */
    const char *name;
    /** 0 if it has no short form. */
    char letter;
    /**
     * What --help calls its value, such as "FILE" or "perf|ptrace"; NULL if it takes none.
     * packaging/values.c says which names get completed.
     */
    const char *value;
    const char *help;
    option_setter *set;
    /** Of its field, within the settings of its group. */
    size_t offset;
};

// Every command has these.
extern const struct option_spec help_option;
extern const struct option_spec version_option;

struct option_group {
    const char *title;
    /** Ends with an empty entry. */
    const struct option_spec *options;
    /** Of the group's settings, within the command's. */
    size_t offset;
};

struct example {
    const char *line;
    const char *purpose;
};

struct command {
    const char *name;
    /** A few words, for the list of commands. */
    const char *summary;
    /** What follows the command's name; one line for each form. */
    const char *usage;
    /** Lines of at most 80 columns. */
    const char *description;
    /** Each of these ends with an empty entry. */
    const struct option_group *groups;
    const struct example *examples;
    /** Its operands are a program and its arguments, so the first one ends the options. */
    bool launches;
    /** `argv[0]` is the command's name. Returns the exit status. */
    int (*run)(int argc, char **argv);
};

/**
 * Stores the options in `settings`, and returns the operands, which end in NULL. It exits after
 * --help, --version and wrong usage.
 */
char **command_parse(const struct command *command, int argc, char **argv, void *settings);
void command_print_help(const struct command *command, FILE *out);
void print_examples(const struct example *examples, FILE *out);

/** Prints `error`, and exits with EXIT_USAGE. */
_Noreturn void command_misused(const struct command *command, struct error *error);
/** The profile to read: `input` (from -i), or the only operand, or the default. */
const char *command_input(const struct command *command, const char *input, char **operands);

/** The option -i, for the `const char *` at `offset`. */
#define INPUT_OPTION(offset)                                                                       \
    {                                                                                              \
        "input", 'i', "FILE", "the profile to read (default: " DEFAULT_PROFILE_PATH ")",           \
            option_text, offset                                                                    \
    }

/** The options -o and -q, for the `const char *` and the `bool` at these offsets. */
#define OUTPUT_OPTIONS(path_offset, quiet_offset)                                                  \
    { "output",                                                                                    \
      'o',                                                                                         \
      "FILE",                                                                                      \
      "the profile to write (default: " DEFAULT_PROFILE_PATH "); an earlier one becomes FILE.old", \
      option_text,                                                                                 \
      path_offset },                                                                               \
    {                                                                                              \
        "quiet", 'q', NULL, "print nothing but errors", option_flag, quiet_offset                  \
    }

/** The option --with-arguments, for the `bool` at `offset`. */
#define WITH_ARGUMENTS_OPTION(offset)                                                              \
    {                                                                                              \
        "with-arguments", 0, NULL,                                                                 \
            "include whole command lines, and the paths and peers that threads waited for",        \
            option_flag, offset                                                                    \
    }
