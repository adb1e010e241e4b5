#include "cli/command.h"

#include <getopt.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/vector.h"
#include "cli/program.h"

// What getopt_long() returns for a long option is FIRST_LONG plus its place in the table.
enum {
    FIRST_LONG = 256
};

struct known_option {
    const struct option_spec *spec;
    void *field;
};

struct parser {
    VECTOR(struct known_option) known;
    VECTOR(struct option) longs;
    VECTOR(char) letters;
};

const struct option_spec help_option = { .name = "help", .letter = 'h', .help = "show this help" };
const struct option_spec version_option = { .name = "version", .help = "show the version" };

static void parser_add(struct parser *parser, const struct option_spec *spec, void *field)
{
    int code = FIRST_LONG + (int)parser->known.count;
    int argument = spec->value ? required_argument : no_argument;
    vector_push(&parser->known, (struct known_option){ spec, field });
    vector_push(&parser->longs, (struct option){ spec->name, argument, NULL, code });
    if (spec->letter)
        vector_push(&parser->letters, spec->letter);
    if (spec->letter && spec->value)
        vector_push(&parser->letters, ':');
}

static void parser_init(struct parser *parser, const struct command *command, char *settings)
{
    if (command->launches)
        vector_push(&parser->letters, '+');
    vector_push(&parser->letters, ':');
    for (const struct option_group *group = command->groups; group->options; group++)
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            parser_add(parser, spec, settings + group->offset + spec->offset);
    parser_add(parser, &help_option, NULL);
    parser_add(parser, &version_option, NULL);
    vector_push(&parser->longs, (struct option){ 0 });
    vector_push(&parser->letters, '\0');
}

static void parser_deinit(struct parser *parser)
{
    vector_deinit(&parser->known);
    vector_deinit(&parser->longs);
    vector_deinit(&parser->letters);
}

static const struct known_option *parser_find(const struct parser *parser, int code)
{
    if (code >= FIRST_LONG)
        return &parser->known.items[code - FIRST_LONG];
    vector_for_each (option, &parser->known)
        if (code && option->spec->letter == code)
            return option;
    return NULL;
}

static char *spell(const struct option_spec *spec, int code)
{
    return code >= FIRST_LONG ? xasprintf("--%s", spec->name) : xasprintf("-%c", code);
}

static struct error *blame(const struct option_spec *spec, int code, struct error *error)
{
    SCOPED(free_guard) char *name = spell(spec, code);
    return error_prefix(error, "%s", name);
}

/** Why getopt_long() refused `word`. */
static struct error *refusal(const struct parser *parser, const char *word)
{
    const struct known_option *option = parser_find(parser, optopt);
    if (!option && optopt)
        return error_create("unknown option '-%c'", optopt);
    if (!option)
        return error_create("unknown or ambiguous option '%s'", word);
    SCOPED(free_guard) char *name = spell(option->spec, optopt);
    if (option->spec->value)
        return error_create("%s needs a value: %s %s", name, name, option->spec->value);
    return error_create("%s takes no value", name);
}

char **command_parse(const struct command *command, int argc, char **argv, void *settings)
{
    SCOPED(parser_deinit) struct parser parser = { 0 };
    parser_init(&parser, command, settings);
    optind = 0;
    int code;
    while ((code = getopt_long(argc, argv, parser.letters.items, parser.longs.items, NULL)) >= 0) {
        const struct known_option *option = parser_find(&parser, code);
        if (!option)
            command_misused(command, refusal(&parser, argv[optind - 1]));
        if (option->spec == &help_option)
            command_print_help(command, stdout);
        if (option->spec == &version_option)
            print_version();
        if (!option->spec->set)
            exit(program_finish(EXIT_SUCCESS));

        struct error *error = option->spec->set(option->field, optarg);
        if (error)
            command_misused(command, blame(option->spec, code, error));
    }
    return argv + optind;
}

void command_misused(const struct command *command, struct error *error)
{
    if (!error->advice)
        error = error_advise(error, "See 'sps %s --help'.", command->name);
    exit(fail_with(error, EXIT_USAGE));
}

const char *command_input(const struct command *command, const char *input, char **operands)
{
    if (!input && *operands)
        input = *operands++;
    if (*operands)
        command_misused(command, error_create("one profile at a time: '%s' comes after '%s'",
                                              *operands, input));
    return input ? input : DEFAULT_PROFILE_PATH;
}
