#include "record/threads/command_line.h"

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/text.h"
#include "source/system/procfs.h"

#define OPTION_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/** `process` is a folder in /proc. */
static bool finds_file(const char *process, const char *path)
{
    SCOPED(free_guard)
    char *whole = xasprintf("%s/%s/%s", process, *path == '/' ? "root" : "cwd", path);
    struct stat status;
    // A daemon works in /, where a password such as "root" would pass for a folder.
    return system_stat(whole, &status) && (!S_ISDIR(status.st_mode) || strchr(path, '/'));
}

/** Anything else before a '=' may be a secret itself, as in "-pSECRET=" or a URL. */
static const char *value_of_long_option(const char *word)
{
    const char *end = word + strspn(word, OPTION_CHARACTERS);
    return starts_with(word, "--") && *end == '=' ? end + 1 : NULL;
}

static void add_word(struct command_line *line, const char *process, const char *word)
{
    const char *value = value_of_long_option(word);
    vector_push(line, { xstrdup(word),
                        finds_file(process, word) || (value && finds_file(process, value)) });
}

void command_line_read(struct command_line *line, pid_t pid, size_t limit)
{
    SCOPED(free_guard) char *process = procfs_path(pid, ".");
    SCOPED(vector_guard) struct byte_vector words = { 0 };
    procfs_command(pid, limit, &words);
    for (struct cursor rest = cursor_over((struct span){ words.items, words.count });
         cursor_left(&rest);)
        add_word(line, process, cursor_string(&rest));
}

void command_line_deinit(struct command_line *line)
{
    vector_for_each (word, line)
        free(word->text);
    vector_deinit(line);
}

void note_command_line(struct profile *profile, const struct command_line *line)
{
    profile->command.count = 0;
    vector_for_each (word, line)
        profile_add_argument(profile, word->text, word->names_file);
}

void note_launch(struct profile *profile, char *const *words)
{
    SCOPED(command_line_deinit) struct command_line line = { 0 };
    for (; *words; words++)
        add_word(&line, "/proc/self", *words);
    note_command_line(profile, &line);
}
