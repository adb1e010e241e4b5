// Usage: describe commands | manual COMMAND | KIND TEMPLATE
#include "packaging/describe.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "cli/program.h"

#define TABLES_MARK "@TABLES@"

static const struct {
    const char *name;
    void (*print_tables)(void);
} kinds[] = {
    { "bash", print_bash_tables },
    { "fish", print_fish_tables },
    { "overview", print_manual_overview },
    { "zsh", print_zsh_tables },
};

void visit_options(const struct command *command, option_visitor *visit)
{
    for (const struct option_group *group = command->groups; group->options; group++)
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            visit(command, spec);
    visit(command, &help_option);
    visit(command, &version_option);
}

/** Prints the template, with the tables in place of the line that has the mark. */
static struct error *fill_in(const char *path, void (*print_tables)(void))
{
    SCOPED(free_guard) char *template = file_read_text(path);
    if (!template)
        return error_os(errno, "cannot read %s", path);
    for (char *rest = template; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (strstr(line, TABLES_MARK))
            print_tables();
        else
            puts(line);
    }
    return NULL;
}

static struct error *describe(const char *kind, const char *operand)
{
    if (strcmp(kind, "commands") == 0) {
        for (const struct command *const *command = all_commands; *command; command++)
            puts((*command)->name);
        return NULL;
    }
    if (strcmp(kind, "manual") == 0 && find_command(operand)) {
        print_manual(find_command(operand));
        return NULL;
    }
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (strcmp(kind, kinds[i].name) == 0)
            return fill_in(operand, kinds[i].print_tables);
    return error_create("cannot describe '%s %s'", kind, operand);
}

int main(int argc, char **argv)
{
    struct error *error = describe(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "");
    return program_finish(error ? fail_with(error, EXIT_FAILURE) : EXIT_SUCCESS);
}
