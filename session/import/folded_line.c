#include "session/import/folded_line.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static char *trim(char *text)
{
    while (is_blank(*text))
        text++;
    char *end = text + strlen(text);
    while (end > text && is_blank(end[-1]))
        *--end = '\0';
    return text;
}

static char *last_word(char *text)
{
    char *word = text + strlen(text);
    while (word > text && !is_blank(word[-1]))
        word--;
    return word;
}

static bool parse_number(const char *word, long double *ret)
{
    char *end;
    *ret = strtold(word, &end);
    return end > word && !*end && !word[strspn(word, DIGITS ".eE+-")];
}

static struct error *refuse_count(const char *word, bool is_alone)
{
    long double count;
    if (parse_number(word, &count) && is_alone)
        return error_create("it has a count but no stack");
    if (parse_number(word, &count))
        return error_create("its count, %.40s, is %s", word, count < 0 ? "negative" : "too large");
    if (strchr(word, ',') && !word[strspn(word, DIGITS ",.")])
        return error_advise(error_create("its count, %.40s, has a comma", word),
                            "Write a count as 1234 or 1.5.");
    return error_create("it ends in '%.40s', not in a count", word);
}

struct error *folded_line_parse(char *text, struct folded_line *ret)
{
    *ret = (struct folded_line){ 0 };
    // Files that were joined have one in the middle too.
    text += prefix_length(text, BYTE_ORDER_MARK);
    char *names = trim(text), *word = last_word(names);
    bool is_counted =
        parse_number(word, &ret->count) && ret->count >= 0 && ret->count < FOLDED_COUNT_LIMIT;
    if (!*names || (names[0] == '#' && (is_blank(names[1]) || !is_counted))) {
        ret->is_commented_out = is_counted && strchr(names, ';');
        return NULL;
    }
    // Some tools write an empty stack as a space and its count.
    if (!is_counted || word == text)
        return refuse_count(word, word == text);

    *word = '\0';
    ret->names = trim(names);
    word = last_word(ret->names);
    ret->has_two_counts = word > ret->names && !word[strspn(word, DIGITS ".")];
    return NULL;
}

const char *folded_next_name(char **names, char *kind_ret)
{
    for (char *name; (name = strsep(names, ";"));) {
        size_t length = strlen(name = trim(name));
        if (!length)
            continue;
        char *suffix = length > strlen("_[k]") ? name + length - strlen("_[k]") : NULL;
        *kind_ret = 0;
        // Kernel, inlined, JIT and waker; and async-profiler's interpreted and first-tier code.
        if (suffix && suffix[0] == '_' && suffix[1] == '[' && suffix[3] == ']' &&
            strchr("kijw01", suffix[2])) {
            *kind_ret = suffix[2];
            *suffix = '\0';
        }
        return name;
    }
    return NULL;
}

/** How surely a name stands at the root of a stack. */
static int root_rank(const char *name)
{
    static const struct {
        const char *pattern;
        int rank;
    } roots[] = {
        { "_start", 2 },
        { "_dl_start_user", 2 },
        { "clone", 2 },
        { "clone3", 2 },
        { "_*_clone", 2 },
        { "_*_clone3", 2 },
        { "runtime.goexit*", 2 },
        { "\\[truncated]", 2 },
        { "\\[broken]", 2 },
        { "\\[runnable]", 2 },
        { "\\[blocked: *]", 2 },
        { "ret_from_fork*", 2 },
        { "main", 1 },
        { "__libc_start_*", 1 },
        { "start_thread", 1 },
        { "\\[unknown]", 1 },
        { "\\[kernel]", 1 },
        { "*+0x*", 1 },
    };
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
        if (fnmatch(roots[i].pattern, name, 0) == 0)
            return roots[i].rank;
    return 0;
}

int folded_thread_vote(const char *first, const char *second)
{
    int rank = root_rank(first);
    if (root_rank(second) > rank || fnmatch("\\[*tid=*]", first, 0) == 0)
        return 1;
    return rank ? -1 : 0;
}
