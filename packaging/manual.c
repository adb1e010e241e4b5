// Manual pages, in scdoc's markup.
#include <string.h>

#include "packaging/describe.h"

static void print_span(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool starts_line = i == 0 || text[i - 1] == '\n';
        if (strchr("\\*_", text[i]) || (starts_line && strchr("#-.;[]|:`", text[i])))
            putchar('\\');
        putchar(text[i]);
    }
}

static void print_text(const char *text)
{
    print_span(text, strlen(text));
}

/** Indented, under the line so far. */
static void print_meaning(const char *phrase)
{
    fputs("\n\t", stdout);
    print_text(phrase);
    fputs("\n\n", stdout);
}

static void print_option(const struct option_spec *spec)
{
    if (spec->letter)
        printf("*-%c*, ", spec->letter);
    printf("*--%s*", spec->name);
    if (spec->value) {
        fputs(" _", stdout);
        print_text(spec->value);
        putchar('_');
    }
    print_meaning(spec->help);
}

static void print_manual_examples(const struct example *examples)
{
    puts("# EXAMPLES\n");
    for (const struct example *example = examples; example->line; example++) {
        putchar('*');
        print_text(example->line);
        putchar('*');
        print_meaning(example->purpose);
    }
}

static void print_synopsis(const struct command *command)
{
    puts("# SYNOPSIS\n");
    const char *form = command->usage;
    do {
        size_t length = strcspn(form, "\n");
        printf("*sps %s* ", command->name);
        print_span(form, length);
        fputs("\n\n", stdout);
        form += length + (form[length] == '\n');
    } while (*form);
}

/** Indented lines are a table or a listing, and stay as they are. */
static void print_description(const char *line)
{
    bool is_literal = false;
    while (*line) {
        size_t length = strcspn(line, "\n");
        if (is_literal != (*line == ' '))
            puts("```");
        is_literal = *line == ' ';
        print_span(line, length);
        putchar('\n');
        line += length + (line[length] == '\n');
    }
    if (is_literal)
        puts("```");
}

void print_manual(const struct command *command)
{
    printf("sps-%s(1) \"sps " SPS_VERSION "\"\n\n# NAME\n\nsps-%s - ", command->name,
           command->name);
    print_text(command->summary);
    fputs("\n\n", stdout);
    print_synopsis(command);
    puts("# DESCRIPTION\n");
    print_description(command->description);
    puts("\n# OPTIONS\n");
    print_option(&help_option);
    print_option(&version_option);
    for (const struct option_group *group = command->groups; group->options; group++) {
        if (group->title && strcmp(group->title, "Options") != 0)
            printf("## %s\n\n", group->title);
        else if (group->title && group != command->groups)
            puts("## General\n");
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            print_option(spec);
    }
    print_manual_examples(command->examples);
    puts("# SEE ALSO\n\n*sps*(1), for units, exit status and the environment.");
}

void print_manual_overview(void)
{
    puts("# COMMANDS\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        printf("*sps-%s*(1)", (*command)->name);
        print_meaning((*command)->summary);
    }
    print_manual_examples(first_examples);
}
