#include "profile/query/shape/pattern.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

void patterns_deinit(struct patterns *patterns)
{
    while (patterns->count)
        patterns_drop_last(patterns);
    vector_deinit(patterns);
}

void patterns_add_name(struct patterns *patterns, const char *name)
{
    vector_push(patterns, { .text = xstrdup(name) });
}

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

/** Such as "[blocked: poll]", which as a set of letters would match nearly every name. */
static bool is_stand_in(const char *text)
{
    return *text == '[' && strspn(text + 1, LOWER_CASE) >= 3 &&
           strcmp(text + 1 + strspn(text + 1, LOWER_CASE "0123456789_: "), "]") == 0;
}

/** Whether it is surely a name as it is shown, since as a regular expression it makes no sense. */
static bool is_literal(const char *text)
{
    const char *special = text + strcspn(text, "\\|^$*+?[({");
    const char *word = "operator";
    size_t length = strlen(word);
    bool is_operator = *special && (size_t)(special - text) >= length &&
                       starts_with(special - length, word) && !special[strspn(special, "+*[]()=")];
    return is_stand_in(text) || is_operator ||
           (*special == '{' && !strchr("0123456789,", special[1]));
}

static char *escape(const char *text)
{
    char *escaped = xstrdup("");
    for (; *text; text++)
        text_append(&escaped, "", "%s%c", strchr("\\|^$*+?.[(){", *text) ? "\\" : "", *text);
    return escaped;
}

struct error *patterns_add_regex(struct patterns *patterns, const char *regex)
{
    SCOPED(free_guard) regex_t *compiled = xmalloc(sizeof *compiled);
    SCOPED(free_guard) char *escaped = is_literal(regex) ? escape(regex) : NULL;
    int code = regcomp(compiled, escaped ?: regex, REG_EXTENDED | REG_NOSUB);
    if (!code) {
        vector_push(patterns, { .text = xstrdup(regex), .regex = TAKE(compiled) });
        return NULL;
    }
    char cause[128];
    regerror(code, compiled, cause, sizeof cause);
    return error_advise(error_create("bad regular expression '%s': %s", regex, cause),
                        "Put \\ before any of ( ) [ ] { } * + ? | . that stands for itself.");
}

void patterns_drop_last(struct patterns *patterns)
{
    struct pattern *pattern = &patterns->items[--patterns->count];
    if (pattern->regex)
        regfree(pattern->regex);
    free(pattern->regex);
    free(pattern->text);
}

static bool matches_text(const struct pattern *pattern, const char *name)
{
    return pattern->regex
               ? strstr(name, pattern->text) || regexec(pattern->regex, name, 0, NULL, 0) == 0
               : strcmp(pattern->text, name) == 0;
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
    if (matches_text(pattern, name))
        return true;
    const char *qualifier = pattern->regex ? strrchr(name, '(') : NULL;
    if (!qualifier || qualifier == name || qualifier[-1] != ' ' ||
        strcspn(qualifier, ")") + 1 != strlen(qualifier))
        return false;
    SCOPED(free_guard) char *plain = xstrndup(name, (size_t)(qualifier - 1 - name));
    return matches_text(pattern, plain);
}

bool pattern_matches_function(const struct pattern *pattern, struct spelling name)
{
    return pattern_matches(pattern, name.shown) ||
           (pattern->regex && name.plain != name.shown && pattern_matches(pattern, name.plain));
}

bool any_pattern_matches(const struct patterns *patterns, struct spelling name)
{
    vector_for_each (pattern, patterns)
        if (pattern_matches_function(pattern, name))
            return true;
    return false;
}
