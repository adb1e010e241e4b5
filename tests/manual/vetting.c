#include "tests/manual/vetting.h"

#include <sys/wait.h>

#include "cli/commands/commands.h"
#include "tests/support/scratch.h"

#define WORD(words) "(^|[ (])(" words ")([ =]|$)"

static const struct {
    const char *pattern, *reason;
} not_run[] = {
    { WORD("\\./dev|meson"), "builds or installs sps" },
    { WORD("sudo|systemctl|docker"), "changes the machine" },
    { WORD("-a|--all|--unit|--cgroups?|--name"), "records programs that are not the test's" },
    { WORD("ssh|--push|--debuginfod"), "needs another host" },
    { WORD("cycles|instructions|cache-misses") "|[ ,]cycles,", "needs hardware counters" },
};

/** What each part of a command that is run must start with, after its variables. */
#define HARMLESS                                                                                   \
    "^ *([A-Z_]+=('[^']*'|[^ ]*) *)*($|for |do$|done$|true |kill -USR[12] \\$! *$|(sps|sps-top|"   \
    "cc|gcc|clang-19|llvm-bolt-19|go (build|tool pprof -top)|make|perf "                           \
    "record|grep|head|jq|sed|strip|\\./[a-z_]+)( |$))"
/** A process by its number, or more than 9,999 Hz. */
#define HARMFUL "(-p|-t|--pid|--tid|dump)[ =]*[0-9$\"]|(-F|--frequency|_HZ)[ =]*[0-9]{5}"

/** The commands that `|`, `;`, `&` and line ends part, without comments. */
static char *take_part(char **rest)
{
    char *part = strsep(rest, "|;&\n");
    char *comment = strstr(part, " # ");
    if (comment) {
        comment[1] = '\0';
        if (*rest && !strchr(*rest, '\n'))
            *rest = NULL;
    }
    return part;
}

const char *reason_not_to_run(const char *command)
{
    for (char *rest = textf("%s", command); rest;) {
        const char *part = take_part(&rest);
        for (size_t i = 0; i < sizeof not_run / sizeof *not_run; i++)
            if (matches(part, not_run[i].pattern))
                return not_run[i].reason;
        if (!matches(part, HARMLESS) || matches(part, HARMFUL))
            FAIL("tests/manual/vetting.c neither runs nor lists: %s", command);
    }
    return NULL;
}

static bool has_option(const struct command *command, const char *word)
{
    const char *name = textf("%.*s", (int)strcspn(word, "="), word);
    for (const struct option_group *group = command->groups; group->options; group++)
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            if (strcmp(name, textf("--%s", spec->name)) == 0 ||
                strcmp(name, textf("-%c", spec->letter)) == 0)
                return true;
    return strcmp(name, "--help") == 0 || strcmp(name, "--version") == 0;
}

/** In a child, since wrong usage ends the process. */
static bool parses(const struct command *command, struct text_vector *words)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        static max_align_t settings[1024];
        vector_push(words, NULL);
        command_parse(command, (int)words->count - 1, (char **)words->items, settings);
        _exit(0);
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static char *take_word(char **rest)
{
    *rest += strspn(*rest, " ");
    bool is_quoted = **rest == '\'' || **rest == '"';
    const char end[] = { (char)(is_quoted ? *(*rest)++ : ' '), '\0' };
    return strsep(rest, end);
}

static void check_part(char *rest, const char *whole, bool is_whole)
{
    const char *word = "";
    while (rest && !matches(word, "^sps(-top)?$"))
        word = take_word(&rest);
    if (!rest)
        return;
    const char *name = strcmp(word, "sps-top") == 0 ? "top" : take_word(&rest);
    const struct command *command = find_command(name);
    if (!command && matches(name, "^(COMMAND|--help|--version|\\)|)$"))
        return;
    if (!command)
        FAIL("no such command: %s", whole);

    SCOPED(vector_guard) struct text_vector words = { 0 };
    vector_push(&words, name);
    while (rest && strcmp(word = take_word(&rest), "--") != 0) {
        if (matches(word, "^-.") && !has_option(command, word))
            FAIL("no option %s in: %s", word, whole);
        vector_push(&words, matches(word, "^PID$|^\\$[(!]") ? "1" : word);
    }
    if (is_whole && !parses(command, &words))
        FAIL("wrong usage: %s", whole);
}

void check_options(const char *command, bool is_whole)
{
    for (char *rest = textf("%s", command); rest;)
        check_part(take_part(&rest), command, is_whole);
}
