// Runs each case of an .ini file as a test. README.md describes the file.
#include <ctype.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/vector.h"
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

/** Splits "SHARE REST". */
static const char *parse_share(const char *value, double *share_ret)
{
    char *rest;
    *share_ret = strtod(value, &rest);
    if (rest == value || !isblank((unsigned char)*rest))
        FAIL("expected a share and a pattern: %s", value);
    return rest + strspn(rest, " \t");
}

/** Turns KEY@MACHINE into KEY. Returns NULL if it is for another machine. */
static const char *key_here(const char *key)
{
    const char *at = strchr(key, '@');
    if (!at)
        return key;
    assert_matches(key, "^(expect|reject|kinds|says)@(x86_64|aarch64)$");
    return is_this_machine(at + 1) ? textf("%.*s", (int)(at - key), key) : NULL;
}

/** Returns whether the setting is a check. */
static bool check(const struct setting *setting, const char *folded, const char *messages)
{
    double share;
    const char *key = key_here(setting->key);
    if (!key || !*setting->value || matches(key, "^(machine|build|run|record|report|then)$"))
        return false;
    if (strcmp(key, "says") == 0) {
        assert_matches(messages, setting->value);
        return true;
    }
    const char *pattern = parse_share(setting->value, &share);
    if (strcmp(key, "expect") == 0)
        assert_share(folded, pattern, share, 1);
    else if (strcmp(key, "reject") == 0)
        assert_share(folded, pattern, 0, share);
    else if (strcmp(key, "kinds") != 0)
        FAIL("unknown key: %s", key);
    else if (kinds_share(info_json(""), pattern) < share)
        FAIL("less than %g of these stacks are %s:\n%s%s", share, pattern, folded, messages);
    return true;
}

static void run_case(void **state)
{
    const struct test_case *test = *state;
    const char *start = prelude;
    if (without_perf) {
        shell_ok("gcc $SRC/refuse.c -o refuse; %s cp -r $SRC src", prelude);
        shell_drop_privileges();
        start = "SRC=$PWD/src;";
    }
    shell_ok("for cc in gcc g++ clang musl-gcc; do alias $cc=\"$cc $CASE_FLAGS\"; done\n"
             "%s set -e; %s",
             start, value_of(test, "build", "\n"));
    const char *run = value_of(test, "run", " ");
    const struct job *recording =
        shell("%s %s sps record %s -- %s", start, without_perf ? "./refuse perf" : "",
              value_of(test, "record", " "), *run ? run : "./app");
    assert_status(recording, 0);
    shell_ok("%s set -e; %s", start, value_of(test, "then", "\n"));

    const char *folded = folded_report(value_of(test, "report", " "));
    size_t checks = 0;
    vector_for_each (setting, &test->settings)
        checks += check(setting, folded, recording->err);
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
