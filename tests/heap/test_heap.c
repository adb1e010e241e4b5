// `--heap` on programs whose allocations are known.
#include <signal.h>
#include <unistd.h>

#include "base/macros.h"
#include "tests/support/outputs.h"

#define EXACT "sps record -q --heap-interval 1"

/** For LD_PRELOAD, which looks them up as it does any library. */
static const char *const allocators[] = { "", "libjemalloc.so.2", "libtcmalloc_minimal.so.4",
                                          "libmimalloc.so.2" };

static void build_app(void)
{
    shell_ok("gcc -O2 -g -pthread -I $SRC/../../libsps $SRC/heap.c -o app");
}

static const char *stacks_of(const char *measure)
{
    return folded_report(textf("--measure %s", measure));
}

/** `chance` is that of a unit to be sampled. */
static void assert_estimate(uint64_t estimate, double truth, double chance)
{
    assert_count((uint64_t)((double)estimate * chance + 0.5), truth * chance, truth * chance);
}

static void assert_leaks_first(const char *source)
{
    yajl_val first =
        json_get(json_parse(shell_ok("sps report --measure live --lines --json")), "rows")
            ->u.array.values[0];
    assert_matches(json_string(first, "function"), "leak$");
    assert_string_equal(textf("%.0f\n", json_number(first, "line")),
                        shell_ok("grep -n '// leaks' $SRC/%s | cut -d: -f1", source));
}

TEST(counts_each_function_once_on_each_allocator)
{
    static const char *const users[] = { "malloc",         "calloc",        "realloc",
                                         "reallocarray",   "aligned_alloc", "memalign",
                                         "posix_memalign", "valloc",        "strdup" };
    build_app();
    for (size_t i = 0; i < ARRAY_SIZE(allocators); i++) {
        const char *launch =
            textf("-- sh -c 'LD_PRELOAD=$LD_PRELOAD:%s exec ./app family $0'", allocators[i]);
        assert_string_equal(shell_ok(EXACT " %s 100 2>&1", launch), "");
        const char *bytes = stacks_of("allocated"), *counts = stacks_of("allocations");
        assert_int_equal(folded_count(counts, ";with_nothing"), 100);
        assert_int_equal(folded_count(bytes, ";with_nothing"), 0);
        assert_int_equal(folded_count(stacks_of("live"), ";with_"), 0);

        shell_ok("sps record -q --heap-interval 64K %s 20000", launch);
        const char *estimates = stacks_of("allocated");
        for (size_t j = 0; j < ARRAY_SIZE(users); j++) {
            const char *site = textf(";main;(family;)?with_%s(;|$)", users[j]);
            assert_int_equal(folded_count(bytes, site), 100 * 1024);
            assert_int_equal(folded_count(counts, site), 100);
            assert_estimate(folded_count(estimates, site), 20000 * 1024, 1.0 / (64 * KIB));
        }
    }
}

TEST(counts_new_and_delete_once_on_each_allocator)
{
    shell_ok("g++ -O2 -g $SRC/heap.cc -o app");
    for (size_t i = 0; i < ARRAY_SIZE(allocators); i++) {
        shell_ok(EXACT " -- sh -c 'LD_PRELOAD=$LD_PRELOAD:%s exec ./app'", allocators[i]);
        assert_int_equal(folded_count(stacks_of("allocated"), ";forms$"), 5000 * 1024);
        const char *live = stacks_of("live");
        assert_int_equal(folded_count(live, ";(forms|churn)"), 0);
        assert_int_equal(folded_count(live, ";leak$"), 500 * (4000 + 3 * sizeof(void *)));
    }
}

TEST(serves_a_plugin_in_cxx_of_a_program_in_c)
{
    build_app();
    shell_ok("g++ -O2 -g -shared -fPIC $SRC/heap.cc -o plugin.so");
    shell_ok("sps record -q --heap -- ./app plugin ./plugin.so fail");
    shell_ok(EXACT " -- ./app plugin ./plugin.so run");
    assert_int_equal(folded_count(stacks_of("allocated"), ";run;forms$"), 5000 * 1024);
    assert_int_equal(folded_count(stacks_of("live"), ";(forms|churn)"), 0);
}

