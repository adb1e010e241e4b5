#include "tests/support/outputs.h"

#include <regex.h>
#include <stdio.h>

#include "base/alloc.h"

/** A recorder writes only a few times a second. */
#define REPORT_INTERVAL_US 50000

const char *folded_report(const char *arguments)
{
    return shell_ok("sps report --folded %s", arguments);
}

static regex_t compile(const char *pattern)
{
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB))
        FAIL("not a regular expression: %s", pattern);
    return regex;
}

/** Of the lines that match both. */
static uint64_t count_matching(const char *folded, const char *pattern, const char *other)
{
    SCOPED(regfree) regex_t first = compile(pattern);
    SCOPED(regfree) regex_t second = compile(other);
    uint64_t sum = 0;
    SCOPED(free_guard) char *copy = xstrdup(folded);
    char *rest = copy;
    for (char *line; (line = strsep(&rest, "\n")) && (*line || rest);) {
        char *count = strrchr(line, ' ');
        if (!count || !count[1] || count[1 + strspn(count + 1, "0123456789")])
            FAIL("not a folded stack: %s", line);
        *count++ = '\0';
        if (regexec(&first, line, 0, NULL, 0) == 0 && regexec(&second, line, 0, NULL, 0) == 0)
            sum += strtoull(count, NULL, 10);
    }
    return sum;
}

uint64_t folded_count(const char *folded, const char *pattern)
{
    return count_matching(folded, pattern, "");
}

void await_samples(const struct job *recorder, const char *arguments, const char *pattern,
                   uint64_t least)
{
    for (uint64_t deadline = 0;; usleep(REPORT_INTERVAL_US)) {
        bool runs = job_is_running(recorder);
        if (folded_count(shell("exec sps report --folded %s", arguments)->out, pattern) >= least)
            return;
        if (!runs)
            FAIL("the recorder ended before it had /%s/:\n%s", pattern, job_errors(recorder));
        pause_until(&deadline, pattern, __FILE__, __LINE__);
    }
}

double folded_share(const char *folded, const char *pattern)
{
    uint64_t all = folded_count(folded, "");
    if (!all)
        FAIL("the profile has no samples");
    return (double)folded_count(folded, pattern) / (double)all;
}

void check_share(const char *folded, const char *pattern, double least, double most,
                 const char *file, int line)
{
    double share = folded_share(folded, pattern);
    if (share < least || share > most)
        fail_at(file, line, "/%s/ matches %.3f of these samples, not %g to %g:\n%.20000s", pattern,
                share, least, most, folded);
}

void check_likely_share(const char *folded, const char *pattern, double least, double most,
                        const char *file, int line)
{
    check_hits(folded_count(folded, pattern), folded_count(folded, ""), least, most,
               textf("samples with /%s/ among:\n%.20000s", pattern, folded), file, line);
}

void check_stack_at(const char *folded, const char *place, const char *stack, const char *file,
                    int line)
{
    uint64_t count = folded_count(folded, place);
    if (!count || count_matching(folded, place, stack) != count)
        fail_at(file, line, "no sample has /%s/, or one of those lacks /%s/:\n%.20000s", place,
                stack, folded);
}

static void free_json(void *root)
{
    yajl_tree_free(root);
}

yajl_val json_parse(const char *text)
{
    char problem[256];
    yajl_val root = yajl_tree_parse(text, problem, sizeof problem);
    if (!root)
        FAIL("not JSON: %s\n%s", problem, text);
    return keep(root, free_json);
}

yajl_val info_json(const char *arguments)
{
    return json_parse(shell_ok("sps info --json %s", arguments));
}

static yajl_val get_typed(yajl_val root, const char *path, yajl_type type)
{
    const char *keys[8] = { 0 };
    char *rest = textf("%s", path);
    for (size_t i = 0; rest && i + 1 < ARRAY_SIZE(keys); i++)
        keys[i] = strsep(&rest, ".");
    yajl_val value = yajl_tree_get(root, keys, type);
    if (!value)
        FAIL("the JSON has no %s of the right type", path);
    return value;
}

yajl_val json_get(yajl_val root, const char *path)
{
    return get_typed(root, path, yajl_t_any);
}

double json_number(yajl_val root, const char *path)
{
    return get_typed(root, path, yajl_t_number)->u.number.d;
}

const char *json_string(yajl_val root, const char *path)
{
    return get_typed(root, path, yajl_t_string)->u.string;
}

bool json_bool(yajl_val root, const char *path)
{
    yajl_val value = json_get(root, path);
    assert_true(value->type == yajl_t_true || value->type == yajl_t_false);
    return value->type == yajl_t_true;
}

uint64_t kinds_count(yajl_val info, const char *kinds)
{
    uint64_t sum = 0;
    for (char *rest = textf("%s", kinds); rest;)
        sum += (uint64_t)json_number(info, textf("stacks.%s", strsep(&rest, "+")));
    return sum;
}
