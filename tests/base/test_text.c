#include <locale.h>

#include "base/text.h"
#include "tests/test.h"

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

TEST(escapes_what_a_terminal_would_obey)
{
    assert_made(text_inert("a\033[2Jb\n\177"), "a\\x1b[2Jb\\x0a\\x7f");
    assert_made(text_inert("\302\233m"), "\\xc2\\x9bm");
    assert_made(text_inert((char[]){ '\342', '\200', '\256', 0 }), "\\xe2\\x80\\xae");
    assert_made(text_inert("\377\344\270"), "\\xff\\xe4\\xb8");
    assert_made(text_inert("größe 計算"), "größe 計算");
}

TEST(measures_in_columns)
{
    assert_int_equal(text_width("größe"), 5);
    assert_int_equal(text_width("計算x"), 5);
    assert_int_equal(text_prefix("計算x", 3), strlen("計"));
}

TEST(cuts_the_middle_of_long_text)
{
    assert_made(text_fit("namespace::class::method", 14), "name..::method");
    assert_made(text_fit("short", 5), "short");
    for (size_t columns = 0; columns < 30; columns++) {
        SCOPED(free_guard) char *fitted = text_fit("計算する::関数\tの名前x計算", columns);
        assert_in_range(text_width(fitted), columns > 2 ? columns - 2 : 0, columns);
    }
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escapes_what_a_terminal_would_obey),
        cmocka_unit_test(measures_in_columns),
        cmocka_unit_test(cuts_the_middle_of_long_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