TEST(leaves_a_plugin_its_own_new)
{
    build_app();
    write_text("own.cc",
               "#include <cstdlib>\n"
               "static volatile int calls;\n"
               "void *operator new(std::size_t size) { calls = 1; return malloc(size); }\n"
               "extern \"C\" int run() { return !new char[5000] || !calls; }\n");
    shell_ok("g++ -g -shared -fPIC own.cc -o own.so");
    shell_ok(EXACT " -- ./app plugin ./own.so run");
    assert_int_equal(folded_count(stacks_of("live"), ";_start;.*;run$"), 5000);
}

static void assert_follows_lives(const char *options)
{
    static const struct {
        const char *site;
        uint64_t allocated, at_peak, live;
    } sites[] = {
        { "before_main", 2 * 123, 123, 123 }, { "grow", 10 + 100000 + 3000, 3000, 0 },
        { "spike", 50 * MIB, 50 * MIB, 0 },   { "mappings", 12 * MIB, 0, 0 },
        { "hand_over", 7000, 0, 0 },          { "in_coroutine", 600, 0, 0 },
        { "before_fork", 4000, 0, 0 },        { "in_child", 5000, 0, 5000 },
        { "before_exec", 9000, 0, 0 },        { "after_exec", 11000, 0, 11000 },
    };
    shell_ok("ulimit -l 0; " EXACT " %s -- ./app lives", options);
    const char *allocated = stacks_of("allocated"), *peak = stacks_of("peak"),
               *live = stacks_of("live");
    for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
        const char *site = textf(";%s(;|$)", sites[i].site);
        assert_int_equal(folded_count(allocated, site), sites[i].allocated);
        assert_int_equal(folded_count(peak, site), sites[i].at_peak);
        assert_int_equal(folded_count(live, site), sites[i].live);
    }
}

static void become_ordinary_user(void)
{
    shell_become_new_user();
    write_bytes(".bin/libsps-heap.so", read_bytes(HOOKS));
}

TEST(follows_short_processes_and_plugins_without_perf_events)
{
    build_app();
    shell_ok("g++ -O2 -g -shared -fPIC $SRC/heap.cc -o plugin.so");
    become_ordinary_user();
    assert_follows_lives("--source ptrace");
    shell_ok(EXACT " --source ptrace -- ./app plugin ./plugin.so run");
    assert_int_equal(folded_count(stacks_of("allocated"), ";_start;.*;run;forms$"), 5000 * 1024);
}

TEST(follows_blocks_through_threads_forks_and_execs)
{
    build_app();
    become_ordinary_user();
    assert_follows_lives("");
    // The last process begins when the mappings have been cut and moved.
    const char *until_fork =
        shell_ok("sps report --processes --json --measure allocated | grep -o '\"start\":[0-9.]*' "
                 "| cut -d: -f2 | sort -g | tail -1 | tr -d '\\n'");
    assert_int_equal(
        folded_count(stacks_of(textf("live --time ..%sns", until_fork)), ";mappings(;|$)"),
        8 * MIB);
}

TEST(estimates_blocks_of_any_size)
{
    static const char *const sizes[] = { "16", "4000", "50000", "200000", "16000000" };
    build_app();
    shell_ok("sps record -q --heap -- ./app sizes");
    const char *bytes = stacks_of("allocated");
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
        assert_estimate(folded_count(bytes, textf(";of_%s$", sizes[i])), 112e6, 1.0 / (64 * KIB));
    assert_int_equal(folded_count(bytes, ";of_16000000$"), 112000000);
    assert_matches(shell_ok("sps report --measure allocated"), "These are estimates(.*\n)+.*\\+/-");
}

