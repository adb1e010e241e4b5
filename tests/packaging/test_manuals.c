// The manual pages, as groff sets them, against --help.
#include <ctype.h>

#include "tests/support/shell.h"

static const char *without_blanks(const char *text)
{
    char *copy = textf("%s", text);
    char *end = copy;
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            *end++ = *text;
    *end = '\0';
    return copy;
}

static const char *set_page(const char *name)
{
    const struct job *groff =
        shell("groff -ww -man -Tascii -P-cbou -rLL=999n '" PACKAGING_DIR "/man1/%s.1'", name);
    assert_status(groff, 0);
    assert_string_equal(groff->err, "");
    return without_blanks(groff->out);
}

static void assert_page_has_help(const char *command)
{
    const char *page = set_page(textf("sps-%s", command));
    char *rest =
        (char *)shell_ok("sps %s --help | sed -E 's/^(Usage| *or)://; /^[A-Z].*:$/d'", command);
    while (rest) {
        const char *line = strsep(&rest, "\n");
        if (!strstr(page, without_blanks(line)))
            FAIL("sps-%s(1) lacks: %s", command, line);
    }
}

TEST(each_command_has_a_page_with_all_of_its_help)
{
    const char *overview = set_page("sps");
    char *rest = (char *)shell_ok("sps --help | sed -n '/^Commands:/,/^$/s/^  //p'");
    size_t count = 0;
    for (char *line; *(line = strsep(&rest, "\n")); count++) {
        const char *command = strsep(&line, " ");
        assert_non_null(strstr(overview, textf("sps-%s(1)%s", command, without_blanks(line))));
        assert_page_has_help(command);
    }
    assert_true(count >= 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_command_has_a_page_with_all_of_its_help),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
