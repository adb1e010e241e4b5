// The tables of sps.fish.
#include <string.h>

#include "packaging/describe.h"

static const char *const arguments[] = {
    [OFFER_NOTHING] = "-x",
    [OFFER_FILES] = "-r -F",
    [OFFER_FOLDERS] = "-x -a '(__fish_complete_directories)'",
    [OFFER_PIDS] = "-x -a '(__fish_complete_list , __fish_complete_pids)'",
    [OFFER_TIDS] = "-x -a '(__fish_complete_list , __sps_tids)'",
};

static void print_description(const char *text)
{
    fputs(" -d '", stdout);
    for (; *text; text++)
        printf("%s%c", strchr("'\\", *text) ? "\\" : "", *text);
    puts("'");
}

static void print_option(const struct command *command, const struct option_spec *spec)
{
    printf("__sps_option %s -l %s", command->name, spec->name);
    if (spec->letter)
        printf(" -s %c", spec->letter);
    if (spec->value) {
        struct completion completion = complete_value(command, spec);
        if (completion.offer == OFFER_WORDS)
            printf(" -x -a '%s'", completion.words);
        else
            printf(" %s", arguments[completion.offer]);
    }
    print_description(spec->help);
}

static void print_if_it_takes_a_value(const struct command *command, const struct option_spec *spec)
{
    (void)command;
    if (spec->value)
        printf(" --%s", spec->name);
    if (spec->value && spec->letter)
        printf(" -%c", spec->letter);
}

void print_fish_tables(void)
{
    for (const struct command *const *each = all_commands; *each; each++) {
        const struct command *command = *each;
        printf("\ncomplete -c sps -n __sps_wants_command -a %s", command->name);
        print_description(command->summary);
        visit_options(command, print_option);
        if (complete_operands(command) == OFFER_FILES)
            printf("__sps_option %s -F\n", command->name);
        if (complete_operands(command) == OFFER_PROGRAM) {
            printf("set -g __sps_launcher_%s", command->name);
            visit_options(command, print_if_it_takes_a_value);
            putchar('\n');
        }
    }
}