TEST(samples_the_children_of_one_parent_independently)
{
    build_app();
    shell_ok("sps record -q --heap -- ./app siblings");
    assert_estimate(folded_count(stacks_of("allocated"), ";with_malloc$"), 300 * 32 * KIB,
                    1.0 / (64 * KIB));
}

/** In samples at the usual interval; it is 1 if each has that weight. */
static double variance_ratio(const char *function)
{
    yajl_val row =
        json_get(
            json_parse(shell_ok(
                "sps report --measure allocated --json --hide '^(wrapper|use)$' --focus '^%s$'",
                function)),
            "rows")
            ->u.array.values[0];
    double deviation = json_number(row, "margin") / 1.96;
    return deviation * deviation / json_number(row, "self") / (64 * KIB);
}

TEST(takes_no_samples_from_the_neighbour_of_a_hot_stack)
{
    build_app();
    struct job *job = job_start("sps record -q --heap -- ./app neighbours go");
    await_samples(job, "--measure allocated", ";spike$", 1);
    write_text("go", "");
    assert_status(job_wait(job), 0);
    assert_estimate(folded_count(stacks_of("allocated"), ";cold;"), 1e8, 1.0 / (64 * KIB));
    assert_true(variance_ratio("cold") <= 1);
    assert_true(variance_ratio("hot") > 1);
}

TEST(has_exact_labelled_stacks_in_deep_threads)
{
    build_app();
    shell_ok(EXACT " -- ./app descents");
    const char *counts = stacks_of("allocations");
    assert_int_equal(folded_count(counts, ";descent(;left){31}$"), 40 * 16);
    for (unsigned path = 0; path < 16; path++) {
        const char *stack = ";descent;left";
        for (unsigned bit = 0; bit < 4; bit++)
            stack = textf("%s;%s", stack, path >> bit & 1 ? "right" : "left");
        assert_int_equal(folded_count(counts, textf("%s$", stack)), 40 * 9);
    }
}

TEST(finds_a_slow_leak_in_each_language)
{
    build_app();
    assert_matches(shell_ok("sps record --heap -- ./app leak 2>&1"),
                   "\nHeap: about .*\n.*\n.* churn (.*\n)+Never freed: about .*\n.*\n.* leak ");
    assert_leaks_first("heap.c");
    shell_ok("g++ -O2 -g $SRC/heap.cc -o cxx && sps record -q --heap -- ./cxx");
    assert_leaks_first("heap.cc");
    shell_ok("rustc -O -g $SRC/heap.rs -o rust && sps record -q --heap -- ./rust");
    assert_leaks_first("heap.rs");
}

TEST(finds_a_leak_in_an_extension_under_its_python_frames)
{
    shell_ok("gcc -O2 -g -shared -fPIC $SRC/heap_extension.c -o leaky.so");
    write_text("app.py", "import leaky, posix\n"
                         "def serve():\n"
                         "    junk = [bytes(5000) for _ in range(20)]\n"
                         "    leaky.leak()\n"
                         "def in_child():\n"
                         "    leaky.leak()\n"
                         "if not posix.fork():\n"
                         "    in_child(), posix._exit(0)\n"
                         "posix.wait()\n"
                         "for _ in range(500):\n"
                         "    serve()\n");
    shell_ok(EXACT " -- /usr/bin/python3 -S app.py");
    assert_leaks_first("heap_extension.c");
    const char *live = stacks_of("live");
    assert_int_equal(folded_count(live, ";serve \\(app.py\\);(.*;)?leak$"), 500 * 20000);
    assert_int_equal(folded_count(live, ";in_child \\(app.py\\);(.*;)?leak$"), 20000);
}

