// Counts are exact, and the tree is right, however calls begin and end.
#include "profile/file/reader.h"
#include "tests/trace/helpers.h"

#define FIB_3                                                                                      \
    "app;main;recursion 1\n"                                                                       \
    "app;main;recursion;fib 1\n"                                                                   \
    "app;main;recursion;fib;fib 2\n"                                                               \
    "app;main;recursion;fib;fib;fib 2\n"
#define ENDING                                                                                     \
    "app;main;ending 1\n"                                                                          \
    "app;main;ending;quit 1\n"                                                                     \
    "app;main;ending;quit;nap 1\n"
#define QUITTING_THREAD                                                                            \
    "app;quit 1\n"                                                                                 \
    "app;quit;nap 1\n"

struct scene {
    const char *arguments;
    const char *calls;
    int missing_exits;
    int status;
};

/** How these go depends on the frames that the compiler makes. */
static const struct scene jumping_scenes[] = {
    { "jumps",
      "app;main 1\n"
      "app;main;jumps 1\n"
      "app;main;jumps;dive 10\n"
      "app;main;jumps;dive;dive 10\n"
      "app;main;jumps;dive;dive;dive 10\n"
      "app;main;jumps;dive;dive;dive;jump 10\n"
      "app;main;jumps;jump 10\n"
      "app;main;jumps;roomy 10\n"
      "app;main;jumps;tiny 10\n"
      "app;main;jumps;tiny;leaf 10\n",
      .missing_exits = 50 },
#ifdef __x86_64__ // clang has __builtin_longjmp() for few others
    { "hidden_jumps",
      "app;main 1\n"
      "app;main;hidden_jumps 1\n"
      "app;main;hidden_jumps;hidden_dive 10\n"
      "app;main;hidden_jumps;hidden_dive;hidden_dive 10\n"
      "app;main;hidden_jumps;roomy 5\n",
      .missing_exits = 20 },
#endif
    { "altstack",
      "app;main 1\n"
      "app;main;altstack 1\n"
      "app;main;altstack;on_altstack 1\n"
      "app;main;altstack;on_altstack;provoke 2\n"
      "app;main;altstack;on_altstack;provoke;handler 2\n"
      "app;main;altstack;on_altstack;provoke;handler;leaf 2\n"
      "app;main;altstack;on_altstack;provoke;leaf 1\n"
      "app;main;altstack;on_altstack;roomy 1\n",
      .missing_exits = 2 },
    { "realigned",
      "app;main 1\n"
      "app;main;realigned 1\n"
      "app;main;realigned;leaf 1\n"
      "app;main;realigned;realign 1\n"
      "app;main;realigned;realign;leaf 1\n"
      "app;main;realigned;realign;realign 1\n"
      "app;main;realigned;realign;realign;leaf 1\n"
      "app;main;realigned;realign;realign;tiny 1\n"
      "app;main;realigned;realign;realign;tiny;leaf 1\n"
      "app;main;realigned;realign;tiny 1\n"
      "app;main;realigned;realign;tiny;leaf 1\n",
      .missing_exits = 0 },
    { "fibers",
      "app;brief_fiber 1\n"
      "app;brief_fiber;roomy 9\n"
      "app;brief_fiber;yield 9\n"
      "app;endless_fiber 1\n"
      "app;endless_fiber;leaf 10\n"
      "app;endless_fiber;yield 10\n"
      "app;main 1\n"
      "app;main;fibers 1\n"
      "app;main;fibers;leaf 1\n"
      "app;main;fibers;resume 20\n",
      .missing_exits = 0 },
    { "forks",
      "app;main 2\n"
      "app;main;forks 1\n"
      "app;main;forks;leaf 1\n"
      "app;main;forks;quit 1\n"
      "app;main;forks;quit;nap 1\n"
      "app;main;forks;spawn 3\n"
      "app;main;forks;work 3\n"
      "app;main;forks;work;tiny 300\n"
      "app;main;forks;work;tiny;leaf 300\n" FIB_3,
      .missing_exits = 1 },
};

static const struct scene ending_scenes[] = {
    { "ending exit", "app;main 1\n" ENDING, 3, .status = 3 },
    { "ending abort", "app;main 1\n" ENDING, 3, .status = 134 },
    { "ending kill", "app;main 1\n" ENDING, 3, .status = 137 },
    { "ending thread", "app;main 1\n" ENDING, .missing_exits = 3 },
    { "ending exec", "app;main 2\n" ENDING FIB_3, .missing_exits = 3 },
    { "thread_ending thread",
      "app;main 1\n"
      "app;main;thread_ending 1\n"
      "app;main;thread_ending;leaf 1\n" QUITTING_THREAD,
      .missing_exits = 1 },
    { "thread_ending exit", "app;main 1\napp;main;thread_ending 1\n" QUITTING_THREAD, 3,
      .status = 3 },
    { "thread_ending exec", "app;main 2\n" FIB_3 "app;main;thread_ending 1\n" QUITTING_THREAD,
      .missing_exits = 3 },
};

