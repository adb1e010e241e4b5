// Manual pages and shell completions, made from the tables of cli/ while sps is built.
#pragma once

#include "cli/commands/commands.h"

/** What a shell can offer for an option's value, or for a command's operands. */
enum offer {
    OFFER_NOTHING,
    OFFER_WORDS,
    OFFER_FILES,
    OFFER_FOLDERS,
    OFFER_PIDS,
    OFFER_TIDS,
    /** A program, and then whatever that program's own completion offers. */
    OFFER_PROGRAM,
};

struct completion {
    enum offer offer;
    /** For OFFER_WORDS, with spaces between them. */
    char words[256];
};

struct completion complete_value(const struct command *command, const struct option_spec *spec);
enum offer complete_operands(const struct command *command);

typedef void option_visitor(const struct command *command, const struct option_spec *spec);
/** Visits --help and --version too. */
void visit_options(const struct command *command, option_visitor *visit);

// Each of these prints the part of its template that depends on the tables.
void print_bash_tables(void);
void print_zsh_tables(void);
void print_fish_tables(void);
void print_manual_overview(void);

/** A whole page, for scdoc. */
void print_manual(const struct command *command);