TEST(shows_the_heap_in_each_view_and_export)
{
    build_app();
    shell_ok(EXACT " -o old.sps -- ./app family 10 && " EXACT " -- ./app leak");
    static const char *const views[] = { "", "--tree", "--callers", "--lines", "--annotate leak" };
    for (size_t i = 0; i < ARRAY_SIZE(views); i++)
        assert_matches(shell_ok("sps report --measure live %s", views[i]),
                       "1.91 MiB.*leak|leak is on the stack for 1.91 MiB");
    assert_matches(shell_ok("sps report --measure live --threads"), "1.91 MiB");
    assert_matches(shell_ok("sps diff --measure live old.sps sps.data"), "1.91 MiB.* leak");
    static const char *const formats[] = { "firefox", "speedscope", "trace-json", "svg" };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        assert_matches(shell_ok("sps export --measure live --format %s -o - | zcat -f", formats[i]),
                       "leak");
    assert_matches(
        shell_ok("sps export --measure live -o heap.pb && HOME=$PWD go tool pprof -raw heap.pb"),
        "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes.dflt.\n"
        "(.*\n)* +2000 +2000000 +2000 +2000000:");
    assert_matches(shell_ok("sps-top --batch --heap-interval 1 --measure live -- ./app leak"),
                   "1.91 MiB.* leak ");
}

TEST(keeps_the_peak_of_each_run)
{
    build_app();
    shell_ok(EXACT " --repeat 3 -- ./app lives");
    assert_int_equal(folded_count(stacks_of("peak"), ";spike$"), 3 * 50 * MIB);
    assert_int_equal(folded_count(stacks_of("live"), ";after_exec$"), 3 * 11000);
}

static bool has_only_held_block(const char *file)
{
    return folded_count(shell("sps report --folded --measure live %s", file)->out, ";main$") ==
               100 * MIB &&
           !folded_count(shell("sps report --folded --measure allocated %s", file)->out, ";main$");
}

TEST(counts_older_blocks_in_a_later_period)
{
    build_app();
    struct job *job = job_start("sps record -q --heap --rotate 100ms -o heap -- ./app hold go");
    wait_until(has_only_held_block(shell("ls -v heap.*[0-9] | tail -1 | tr -d '\\n'")->out));
    write_text("go", "");
    assert_status(job_wait(job), 0);
    assert_int_equal(folded_count(stacks_of("live heap.*[0-9]"), ";main$"), 100 * MIB);
    assert_int_equal(folded_count(stacks_of("allocated heap.*[0-9]"), ";main$"), 100 * MIB);
}

TEST(counts_older_blocks_in_the_last_window)
{
    build_app();
    struct job *job = job_start("exec sps record -q --heap --keep-last 100ms -- ./app hold go");
    wait_until(exists("held"));
    usleep(300000);
    kill(job->pid, SIGUSR2);
    wait_until(exists("sps.data.1"));
    assert_true(has_only_held_block("sps.data.1"));
    write_text("go", "");
    assert_status(job_wait(job), 0);
}

TEST(has_resident_memory_without_the_option)
{
    build_app();
    struct job *job = job_start("sps record -q -- ./app hold go");
    wait_until(matches(shell("sps info")->out, "^Resident +10[0-9] MiB"));
    write_text("go", "");
    assert_status(job_wait(job), 0);
    assert_matches(shell_ok("sps export --format trace-json -o -"), "\"resident memory\"");
    assert_matches(shell("sps report --measure live")->err, "sps record --heap");
}

TEST(is_not_held_up_by_threads_that_die_in_a_sample)
{
    build_app();
    shell_ok(EXACT " -- ./app torn");
    assert_int_equal(folded_count(stacks_of("allocations"), ";with_malloc$"), 50000);
}

TEST(lets_the_program_finish_while_sps_is_stopped_or_dead)
{
    build_app();
    shell_ok(EXACT " -- ./app signal %d", SIGSTOP);
    double lost = json_number(info_json(""), "heap.lost_samples");
    assert_true(lost > 0);
    assert_int_equal(folded_count(stacks_of("allocations"), ";with_malloc$") + (uint64_t)lost,
                     100000);
    assert_matches(shell_ok("sps report --measure allocated"), "samples lost");

    shell_ok("sps record -q --heap-interval 2K -- ./app signal %d", SIGSTOP);
    assert_true(json_number(info_json(""), "left_out_heap_samples") > 0);
    assert_int_equal(json_number(info_json(""), "lost_frees"), 0);
    assert_matches(shell_ok("sps report --measure allocated"), "samples of the heap left out");

    shell("rm done; exec " EXACT " -- ./app signal %d", SIGKILL);
    wait_until(exists("done"));
}

