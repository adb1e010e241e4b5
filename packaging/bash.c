// The tables of sps.bash.
#include "packaging/describe.h"

static const char *const offers[] = {
    [OFFER_NOTHING] = "nothing", [OFFER_WORDS] = "words ", [OFFER_FILES] = "files",
    [OFFER_FOLDERS] = "folders", [OFFER_PIDS] = "pids",    [OFFER_TIDS] = "tids",
    [OFFER_PROGRAM] = "program",
};

static void print_name(const struct command *command, const struct option_spec *spec)
{
    (void)command;
    printf(" --%s", spec->name);
}

static void print_value(const struct command *command, const struct option_spec *spec)
{
    if (!spec->value)
        return;
    struct completion completion = complete_value(command, spec);
    printf("    '%s --%s'", command->name, spec->name);
    if (spec->letter)
        printf(" | '%s -%c'", command->name, spec->letter);
    printf(") offer='%s%s' ;;\n", offers[completion.offer], completion.words);
}

void print_bash_tables(void)
{
    for (const struct command *const *command = all_commands; *command; command++) {
        const char *name = (*command)->name;
        printf("    '%s options') offer='words", name);
        visit_options(*command, print_name);
        printf("' ;;\n    '%s operands') offer=%s ;;\n", name, offers[complete_operands(*command)]);
        visit_options(*command, print_value);
    }
    printf("    commands) offer='words help");
    for (const struct command *const *command = all_commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("' ;;");
}