static void assert_repairs(int missing_exits)
{
    SCOPED(profile_guard) struct profile *profile = NULL;
    assert_ok(profile_load("sps.data", &profile, NULL));
    assert_int_equal(profile->facts.missing_exits, missing_exits);
    assert_int_equal(profile->facts.missing_entries, 0);
    assert_int_equal(profile->facts.lost_threads, 0);
}

static void play(const struct scene *scene)
{
    assert_status(shell("ulimit -c 0; sps trace -q -- ./app %s", scene->arguments), scene->status);
    assert_string_equal(counted_calls(""), scene->calls);
    assert_repairs(scene->missing_exits);
}

TEST(follows_jumps_and_forks_with_each_compiler)
{
    static const char *const compilers[] = { "gcc -O0", "gcc -O2 -D_FORTIFY_SOURCE=2",
                                             "clang -O2 -no-pie" };
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        build_app(compilers[i]);
        for (size_t j = 0; j < ARRAY_SIZE(jumping_scenes); j++)
            play(&jumping_scenes[j]);
        shell_ok("sps trace -q -- ./app recursion 20");
        const char *calls = counted_calls("");
        assert_int_equal(folded_count(calls, ";fib$"), 21891);
        assert_int_equal(folded_count(calls, "^app;main;recursion(;fib){20}$"), 2);
    }
}

#define OWN_FIBERS                                                                                 \
    "app;main 1\n"                                                                                 \
    "app;main;resume 6\n"                                                                          \
    "app;ping 1\n"                                                                                 \
    "app;ping;leaf 3\n"                                                                            \
    "app;ping;yield 3\n"                                                                           \
    "app;pong 1\n"                                                                                 \
    "app;pong;leaf 2\n"                                                                            \
    "app;pong;yield 3\n"

TEST(follows_fibers_that_switch_by_their_own_code)
{
#ifndef __x86_64__
    skip();
#endif
    static const char *const flags[] = { "-O0", "-O2 -DIN_FRAME", "-O2" };
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        shell_ok("gcc %s -DTURNS=10 " INSTRUMENT
                 " -finstrument-functions-exclude-function-list=spin "
                 "$SRC/own_fibers.c -o app && sps trace -q ./app",
                 flags[i]);
        assert_string_equal(counted_calls(""), OWN_FIBERS);
        assert_repairs(0);
    }

    // Another thread doesn't know the callers of the fiber that it resumes.
    assert_matches(shell("sps trace ./app move")->err, "changes stacks by code of its own");
    assert_int_equal(folded_count(counted_calls(""), "^app;\\[truncated];(leaf|yield)$"), 2);
    assert_int_equal(folded_count(counted_calls(""), "resume;"), 0);
}

TEST(follows_recursion_without_cfi)
{
    build_app("gcc -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables");
    shell_ok("sps trace -q -- ./app stacks 6");
    assert_int_equal(folded_count(counted_calls(""), "^app;main;stacks(;left|;right){7}$"), 64);
    assert_repairs(0);
}

TEST(keeps_all_calls_before_any_ending)
{
    build_app("gcc");
    for (size_t i = 0; i < ARRAY_SIZE(ending_scenes); i++)
        play(&ending_scenes[i]);
}

#define THROWS(prefix)                                                                             \
    prefix "entry 1\n" prefix "entry;after 5\n" prefix "entry;guarded 5\n" prefix                  \
           "entry;guarded;guard::~guard 5\n" prefix "entry;guarded;thrower 5\n" prefix             \
           "entry;inlined_catcher 5\n" prefix "entry;inlined_catcher;after 5\n" prefix             \
           "entry;inlined_catcher;inlined 5\n"

TEST(follows_exceptions)
{
    // Only gcc calls the exit probes as it unwinds.
    shell_ok("g++ -O2 " INSTRUMENT " $SRC/traced_throws.cc -o app");
    play(&(struct scene){ "", "app;main 1\n" THROWS("app;main;"), .missing_exits = 0 });
    shell_ok("clang++ -O2 -g " INSTRUMENT " $SRC/traced_throws.cc -o app");
    play(&(struct scene){ "", "app;main 1\n" THROWS("app;main;"), .missing_exits = 15 });
    assert_no_match(shell_ok("sps info"), "with -g");

    shell_ok("strip --strip-debug app && sps trace -q ./app");
    assert_matches(shell_ok("sps info"), "with -g");
}