static void assert_explains(const char *command, const char *cause)
{
    assert_matches(shell_ok("sps record --heap -- %s family 1 2>&1", command), cause);
    assert_matches(shell("sps report --measure live 2>&1")->out, cause);
}

TEST(says_why_a_heap_cannot_be_seen)
{
    build_app();
    assert_explains("env -i ./app", "heap of app is missing: it did not load");
    shell_ok("gcc -O2 -pthread -static -I $SRC/../../libsps $SRC/heap.c -o static 2>/dev/null");
    assert_explains("./static", "heap of static is missing: it is linked statically");
    write_text("own.c",
               "void *__libc_malloc(unsigned long); void *malloc(unsigned long size) { return "
               "__libc_malloc(size); }\n"
               "int main(void) { return 0; }\n");
    shell_ok("gcc own.c -o own");
    assert_explains("./own", "heap of own is missing: it has an allocator linked in");
    write_text("empty.c", "int main(void) { return 0; }\n");
    shell_ok("musl-gcc empty.c -o musl");
    assert_explains("./musl", "heap of musl is missing: it uses musl");
    shell_ok("gcc -fsanitize=address empty.c -o asan");
    assert_explains("./asan", "heap of asan is missing: it is built with a sanitizer");

    write_text("hidden.c",
               "int main(int n, char **v) { return *v == \"<jemalloc>: Error in x\"; }\n");
    shell_ok("gcc -w -s hidden.c -o hidden");
    assert_explains("./hidden", "heap of hidden is missing: it has an allocator linked in");
    write_text("direct.c",
               "void *mallocx(unsigned long, int); int main(void) { return !mallocx(1, 0); }\n");
    shell_ok("gcc direct.c -l:libjemalloc.so.2 -o direct");
    assert_explains("./direct", "heap of direct is incomplete: it also calls its allocator's");

    const struct job *job = shell("sps record --heap -p $$");
    assert_int_not_equal(job->status, 0);
    assert_matches(job->err, "only on a command that sps starts");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(counts_each_function_once_on_each_allocator),
        SCRATCH_TEST(counts_new_and_delete_once_on_each_allocator),
        SCRATCH_TEST(serves_a_plugin_in_cxx_of_a_program_in_c),
        SCRATCH_TEST(follows_blocks_through_threads_forks_and_execs),
        SCRATCH_TEST(follows_short_processes_and_plugins_without_perf_events),
        SCRATCH_TEST(leaves_a_plugin_its_own_new),
        SCRATCH_TEST(samples_the_children_of_one_parent_independently),
        SCRATCH_TEST(takes_no_samples_from_the_neighbour_of_a_hot_stack),
        SCRATCH_TEST(has_exact_labelled_stacks_in_deep_threads),
        SCRATCH_TEST(counts_older_blocks_in_the_last_window),
        SCRATCH_TEST(estimates_blocks_of_any_size),
        SCRATCH_TEST(finds_a_slow_leak_in_each_language),
        SCRATCH_TEST(finds_a_leak_in_an_extension_under_its_python_frames),
        SCRATCH_TEST(shows_the_heap_in_each_view_and_export),
        SCRATCH_TEST(keeps_the_peak_of_each_run),
        SCRATCH_TEST(counts_older_blocks_in_a_later_period),
        SCRATCH_TEST(has_resident_memory_without_the_option),
        SCRATCH_TEST(is_not_held_up_by_threads_that_die_in_a_sample),
        SCRATCH_TEST(lets_the_program_finish_while_sps_is_stopped_or_dead),
        SCRATCH_TEST(says_why_a_heap_cannot_be_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
