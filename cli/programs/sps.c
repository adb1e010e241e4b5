// The `sps` program: finds the command, and runs it.
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/helper.h"
#include "cli/program.h"

static void print_help(FILE *out)
{
    fputs("Usage: sps COMMAND [OPTION]...\n\n"
          "A sampling profiler that needs no frame pointers.\n\n"
          "Commands:\n",
          out);
    for (const struct command *const *command = all_commands; *command; command++)
        fprintf(out, "  %-11s %s\n", (*command)->name, (*command)->summary);
    fputs("\n'sps COMMAND --help' lists a command's options; 'sps --version' shows the version.\n",
          out);
    print_examples(first_examples, out);
}

static int refuse(const char *word)
{
    struct error *error =
        error_create("unknown %s '%s'", word[0] == '-' ? "option" : "command", word);
    return fail_with(error_advise(error, "'sps --help' lists the commands."), EXIT_USAGE);
}

static int help(const char *name)
{
    const struct command *command = name ? find_command(name) : NULL;
    if (name && !command)
        return refuse(name);
    if (command)
        command_print_help(command, stdout);
    else
        print_help(stdout);
    return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
    if (argc < 1) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    const char *word = argv[0];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        return help(argv[1]);
    if (strcmp(word, "--version") == 0) {
        print_version();
        return EXIT_SUCCESS;
    }
    if (strcmp(word, HELPER_OPTION) == 0)
        return helper_main(argv + 1);
    const struct command *command = find_command(word);
    return command ? command->run(argc, argv) : refuse(word);
}

int main(int argc, char **argv)
{
    program_start();
    return program_finish(run(argc - 1, argv + 1));
}
