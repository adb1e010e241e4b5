// What to offer for a value, going by what --help calls it.
#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "base/cleanup.h"
#include "packaging/describe.h"

#define WORD "[a-z][a-z0-9-]*"
#define REMARK "( \\([^)]*\\))?"
/** As in "self (default), total or name". */
#define LIST_OF_WORDS "(" WORD REMARK ", )+" WORD REMARK " or " WORD

static bool is_one_of(const char *value, const char *names)
{
    SCOPED(free_guard) char *first = xasprintf(" %.*s ", (int)strcspn(value, "["), value);
    SCOPED(free_guard) char *all = xasprintf(" %s ", names);
    return strstr(all, first);
}

/** Takes the words of a list, without its punctuation, its remarks and its "or". */
static struct completion words_of(const char *list, size_t length)
{
    struct completion completion = { OFFER_WORDS, "" };
    char *end = completion.words;
    for (const char *word = list; word < list + length; word += strspn(word, ",|) ")) {
        size_t size = strcspn(word, *word == '(' ? ")" : ",| ");
        size = MIN(size, (size_t)(list + length - word));
        size_t room = (size_t)(completion.words + sizeof completion.words - end);
        if (islower((unsigned char)*word) && strncmp(word, "or ", 3) != 0 && size + 1 < room)
            end += sprintf(end, "%s%.*s", end == completion.words ? "" : " ", (int)size, word);
        word += size;
    }
    return completion;
}

static struct completion words_listed_in(const char *help)
{
    regex_t regex;
    regmatch_t list;
    if (regcomp(&regex, LIST_OF_WORDS, REG_EXTENDED))
        abort();
    bool found = regexec(&regex, help, 1, &list, 0) == 0;
    regfree(&regex);
    return found ? words_of(help + list.rm_so, (size_t)(list.rm_eo - list.rm_so))
                 : (struct completion){ OFFER_NOTHING, "" };
}

static enum offer offer_for(const struct command *command, const char *value)
{
    if (is_one_of(value, "FILE OUT"))
        return OFFER_FILES;
    if (is_one_of(value, "DIR FOLDER"))
        return OFFER_FOLDERS;
    // To a command that reads a profile, ids are those of the past.
    if (is_one_of(value, "PID") && command->launches)
        return OFFER_PIDS;
    if (is_one_of(value, "TID") && command->launches)
        return OFFER_TIDS;
    return OFFER_NOTHING;
}

struct completion complete_value(const struct command *command, const struct option_spec *spec)
{
    if (islower((unsigned char)*spec->value))
        return words_of(spec->value, strlen(spec->value));
    if (is_one_of(spec->value, "EVENT FORMAT KEY"))
        return words_listed_in(spec->help);
    return (struct completion){ offer_for(command, spec->value), "" };
}

enum offer complete_operands(const struct command *command)
{
    if (command->launches)
        return OFFER_PROGRAM;
    return *command->usage ? OFFER_FILES : OFFER_NOTHING;
}
