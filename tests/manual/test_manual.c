// The manual's text: its links, and the options that it names.
#include <libgen.h>

#include "tests/manual/markdown.h"
#include "tests/manual/vetting.h"
#include "tests/support/scratch.h"

static glob_t user_pages, all_pages;

static bool has(const struct text_vector *texts, const char *wanted)
{
    vector_for_each (text, texts)
        if (strcmp(*text, wanted) == 0)
            return true;
    return false;
}

static bool leads_somewhere(const struct page *page, const char *link)
{
    char *anchor = textf("%s", link);
    const char *file = strsep(&anchor, "#");
    const char *path = *file ? textf("%s/%s", dirname(textf("%s", page->path)), file) : page->path;
    return exists(textf(SOURCE_DIR "/%s", path)) &&
           (!anchor || has(&page_read(path)->anchors, anchor));
}

TEST(each_link_leads_to_a_file_and_a_heading)
{
    const char *dead = "";
    for (char **path = all_pages.gl_pathv; *path; path++) {
        const struct page *page = page_read(*path);
        vector_for_each (link, &page->links)
            if (!starts_with(*link, "https://") && !leads_somewhere(page, *link))
                dead = textf("%s\n%s: %s", dead, *path, *link);
    }
    if (*dead)
        FAIL("these links lead nowhere:%s", dead);
}

TEST(the_readme_leads_to_each_page)
{
    const struct page *readme = page_read("README.md");
    for (char **path = user_pages.gl_pathv + 1; *path; path++)
        if (!has(&readme->links, *path))
            FAIL("the README has no link to %s", *path);
}

TEST(each_option_that_is_named_exists)
{
    for (char **path = all_pages.gl_pathv; *path; path++) {
        const struct page *page = page_read(*path);
        vector_for_each (mention, &page->mentions)
            check_options(*mention, false);
    }
}

TEST(each_command_parses_and_is_either_run_or_listed)
{
    size_t run = 0, listed = 0;
    for (char **path = user_pages.gl_pathv; *path; path++) {
        const struct page *page = page_read(*path);
        vector_for_each (command, &page->commands) {
            check_options(*command, true);
            const char *reason = reason_not_to_run(*command);
            if (reason)
                print_message("not run, since it %s: %s\n", reason, *command);
            ++*(reason ? &listed : &run);
        }
    }
    print_message("%zu commands are run, and %zu only checked\n", run, listed);
    assert_true(run > listed);
}

int main(void)
{
    user_pages = find_pages(false);
    all_pages = find_pages(true);
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_link_leads_to_a_file_and_a_heading),
        SCRATCH_TEST(the_readme_leads_to_each_page),
        SCRATCH_TEST(each_option_that_is_named_exists),
        SCRATCH_TEST(each_command_parses_and_is_either_run_or_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
