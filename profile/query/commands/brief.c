#include "profile/query/commands/brief.h"

#include "base/hash.h"
#include "base/text.h"

#define GAP ".."

/** From the most telling to the least. */
enum word_rank {
    SOURCE_FILE,
    RARE_OPERAND, // at most half of the program's invocations have it
    RARE_OPTION,
    COMMON_WORD,
};

/** The first word stands for the program itself. */
static uint64_t key_of(name_id program, const struct words *words, size_t index)
{
    const char *word = words->items[index];
    return index ? hash_combine(program, hash_bytes(word, strlen(word))) : program;
}

static uintptr_t uses_of(const struct briefer *briefer, uint64_t key)
{
    return (uintptr_t)map_get(&briefer->uses, key);
}

void briefer_init(struct briefer *briefer, const struct query *query,
                  const struct commands *commands)
{
    *briefer = (struct briefer){ .query = query };
    vector_for_each (invocation, &commands->invocations) {
        SCOPED(words_deinit) struct words words;
        words_init(&words, query->profile, invocation);
        for (size_t i = 0; i < words.count; i++) {
            uint64_t key = key_of(invocation->program, &words, i);
            map_put(&briefer->uses, key, (void *)(uses_of(briefer, key) + 1));
        }
    }
}

void briefer_deinit(struct briefer *briefer)
{
    map_deinit(&briefer->uses);
}

static bool is_source_file(const char *word)
{
    static const char *const endings[] = { "c",  "cc", "cpp", "cxx", "c++",  "cu",   "m",
                                           "mm", "rs", "go",  "zig", "f",    "f90",  "adb",
                                           "hs", "ml", "nim", "ts",  "java", "swift" };
    const char *dot = strrchr(basename(word), '.');
    for (size_t i = 0; *word != '-' && dot && dot > basename(word) && i < ARRAY_SIZE(endings); i++)
        if (strcasecmp(dot + 1, endings[i]) == 0)
            return true;
    return false;
}

static enum word_rank rank_of(const struct briefer *briefer, name_id program,
                              const struct words *words, size_t index)
{
    // GCC tells its compilers the source again, to name their further outputs after.
    if (starts_with(words->items[index - 1], "-dumpbase"))
        return COMMON_WORD;
    if (is_source_file(words->items[index]))
        return SOURCE_FILE;
    if (2 * uses_of(briefer, key_of(program, words, index)) > uses_of(briefer, program))
        return COMMON_WORD;
    return *words->items[index] == '-' ? RARE_OPTION : RARE_OPERAND;
}

/** Leaves out the words that `ranks` has above `worst`. The result is inert. */
static char *join(const char *program, const struct words *words, const uint8_t *ranks,
                  enum word_rank worst)
{
    SCOPED(free_guard) char *text = xstrdup(program);
    for (size_t i = 1; i < words->count; i++)
        if (ranks[i] <= worst || ranks[i - 1] <= worst)
            text_append(&text, " ", "%s", ranks[i] <= worst ? words->items[i] : GAP);
    return text_inert(text);
}

char *brief_command(const struct briefer *briefer, const struct invocation *invocation,
                    size_t width)
{
    SCOPED(words_deinit) struct words words;
    words_init(&words, briefer->query->profile, invocation);
    SCOPED(free_guard) uint8_t *ranks = xcalloc(words.count, sizeof *ranks);
    enum word_rank best = COMMON_WORD;
    for (size_t i = 1; i < words.count; i++) {
        ranks[i] = rank_of(briefer, invocation->program, &words, i);
        best = MIN(best, ranks[i]);
    }
    bool keeps_folder = width == SIZE_MAX || strchr(*words.items, ' ') ||
                        !arguments_of_invocation(briefer->query->profile, invocation);
    const char *program = keeps_folder ? *words.items : basename(*words.items);
    for (enum word_rank worst = COMMON_WORD;; worst = best == SOURCE_FILE ? best : worst - 1) {
        SCOPED(free_guard) char *text = join(program, &words, ranks, worst);
        if (text_width(text) <= width)
            return TAKE(text);
        if (worst == best && best != SOURCE_FILE)
            return text_fit(text, width);
        if (worst == best)
            break;
    }
    for (size_t i = 1; i < words.count; i++)
        words.items[i] = basename(words.items[i]);
    SCOPED(free_guard) char *text = join(program, &words, ranks, SOURCE_FILE);
    return text_fit(text, width);
}
