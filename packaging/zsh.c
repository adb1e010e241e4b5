// The tables of sps.zsh.
#include <string.h>

#include "packaging/describe.h"

static const char *const actions[] = {
    [OFFER_NOTHING] = " ",
    [OFFER_FILES] = "_files",
    [OFFER_FOLDERS] = "_files -/",
    [OFFER_PIDS] = "_sequence _sps_pids",
    [OFFER_TIDS] = "_sequence _sps_tids",
};

/** Within single quotes, and within a specification for _arguments. */
static void print_escaped(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

static void print_option(const struct command *command, const struct option_spec *spec)
{
    // With a star, an option is offered again: any may be repeated.
    if (spec->letter)
        printf("            '*'{-%c%s,--%s%s}'[", spec->letter, spec->value ? "+" : "", spec->name,
               spec->value ? "=" : "");
    else
        printf("            '*--%s%s[", spec->name, spec->value ? "=" : "");
    print_escaped(spec->help);
    putchar(']');
    if (spec->value) {
        struct completion completion = complete_value(command, spec);
        putchar(':');
        print_escaped(spec->value);
        if (completion.offer == OFFER_WORDS)
            printf(":(%s)", completion.words);
        else
            printf(":%s", actions[completion.offer]);
    }
    puts("'");
}

static void print_command(const struct command *command)
{
    printf("    %s)\n        table=(\n", command->name);
    visit_options(command, print_option);
    enum offer operands = complete_operands(command);
    if (operands == OFFER_PROGRAM)
        puts("            '(-)1:program:_command_names -e' '*::argument:_normal'");
    if (operands == OFFER_FILES)
        puts("            '*:file:_files'");
    puts("        ) ;;");
}

void print_zsh_tables(void)
{
    for (const struct command *const *command = all_commands; *command; command++)
        print_command(*command);
    puts("    commands)\n        table=(");
    for (const struct command *const *command = all_commands; *command; command++) {
        printf("            '%s:", (*command)->name);
        print_escaped((*command)->summary);
        puts("'");
    }
    puts("        ) ;;");
}
