#include "tests/manual/markdown.h"

#include <ctype.h>

#include "base/alloc.h"
#include "tests/support/scratch.h"

#define SPS "^(sudo )?sps(-top)?( |$)"
#define COMMAND "^(sps|sps-top|sudo|docker|\\./dev)( |$)"
#define WITH_TARGET " -- [^ ]| PID( |$)"

static void read_heading(struct page *page, const char *line)
{
    char *anchor = textf("%s", line + strspn(line, "#") + 1), *end = anchor;
    for (const char *at = anchor; *at; at++)
        if (isalnum((unsigned char)*at) || strchr("-_ ", *at))
            *end++ = (char)(*at == ' ' ? '-' : tolower(*at));
    *end = '\0';

    const char *unique = anchor;
    int repeats = 0;
    vector_for_each (earlier, &page->anchors)
        if (strcmp(*earlier, unique) == 0)
            unique = textf("%s-%d", anchor, ++repeats);
    vector_push(&page->anchors, unique);
}

static void read_text_run(struct page *page, char *text, bool is_command_cell)
{
    for (bool is_code = false; text; is_code = !is_code) {
        char *part = strsep(&text, "`");
        if (!is_code) {
            while ((part = strstr(part, "](")))
                part += 2, vector_push(&page->links, textf("%.*s", (int)strcspn(part, ")"), part));
        } else if (is_command_cell && matches(part, COMMAND)) {
            vector_push(&page->commands, part);
        } else if (matches(part, SPS)) {
            vector_push(matches(part, WITH_TARGET) ? &page->commands : &page->mentions, part);
        }
    }
}

/** The first column says what a row is about, and so has no commands. */
static void read_row(struct page *page, char *row)
{
    char *cell = row + 2;
    for (bool is_first = true; cell; is_first = false) {
        char *next = strstr(cell, " | ");
        if (next)
            *next = '\0', next += 3;
        bool starts_with_command =
            *cell == '`' && matches(textf("%.*s", (int)strcspn(cell + 1, "`"), cell + 1), COMMAND);
        read_text_run(page, cell, starts_with_command && !is_first);
        cell = next;
    }
}

/** Takes the text up to `end` from `*rest`, and the end too. */
static char *take_until(char **rest, const char *end)
{
    char *text = *rest, *found = strstr(text, end);
    *rest = found ? found + strlen(end) : text + strlen(text);
    if (found)
        *found = '\0';
    return text;
}

static void read_block(struct page *page, char *block)
{
    if (starts_with(block, "    ")) {
        while (*block) {
            const char *line = take_until(&block, "\n");
            vector_push(&page->commands, line + strspn(line, " "));
        }
    } else if (starts_with(block, "| ")) {
        while (*block)
            read_row(page, take_until(&block, "\n"));
    } else if (*block == '#') {
        read_heading(page, take_until(&block, "\n"));
        read_text_run(page, block, false);
    } else {
        for (char *at = block; (at = strchr(at, '\n'));)
            *at = ' ';
        read_text_run(page, block, false);
    }
}

static void page_destroy(void *resource)
{
    struct page *page = resource;
    vector_deinit(&page->commands);
    vector_deinit(&page->mentions);
    vector_deinit(&page->links);
    vector_deinit(&page->anchors);
    free(page);
}

const struct page *page_read(const char *path)
{
    struct page *page = keep(xcalloc(1, sizeof *page), page_destroy);
    page->path = path;
    char *rest = (char *)read_text(textf(SOURCE_DIR "/%s", path));
    while (*(rest += strspn(rest, "\n"))) {
        if (!starts_with(rest, "```")) {
            read_block(page, take_until(&rest, "\n\n"));
            continue;
        }
        bool is_shell = matches(take_until(&rest, "\n"), "^```(sh|bash|shell|console)$");
        const char *code = take_until(&rest, "\n```");
        if (is_shell)
            vector_push(&page->commands, code);
    }
    return page;
}

glob_t find_pages(bool all)
{
    glob_t found;
    const char *pattern =
        all ? SOURCE_DIR "/{,docs/,docs/*/,tests/*/}*.md" : SOURCE_DIR "/{README,docs/*}.md";
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
    for (char **path = found.gl_pathv; *path; path++)
        memmove(*path, *path + sizeof SOURCE_DIR, strlen(*path + sizeof SOURCE_DIR) + 1);
    return found;
}
