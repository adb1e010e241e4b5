// What can be checked of pages and flame graphs without a browser, and `sps view`.
#include "tests/page/fixtures.h"
#include "tests/support/shell.h"

#define BOX(title) "<title>" title "</title><rect [^>]*"

TEST(draws_a_flame_graph_that_needs_no_script)
{
    assert_ok(write_fixtures());
    const char *svg = shell_ok("sps export -f svg -o - plain.sps");
    assert_matches(svg, BOX("all \\(1.25 s, 100.0%\\)") "width=\"1176.000\"");
    assert_matches(svg, BOX("lex \\(400 ms, 32.0%\\)") "width=\"376.320\".*>lex</text>");
    assert_matches(svg, BOX("\\[unsampled: kernel\\] \\(250 ms, 20.0%\\)"));
    assert_matches(svg, ">Note: the moon was full<");

    svg = shell_ok("sps export -f svg -o - --thread worker --min 10 plain.sps");
    assert_matches(svg, BOX("sort \\(275 ms, 91.7%\\)"));
    assert_no_match(svg, "<title>(main|visit) ");
    assert_matches(shell_ok("sps export -f svg -o - --wall wall.sps"),
                   BOX("\\[blocked: read\\] \\(700 ms, 70.0%\\)"));
    assert_matches(shell_ok("sps export -f svg -o - trace.sps"),
                   BOX("serve \\(10.0 ms, [0-9.]+%, 4 calls\\)"));
    assert_matches(shell_ok("sps export -f svg -o - deep.sps | grep bottom"), "50.0%");
}

TEST(draws_what_grew_and_what_vanished)
{
    assert_ok(write_fixtures());
    const char *svg = shell_ok("sps diff plain.sps fixed.sps -o change.svg && cat change.svg");
    assert_matches(svg, BOX("lex \\(400 ms -&#62; 0 s, gone\\)") "width=\"244.364\".*dasharray");
    assert_matches(svg, BOX("cache \\(0 s -&#62; 400 ms, new\\)") "fill=\"#f[67]");
    assert_matches(svg, BOX("sort \\(275 ms -&#62; 550 ms, \\+100.0%\\)") "width=\"336.000\"");
    assert_matches(svg, BOX("parse \\(500 ms -&#62; 500 ms, \\+0.0%, unsure\\)"));
    assert_matches(shell_ok("sps diff --focus lex plain.sps fixed.sps -o - | grep 'title>all'"),
                   "gone");

    assert_status(shell("sps diff plain.sps fixed.sps -o change.png"), 2);
    assert_status(shell("sps diff plain.sps fixed.sps --folded -o change.svg"), 2);
}

TEST(puts_into_a_page_only_what_the_filter_keeps)
{
    assert_ok(write_fixtures());
    write_text("unpack.py", "import base64, json, re, sys, zlib\n"
                            "text = re.search('text/plain\">(.*?)<', sys.stdin.read())[1]\n"
                            "print(json.loads(zlib.decompress(base64.b64decode(text))))\n");
    const char *unpack = "-f html -o - | python3 unpack.py";
    const char *data = shell_ok("sps export --thread worker plain.sps %s", unpack);
    assert_matches(data, "'text': \\['', 'run', ");
    assert_no_match(data, "main|parse|request");
    assert_matches(shell_ok("sps export --wall --marker request wall.sps %s", unpack),
                   "100000000, 100000000, 1000000");
    assert_matches(shell_ok("sps export large.sps %s | grep -o \"'count': [0-9]*\"", unpack),
                   "210011$");
    assert_no_match(shell_ok("sps export -f html -o - hostile.sps"), "<img|\033");
}

TEST(opens_the_page_in_the_users_browser)
{
    assert_ok(write_fixtures());
    shell_ok("mkdir bin && cp plain.sps './a b;$(touch pwned).sps'");
    write_text("bin/xdg-open", "#!/bin/sh\nprintf '%s\\n' \"$0\" \"$@\" >new && mv new opened\n");
    shell_ok("chmod +x bin/xdg-open && cp bin/xdg-open bin/chosen");

    const char *page = textf("%s/a b;$(touch pwned).sps.html", scratch_path());
    const struct job *job =
        shell("BROWSER='missing::bin/chosen --tab %%s --now' sps view a\\ b*.sps");
    assert_status(job, 0);
    assert_string_equal(job->out, textf("%s\n", page));
    wait_until(exists("opened"));
    assert_string_equal(read_text("opened"), textf("bin/chosen\n--tab\n%s\n--now\n", page));
    assert_matches(read_text(page), "^<!DOCTYPE html>");
    assert_false(exists("pwned"));

    shell_ok("rm opened && BROWSER= PATH=$PWD/bin:$PATH sps view -o out.html plain.sps");
    wait_until(exists("opened"));
    assert_matches(read_text("opened"), "/bin/xdg-open\n/.*/out.html$");
}

TEST(says_where_the_page_is_without_a_browser)
{
    assert_ok(write_fixtures());
    const struct job *job =
        shell("sps=$(command -v sps); BROWSER= PATH=/nowhere \"$sps\" view plain.sps");
    assert_status(job, 0);
    assert_matches(job->out, "^/.*/plain.sps.html$");
    assert_matches(job->err, "no browser");
    assert_status(shell("sps view -o - plain.sps"), 2);
    assert_status(shell("sps view --focus nothing -o none.html plain.sps"), 1);
    assert_false(exists("none.html"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(draws_a_flame_graph_that_needs_no_script),
        SCRATCH_TEST(draws_what_grew_and_what_vanished),
        SCRATCH_TEST(puts_into_a_page_only_what_the_filter_keeps),
        SCRATCH_TEST(opens_the_page_in_the_users_browser),
        SCRATCH_TEST(says_where_the_page_is_without_a_browser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
