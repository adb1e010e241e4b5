// Runs each case of an .ini file as a test. README.md describes the file.
#include <ctype.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/vector.h"
#include "tests/programs/faults.h"
#include "tests/support/outputs.h"

struct setting {
    const char *key;
    const char *value;
};

struct test_case {
    const char *name;
    VECTOR(struct setting) settings;
};

struct case_list {
    VECTOR_FIELDS(struct test_case);
};

/** A shell command that sets $SRC for a file from outside the project. */
static char *prelude;
/** Record as in a container: as an ordinary user, with perf events refused. */
static bool without_perf;

static char *trim(char *text)
{
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text + strspn(text, " \t");
}

static bool is_this_machine(const char *name)
{
    struct utsname system;
    uname(&system);
    return strcmp(name, system.machine) == 0;
}

static bool parse_line(char *line, struct case_list *cases)
{
    char *text = trim(line);
    if (!*text || *text == ';' || *text == '#')
        return true;
    if (*line == '[' && line[strlen(line) - 1] == ']') {
        line[strlen(line) - 1] = '\0';
        vector_push(cases, { .name = line + 1 });
        return true;
    }
    if (!cases->count)
        return false;
    struct test_case *current = &vector_last(cases);
    bool continues = text != line && current->settings.count;
    const char *key = continues ? vector_last(&current->settings).key : trim(strsep(&text, "="));
    if (!text)
        return false;
    vector_push(&current->settings, { key, trim(text) });
    return true;
}

/** The lines of a key, joined by `separator`. */
static const char *value_of(const struct test_case *test, const char *key, const char *separator)
{
    const char *joined = "";
    vector_for_each (setting, &test->settings)
        if (strcmp(setting->key, key) == 0)
            joined = *joined ? textf("%s%s%s", joined, separator, setting->value) : setting->value;
    return joined;
}

/** Splits "NUMBER REST". */
static const char *parse_number(const char *value, double *number_ret)
{
    char *rest;
    *number_ret = strtod(value, &rest);
    if (rest == value || !isblank((unsigned char)*rest))
        FAIL("expected a number and a pattern: %s", value);
    return rest + strspn(rest, " \t");
}

/** Turns KEY@MACHINE into KEY. Returns NULL if it is for another machine. */
static const char *key_here(const char *key)
{
    const char *at = strchr(key, '@');
    if (!at)
        return key;
    assert_matches(key, "^(stack|within|expect|reject|kinds|says)@(x86_64|aarch64)$");
    return is_this_machine(at + 1) ? textf("%.*s", (int)(at - key), key) : NULL;
}

struct outcome {
    const char *name;
    const char *folded;
    const char *messages;
    yajl_val info;
    /** Of a case with `stack`: the samples that have none of those stacks. */
    uint64_t strays;
    /** Of a case with `reads`: the truncated samples, which are not in `folded`. */
    uint64_t unproven;
    const char *all_folded;
};

/** Whether a read can be proven is up to the scheduler. Even on a loaded machine most can. */
static void set_unproven_aside(struct outcome *outcome)
{
    outcome->unproven = kinds_count(outcome->info, "truncated");
    check_hits(outcome->unproven, (uint64_t)json_number(outcome->info, "samples"), 0, 0.4,
               textf("%s: truncated stacks among:\n%.20000s", outcome->name, outcome->folded),
               __FILE__, __LINE__);
    write_text("all.folded", outcome->folded);
    outcome->folded = shell_ok("grep -vF ';[truncated]' all.folded");
}

static bool has_stacks(const struct test_case *test)
{
    vector_for_each (setting, &test->settings)
        if (matches(setting->key, "^stack(@|$)"))
            return true;
    return false;
}

/** Under ptrace a timer takes the samples, so their number varies, and some fall elsewhere. */
static uint64_t check_stacks(const struct test_case *test, const char *folded)
{
    const char *any = NULL, *leaves = NULL;
    vector_for_each (setting, &test->settings) {
        if (strcmp(key_here(setting->key) ?: "", "stack") != 0)
            continue;
        double spins;
        const char *stack = parse_number(setting->value, &spins);
        uint64_t count = folded_count(folded, stack);
        if (without_perf ? !count : count != (uint64_t)spins * SAMPLES_A_SPIN)
            FAIL("/%s/ has not the samples of %g spins:\n%.20000s", stack, spins, folded);
        const char *leaf = strrchr(stack, ';') ?: stack;
        any = any ? textf("%s|%s", any, stack) : stack;
        leaves = leaves ? textf("%s|%s", leaves, leaf) : leaf;
    }
    assert_stack_at(folded, without_perf ? leaves : "", any);
    return folded_count(folded, "") - folded_count(folded, any);
}

static uint64_t samples_of(const struct outcome *outcome)
{
    return (uint64_t)json_number(outcome->info, "samples") - outcome->unproven;
}

/** How long a program takes to start and to end depends on the machine, and on its load. */
static const char *own_work(const char *folded)
{
    write_text("all.folded", folded);
    return shell_ok("grep -vE ';(do_execveat_common[^;]*|_dl_start|do_exit)[; ]' all.folded");
}

/** Under ptrace, a sample counts for those before it that were skipped too. It is one trial. */
static void check_pattern(const struct outcome *outcome, const char *folded, const char *pattern,
                          double least, double most)
{
    uint64_t trials = without_perf ? samples_of(outcome) : folded_count(folded, "");
    double hits = folded_share(folded, pattern) * (double)trials;
    check_hits((uint64_t)lround(hits), trials, least, most,
               textf("%s: samples with /%s/ among:\n%.20000s", outcome->name, pattern, folded),
               __FILE__, __LINE__);
}

