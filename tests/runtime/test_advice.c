// The options that sps tells users to give their runtimes do what it says.
#include "tests/support/outputs.h"

/** The command for that program in the note on code that has no names. */
static const char *advised(const char *program)
{
    shell_ok("gcc -O2 -DTURNS=100000000 $SRC/tiny_jit.c -o app && sps record ./app");
    return shell_ok("sps info | grep -oE '\\b%s [-+][^,]*' | tr -d '\\n'", program);
}

static const char *stacks_of(const char *command)
{
    shell_ok("sps record -F 4999 -- sh -c 'echo $$ >pid; exec \"$@\"' sh %s", command);
    shell_ok("rm /tmp/perf-$(cat pid).map; rm -f /tmp/jit-$(cat pid).dump");
    return folded_report("");
}

TEST(node_names_its_code)
{
    assert_matches(stacks_of(textf("%s $SRC/jit.js", advised("node"))), "hotLoop");
}

TEST(a_jvm_of_an_unknown_layout_names_its_code)
{
    const char *java = advised("java");
    shell_ok("home=$(dirname $(dirname $(realpath $(command -v java)))) && cp -rs $home jdk && "
             "for file in bin/java lib/libjli.so lib/server/libjvm.so; do "
             "cp --remove-destination $home/$file jdk/$file; done && "
             "LC_ALL=C sed -i s/_log2_segment_size/_log2_segment_bits/ jdk/lib/server/libjvm.so");
    assert_matches(stacks_of(textf("jdk/bin/%s -Xshare:off -version", java)), ";Interpreter");
    assert_matches(shell_ok("sps info"), "know the layout of this JVM");
}

TEST(erlang_names_its_code)
{
    assert_matches(
        stacks_of(textf("%s -noshell -eval 'lists:seq(1, 5000000), halt().'", advised("erl"))),
        ";lists:seq");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(node_names_its_code),
        SCRATCH_TEST(a_jvm_of_an_unknown_layout_names_its_code),
        SCRATCH_TEST(erlang_names_its_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
