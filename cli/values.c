#include "cli/values.h"

#include <limits.h>

#include "base/text.h"
#include "base/units.h"
#include "session/outputs/flight.h"

struct error *option_flag(void *field, const char *text)
{
    (void)text;
    *(bool *)field = true;
    return NULL;
}

struct error *option_text(void *field, const char *text)
{
    *(const char **)field = text;
    return *text ? NULL : error_create("the value is empty");
}

struct error *option_count(void *field, const char *text)
{
    uint64_t count;
    if (!parse_count(text, &count) || count < 1 || count > INT_MAX)
        return error_create("'%s' is not a whole number from 1 to %d", text, INT_MAX);
    *(unsigned *)field = (unsigned)count;
    return NULL;
}

struct error *option_duration(void *field, const char *text)
{
    if (!parse_duration(text, field))
        return error_advise(error_create("'%s' is not a duration", text),
                            "Write it like 500ms, 2s or 1.5m.");
    return NULL;
}

struct error *option_period(void *field, const char *text)
{
    struct error *error = option_duration(field, text);
    return error || *(uint64_t *)field ? error : error_create("the duration must be above 0");
}

struct error *option_size(void *field, const char *text)
{
    uint64_t bytes;
    if (!parse_size(text, &bytes) || !bytes)
        return error_advise(error_create("'%s' is not a size above 0", text),
                            "Write it like 4096, 64K or 8M.");
    *(size_t *)field = bytes;
    return NULL;
}

struct error *option_percent(void *field, const char *text)
{
    if (!parse_percent(text, field))
        return error_create("'%s' is not a percentage from 0 to 100", text);
    return NULL;
}

struct error *option_list(void *field, const char *text)
{
    struct text_vector *list = field;
    vector_push(list, text);
    return option_text(&vector_last(list), text);
}

static void add_id(struct u32_vector *list, uint32_t id)
{
    vector_for_each (known, list)
        if (*known == id)
            return;
    vector_push(list, id);
}

// Blanks part the ids too, for -p "$(pidof app)".
static struct error *add_ids(struct u32_vector *list, const char *text, uint32_t least)
{
    static const char separators[] = ", \t\r\n";
    SCOPED(free_guard) char *copy = xstrdup(text);
    char *rest;
    char *word = strtok_r(copy, separators, &rest);
    if (!word)
        return error_create("the list of ids is empty");
    for (; word; word = strtok_r(NULL, separators, &rest)) {
        uint64_t id;
        if (!parse_count(word, &id) || id < least || id > INT_MAX)
            return error_advise(error_create("'%s' is not a process or thread id", word),
                                "'pgrep -l NAME' finds a process by its name.");
        add_id(list, (uint32_t)id);
    }
    return NULL;
}

struct error *option_ids(void *field, const char *text)
{
    return add_ids(field, text, 1);
}

struct error *option_recorded_ids(void *field, const char *text)
{
    return add_ids(field, text, 0);
}

struct error *option_choose(const char *text, const char *const *names, unsigned count,
                            unsigned *ret)
{
    SCOPED(free_guard) char *list = xstrdup("");
    for (unsigned i = 0; i < count; i++) {
        if (strcasecmp(text, names[i]) == 0) {
            *ret = i;
            return NULL;
        }
        text_append(&list, i + 1 < count ? ", " : " and ", "%s", names[i]);
    }
    return error_create("'%s' is not one of %s", text, list);
}

struct error *option_keep(void *field, const char *text)
{
    return keep_parse(text, field);
}