TEST(tells_apart_plugins_at_one_address)
{
    build_app("gcc");
    shell_ok("for name in one two; do gcc " INSTRUMENT " -shared -fPIC -DINNER=$name "
             "$SRC/traced_plugin.c -o $name.so || exit; done");
    play(&(struct scene){ "plugins ./one.so ./two.so ./one.so",
                          "app;main 1\n"
                          "app;main;plugins 1\n"
                          "app;main;plugins;entry 3\n"
                          "app;main;plugins;entry;one 2\n"
                          "app;main;plugins;entry;two 1\n"
                          "app;main;plugins;unloading 3\n"
                          "app;main;plugins;unloading;one 2\n"
                          "app;main;plugins;unloading;two 1\n",
                          .missing_exits = 0 });

    // The C++ library comes and goes with it.
    shell_ok("g++ " INSTRUMENT " -shared -fPIC $SRC/traced_throws.cc -o throws.so");
    play(&(struct scene){ "plugins ./throws.so",
                          "app;main 1\napp;main;plugins 1\n" THROWS("app;main;plugins;"),
                          .missing_exits = 0 });
}

static void trace_workers(int rounds, int count)
{
    int threads = 8 * rounds;
    play(&(struct scene){ textf("threads %d %d", rounds, count),
                          textf("app;main 1\n"
                                "app;main;threads 1\n"
                                "worker;worker %d\n"
                                "worker;worker;work %d\n"
                                "worker;worker;work;tiny %d\n"
                                "worker;worker;work;tiny;leaf %d\n",
                                threads, threads, threads * count, threads * count),
                          .missing_exits = 0 });
    assert_int_equal(json_number(info_json(""), "threads"), threads + 1);
}

TEST(counts_exactly_in_eight_threads)
{
    build_app("gcc");
    trace_workers(1, 60000); // each goes round its ring
    trace_workers(100, 10);  // they come and go, and take over slots
}

static void trace_storm(const char *command)
{
    char *rest = textf("%s", shell_ok("sps trace -q -- %s", command));
    long rounds = strtol(rest, &rest, 10), handled = strtol(rest, &rest, 10);
    assert_string_equal(rest, " 0\n"); // errno
    const char *calls = counted_calls("");
    assert_int_equal(folded_count(calls, "^app;main;storm;work;tiny;leaf$"), 100 * rounds);
    assert_int_equal(folded_count(calls, "^app;main;storm(;work(;tiny(;leaf)?)?)?;handler;leaf$"),
                     handled);
    assert_int_equal(folded_count(calls, ""), 2 + 201 * rounds + 2 * handled);
    assert_repairs(0);
}

TEST(counts_exactly_when_handlers_interrupt_probes)
{
    build_app("gcc");
    trace_storm("./app storm");
    trace_storm("./app storm_without_rseq");
    trace_storm("env GLIBC_TUNABLES=glibc.pthread.rseq=0 ./app storm");
}

TEST(handlers_can_unwind_out_of_probes)
{
#ifdef __aarch64__
    skip(); // the program's own PLT has no CFI there
#endif
    build_app("gcc");
    assert_string_equal(shell_ok("sps trace -q ./app backtraces"), "0\n");
}

TEST(follows_a_process_whose_main_thread_is_not_traced)
{
    build_app("gcc");
    shell_ok("UNTRACED_MAIN=1 sps trace -q ./app");
    assert_string_equal(counted_calls(""), "app;dive 3\napp;dive;jump 3\napp;leaf 3\n");
    assert_repairs(6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(follows_jumps_and_forks_with_each_compiler),
        SCRATCH_TEST(follows_fibers_that_switch_by_their_own_code),
        SCRATCH_TEST(follows_recursion_without_cfi),
        SCRATCH_TEST(keeps_all_calls_before_any_ending),
        SCRATCH_TEST(follows_exceptions),
        SCRATCH_TEST(tells_apart_plugins_at_one_address),
        SCRATCH_TEST(counts_exactly_in_eight_threads),
        SCRATCH_TEST(counts_exactly_when_handlers_interrupt_probes),
        SCRATCH_TEST(handlers_can_unwind_out_of_probes),
        SCRATCH_TEST(follows_a_process_whose_main_thread_is_not_traced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
