// The text of --help.
#include <string.h>

#include "base/alloc.h"
#include "cli/command.h"

enum {
    HELP_COLUMN = 28,
    LINE_WIDTH = 80
};

static void print_usage(const struct command *command, FILE *out)
{
    const char *label = "Usage:";
    const char *form = command->usage;
    do {
        int length = (int)strcspn(form, "\n");
        fprintf(out, "%s sps %s%s%.*s\n", label, command->name, length ? " " : "", length, form);
        form += length + (form[length] == '\n');
        label = "   or:";
    } while (*form);
}

/** Fills the right-hand column with `words`; the line has reached `column`. */
static void print_wrapped(const char *words, int column, FILE *out)
{
    if (column > HELP_COLUMN - 2)
        column = LINE_WIDTH;
    while (*words) {
        int length = (int)strcspn(words, " ");
        if (column + 1 + length > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, words);
        words += length + (words[length] == ' ');
    }
    fputc('\n', out);
}

static void print_option(const struct option_spec *spec, FILE *out)
{
    int column = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s", spec->name);
    if (spec->value)
        column += fprintf(out, " %s", spec->value);
    print_wrapped(spec->help, column, out);
}

void print_examples(const struct example *examples, FILE *out)
{
    fputs("\nExamples:\n", out);
    for (const struct example *example = examples; example->line; example++)
        fprintf(out, "  %s\n      %s\n", example->line, example->purpose);
}

void command_print_help(const struct command *command, FILE *out)
{
    print_usage(command, out);
    fprintf(out, "\n%s\n", command->description);
    for (const struct option_group *group = command->groups; group->options; group++) {
        if (group->title)
            fprintf(out, "\n%s:\n", group->title);
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            print_option(spec, out);
    }
    fputc('\n', out);
    print_option(&help_option, out);
    print_option(&version_option, out);
    print_examples(command->examples, out);
}