static void check_kinds(const struct outcome *outcome, const char *kinds, double least)
{
    uint64_t samples = samples_of(outcome);
    check_hits(MIN(kinds_count(outcome->info, kinds) + outcome->strays, samples), samples, least, 1,
               textf("%s: %s stacks among:\n%s%.20000s", outcome->name, kinds, outcome->messages,
                     outcome->folded),
               __FILE__, __LINE__);
}

/** Returns whether the setting is a check. */
static bool check(const struct setting *setting, const struct outcome *outcome)
{
    double share;
    const char *key = key_here(setting->key);
    if (!key || !*setting->value || matches(key, "^(machine|build|run|record|report|then|reads)$"))
        return false;
    if (strcmp(key, "says") == 0) {
        assert_matches(outcome->messages, setting->value);
        return true;
    }
    if (strcmp(key, "within") == 0) {
        assert_stack_at(outcome->all_folded, strrchr(setting->value, ';') ?: "", setting->value);
        return true;
    }
    const char *rest = parse_number(setting->value, &share);
    if (strcmp(key, "expect") == 0)
        check_pattern(outcome, own_work(outcome->folded), rest, share, 1);
    else if (strcmp(key, "reject") == 0)
        check_pattern(outcome, outcome->folded, rest, 0, share);
    else if (strcmp(key, "kinds") == 0)
        check_kinds(outcome, rest, share);
    else if (strcmp(key, "stack") != 0)
        FAIL("unknown key: %s", key);
    return true;
}

static void run_case(void **state)
{
    const struct test_case *test = *state;
    const char *start = prelude, *record = "sps record", *flags = "";
    if (without_perf) {
        shell_ok("gcc $SRC/refuse.c -o refuse; %s cp -r $SRC src", prelude);
        shell_drop_privileges();
        start = "SRC=$PWD/src;";
        record = "./refuse perf sps record";
        flags = has_stacks(test) ? "-DBY_STOPS" : "";
    } else if (has_stacks(test)) {
        record = RECORD_FAULTS;
        flags = "-DBY_FAULTS";
    }
    shell_ok("for cc in gcc g++ clang musl-gcc; do alias $cc=\"$cc $CASE_FLAGS %s\"; done\n"
             "%s set -e; %s",
             flags, start, value_of(test, "build", "\n"));
    const char *run = value_of(test, "run", " ");
    const struct job *recording =
        shell("%s %s %s -- %s", start, record, value_of(test, "record", " "), *run ? run : "./app");
    assert_status(recording, 0);
    shell_ok("%s set -e; %s", start, value_of(test, "then", "\n"));

    struct outcome outcome = { test->name, folded_report(value_of(test, "report", " ")),
                               recording->err, .info = info_json("") };
    outcome.all_folded = outcome.folded;
    if (*value_of(test, "reads", ""))
        set_unproven_aside(&outcome);
    if (has_stacks(test))
        outcome.strays = check_stacks(test, outcome.folded);
    size_t checks = 0;
    vector_for_each (setting, &test->settings)
        checks += check(setting, &outcome);
    assert_true(checks > 0);
}

static bool suits_this_machine(const struct test_case *test)
{
    vector_for_each (setting, &test->settings)
        if (strcmp(setting->key, "machine") == 0)
            return is_this_machine(setting->value);
    return true;
}

static int run_cases(const char *path, const struct case_list *cases)
{
    SCOPED(free_guard) char *absolute = allocated(realpath(path, NULL));
    SCOPED(free_guard) char *own_folder = allocated(realpath(SOURCE_DIR "/tests/cases", NULL));
    const char *folder = dirname(absolute);
    prelude = strcmp(folder, own_folder) == 0 ? xstrdup("") : xasprintf("SRC='%s';", folder);

    SCOPED(vector_guard) VECTOR(struct CMUnitTest) tests = { 0 };
    vector_for_each (test, cases)
        if (suits_this_machine(test))
            vector_push(&tests, { test->name, run_case, scratch_setup, scratch_teardown, test });
    int failures = _cmocka_run_group_tests(path, tests.items, tests.count, NULL, NULL);
    free(prelude);
    return failures != 0;
}

int main(int argc, char **argv)
{
    without_perf = argc > 1 && strcmp(argv[1], "--without-perf") == 0;
    argc -= without_perf;
    argv += without_perf;
    SCOPED(free_guard) char *text = argc == 2 || argc == 3 ? file_read_text(argv[1]) : NULL;
    if (!text) {
        fputs("Usage: run_cases [--without-perf] FILE.ini [GLOB]\n", stderr);
        return 2;
    }
    if (argc == 3)
        cmocka_set_test_filter(argv[2]);

    SCOPED(vector_guard) struct case_list cases = { 0 };
    int status = 0;
    char *rest = text;
    for (int number = 1; rest; number++) {
        if (!parse_line(strsep(&rest, "\n"), &cases)) {
            fprintf(stderr, "%s:%d: expected [NAME] or KEY = VALUE\n", argv[1], number);
            status = 2;
        }
    }
    if (status == 0)
        status = run_cases(argv[1], &cases);
    vector_for_each (test, &cases)
        vector_deinit(&test->settings);
    return status;
}
