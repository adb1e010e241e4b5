// sps import, on recordings of other versions of perf and of other machines.
#include <inttypes.h>

#include "base/clock.h"
#include "tests/perf/perf_file.h"
#include "tests/support/outputs.h"

#define EVENTS(...) ((const struct file_event[]){ __VA_ARGS__, { 0 } })
#define CPU_CLOCK "cpu-clock", PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK
#define FAULTS "page-faults", PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS
#define OFF_CPU "offcpu-time", PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT
#define CHAINS .fields = PERF_SAMPLE_CALLCHAIN
#define USER ((uint64_t)PERF_CONTEXT_USER)
#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define APP_AVMA 0x400000
#define KERNEL_AVMA 0xffffffff81000000
#define APP_ID "00112233445566778899aabbccddeeff00112233"
/** Sums of waits have times from here on. */
#define TIME_OF_SUMS (UINT64_MAX << 32)

/** Addresses in `app`, each past the prologue of its function. */
static uint64_t inner, outer, root;

static uint64_t address_in(const char *listing, const char *symbol)
{
    return strtoull(shell_ok("%s | awk '$3 == \"%s\" { print $1; exit }'", listing, symbol), NULL,
                    16);
}

static void build_app(const char *path)
{
    shell_ok("gcc -O0 -no-pie -Wl,--build-id=0x" APP_ID " $SRC/chain.c -o %s", path);
    const char *listing = textf("nm %s", path);
    inner = address_in(listing, "inner") + 8;
    outer = address_in(listing, "outer") + 8;
    root = address_in(listing, "_start") + 8;
}

static struct perf_file *start_app(const struct file_event *events)
{
    struct perf_file *file = perf_file_create(events);
    perf_file_add_exec(file, "app");
    perf_file_add_mapping(file, APP_AVMA, textf("%s/app", scratch_path()), APP_ID);
    return file;
}

static void add_samples(struct perf_file *file, size_t event, int count)
{
    while (count--)
        perf_file_add_sample(
            file, (struct file_sample){ event, inner, .chain = WORDS(USER, inner, outer, root) });
    perf_file_end_round(file);
}

/** Returns the folded stacks. The test's folder stands for the home. */
static const char *import(const struct perf_file *file, const char *options)
{
    perf_file_save(file, "perf.data");
    return shell_ok("HOME=$PWD sps import -q %s && sps report --folded | LC_ALL=C sort", options);
}

/** The causes, but for the one of having few samples. */
static const char *notes(void)
{
    return shell_ok("sps info | sed -n '/with only/d; s/^Note: //p'");
}

TEST(a_binary_is_found_by_its_build_id_in_perfs_cache_and_in_named_folders)
{
    const char *entry = ".build-id/00/112233445566778899aabbccddeeff00112233";
    build_app("kept");
    shell_ok("gcc -O2 $SRC/deep.c -o app");
    struct perf_file *file = start_app(EVENTS({ CPU_CLOCK, CHAINS }));
    add_samples(file, 0, 1);
    const char *whole = "app;_start;outer;inner 1\n";
    assert_no_match(import(file, ""), "outer");
    assert_matches(shell_ok("sps info"), "app has changed.*\n.*--symbols DIR");

    shell_ok("mkdir -p builds/old && cp kept builds/old/any-name && cp app builds");
    assert_string_equal(import(file, "--symbols builds"), whole);
    assert_string_equal(notes(), "");
    assert_matches(shell("sps import --symbols nowhere")->err, "cannot read nowhere");

    // perf links a file into its cache, so a build that overwrites the file spoils that too.
    shell_ok("mkdir -p .debug/%s && cp app .debug/%s/elf", entry, entry);
    assert_no_match(import(file, ""), "outer");
    shell_ok("cp kept .debug/%s/elf && rm app", entry);
    assert_string_equal(import(file, ""), whole);

    shell_ok("mv .debug 'my cache'");
    write_text(".perfconfig", "[annotate]\ndir = no\n[buildid]\n# moved\n\tdir = \"my cache\"\n");
    assert_string_equal(import(file, ""), whole);

    // A stripped binary gets its names from either.
    shell_ok("strip -o app kept && objcopy --only-keep-debug kept 'my cache/%s/debug'", entry);
    assert_string_equal(import(file, ""), whole);
    shell_ok("rm .perfconfig");
    assert_no_match(import(file, ""), "outer");
    assert_string_equal(import(file, "-s kept"), whole);
}

TEST(the_vdso_of_another_kernel_comes_from_perfs_cache)
{
    const uint64_t avma = 0x7f0000000000;
    write_text("vdso.c", "int __vdso_time(void) { return 7; }\n");
    shell_ok("gcc -shared -nostdlib -Wl,--build-id=0xabcdef12 vdso.c -o vdso");
    struct perf_file *file = perf_file_create(EVENTS({ CPU_CLOCK }));
    perf_file_add_mapping(file, avma, "[vdso]", "abcdef12");
    perf_file_add_sample(file,
                         (struct file_sample){ .ip = avma + address_in("nm vdso", "__vdso_time") });
    assert_no_match(import(file, ""), "__vdso_time");
    assert_matches(notes(), "vdso is not that of this kernel");
    shell_ok("mkdir -p .debug/.build-id/ab/cdef12 && mv vdso .debug/.build-id/ab/cdef12");
    assert_matches(import(file, ""), ";__vdso_time 1$");
}

static uint64_t after_first_call(const char *function)
{
    return strtoull(shell_ok("objdump -d --no-show-raw-insn --disassemble=%s app | "
                             "awk 'called { print $1; exit } $2 ~ /^(call|bl$)/ { called = 1 }'",
                             function),
                    NULL, 16);
}

TEST(go_keeps_frame_pointers_though_its_cfi_does_not_say_so)
{
    write_text("app.go", "package main\n"
                         "//go:noinline\nfunc inner() { println() }\n"
                         "func main() { inner() }\n");
    shell_ok("GOCACHE=$PWD/cache CGO_ENABLED=0 go build -o app app.go");
    struct perf_file *file = perf_file_create(EVENTS({ CPU_CLOCK, CHAINS }));
    perf_file_add_mapping(file, address_in("nm app", "runtime.text") - 0x1000,
                          textf("%s/app", scratch_path()), NULL);
    perf_file_add_sample(file,
                         (struct file_sample){ .chain = WORDS(USER, after_first_call("main.inner"),
                                                              after_first_call("main.main")) });
    assert_matches(import(file, ""), ";main.main;main.inner 1$");
    assert_no_match(notes(), "frame pointer");
}

TEST(a_kernel_sample_with_no_chain_has_its_function)
{
    uint64_t text = address_in("cat /proc/kallsyms", "_text");
    if (!text)
        skip();
    uint64_t schedule = address_in("cat /proc/kallsyms", "schedule");
    build_app("app");
    struct perf_file *file = start_app(EVENTS({ CPU_CLOCK }));
    perf_file_add_kernel(file, text, NULL);
    perf_file_add_sample(file,
                         (struct file_sample){ .ip = schedule, .misc = PERF_RECORD_MISC_KERNEL });
    perf_file_add_sample(
        file, (struct file_sample){ .ip = schedule, .misc = PERF_RECORD_MISC_GUEST_KERNEL });
    assert_string_equal(import(file, ""),
                        "app;[truncated];[kernel] 1\napp;[truncated];[kernel];schedule 1\n");
}

TEST(the_kernel_of_another_machine_is_named_from_perfs_cache)
{
    const uint64_t text = 0xffffffffa3200000;
    struct perf_file *file = perf_file_create(EVENTS({ CPU_CLOCK, CHAINS }));
    perf_file_add_kernel(file, text, APP_ID);
    perf_file_add_exec(file, "kworker");
    perf_file_add_sample(file, (struct file_sample){ .chain = WORDS(KERNEL, 0xffffffffc0000000,
                                                                    text + 0x210, text + 0x200),
                                                     .misc = PERF_RECORD_MISC_KERNEL });
    assert_string_equal(import(file, ""), "kworker;[kernel] 1\n");

    // The list is from the first boot that perf saw, when a module lay where it would fit.
    const char *folder = ".debug/[kernel.kallsyms]/" APP_ID;
    shell_ok("mkdir -p '%s'", folder);
    write_text(textf("%s/kallsyms", folder), "ffffffff81000000 T _text\n"
                                             "ffffffff81000100 T far_caller\n"
                                             "ffffffff81000200 t far_callee\n"
                                             "ffffffff81000300 D far_data\n"
                                             "ffffffff9de00000 t moved\t[module]\n"
                                             "ffffffffc0000000 t unmoved\t[module]\n");
    assert_matches(import(file, ""),
                   "^kworker;\\[kernel\\];far_caller;far_callee;\\[kernel\\][^;]* 1$");
}

TEST(so_is_an_earlier_boot_of_this_kernel_from_its_own_list)
{
    uint64_t text = address_in("cat /proc/kallsyms", "_text");
    const char *id = shell("perf buildid-list -k | tr -d '\\n'")->out;
    if (!text || !*id)
        skip();
    const uint64_t shift = 2 * MIB;
    struct perf_file *file = perf_file_create(EVENTS({ CPU_CLOCK }));
    perf_file_add_kernel(file, text + shift, id);
    perf_file_add_sample(
        file, (struct file_sample){ .ip = address_in("cat /proc/kallsyms", "schedule") + shift,
                                    .misc = PERF_RECORD_MISC_KERNEL });
    assert_matches(import(file, ""), ";schedule 1$");
}

static void add_deferred_sample(struct perf_file *file, uint64_t cookie)
{
    perf_file_add_sample(
        file, (struct file_sample){ .ip = KERNEL_AVMA,
                                    .chain = WORDS(KERNEL, KERNEL_AVMA, CONTEXT_DEFERRED, cookie),
                                    .misc = PERF_RECORD_MISC_KERNEL });
    perf_file_end_round(file);
}

static void add_deferred_chain(struct perf_file *file, uint64_t cookie, uint64_t leaf)
{
    perf_file_add(file, RECORD_DEFERRED_CHAIN, PERF_RECORD_MISC_USER, WORDS(cookie, 2, leaf, root),
                  NULL);
    perf_file_end_round(file);
}

TEST(a_deferred_chain_completes_each_sample_with_its_cookie)
{
    build_app("app");
    // The records come from the event that follows the threads.
    struct perf_file *file = start_app(EVENTS(
        { CPU_CLOCK, CHAINS }, { "dummy:u", PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY }));
    add_deferred_sample(file, 7);
    add_deferred_sample(file, 7);

    file->tid++;
    perf_file_add_task(file, PERF_RECORD_FORK);
    perf_file_add_sample(file,
                         (struct file_sample){ .ip = outer, .chain = WORDS(CONTEXT_DEFERRED, 7) });
    add_deferred_chain(file, 7, outer);
    add_deferred_sample(file, 7); // on its way out of the kernel

    file->tid--;
    file->time += NS_PER_SECOND;
    add_deferred_chain(file, 7, inner);
    assert_string_equal(import(file, ""), "app;_start;inner;[kernel] 2\n"
                                          "app;_start;outer 1\n"
                                          "app;_start;outer;[kernel] 1\n");
    assert_int_equal(kinds_count(info_json(""), "complete"), 4);
    // They keep the times at which they were taken.
    assert_int_equal(folded_count(folded_report("--time ..500ms"), ""), 4);
}

TEST(a_sample_whose_deferred_chain_never_comes_is_truncated)
{
    build_app("app");
    struct perf_file *file = start_app(EVENTS({ CPU_CLOCK, CHAINS }));
    add_deferred_sample(file, 1);
    add_deferred_chain(file, 2, outer);
    perf_file_add_sample(file,
                         (struct file_sample){ .ip = inner, .chain = WORDS(CONTEXT_DEFERRED, 3) });
    add_deferred_sample(file, 4);
    perf_file_add_exec(file, "next");
    perf_file_add_mapping(file, APP_AVMA, textf("%s/app", scratch_path()), APP_ID);
    add_deferred_chain(file, 4, outer);
    add_deferred_sample(file, 5);
    assert_string_equal(import(file, ""), "app;[truncated];[kernel] 2\n"
                                          "app;[truncated];inner 1\n"
                                          "next;[truncated];[kernel] 1\n");
    assert_int_equal(kinds_count(info_json(""), "truncated"), 4);
}

static void assert_imported(const struct perf_file *file, const char *options, const char *event,
                            uint64_t samples)
{
    assert_int_equal(folded_count(import(file, options), ""), samples);
    assert_string_equal(json_string(info_json(""), "event"), event);
}

TEST(the_default_is_the_best_event_that_has_samples)
{
    build_app("app");
    struct perf_file *file = start_app(EVENTS({ FAULTS, CHAINS }, { CPU_CLOCK, CHAINS }));
    for (int round = 0; round < 100; round++)
        add_samples(file, 0, 3);
    assert_imported(file, "", "page-faults", 300);
    assert_string_equal(notes(), "");
    assert_string_equal(shell_ok("cat perf.data | sps import -q - -o - | sps report --folded -"),
                        "app;_start;outer;inner 300\n");

    add_samples(file, 1, 1);
    assert_imported(file, "", "cpu-clock", 1);
    assert_string_equal(notes(), "");
    assert_int_equal(folded_count(folded_report("--measure page-faults"), ""), 300);
}

TEST(both_halves_of_a_hybrid_event_are_taken)
{
    const uint64_t core = 4ULL << PERF_PMU_TYPE_SHIFT, atom = 10ULL << PERF_PMU_TYPE_SHIFT;
    const struct {
        const char *name;
        struct file_event halves[2];
    } cases[] = {
        { "cycles",
          { { "cpu_atom/cycles/P", PERF_TYPE_HARDWARE, .config = atom },
            { "cpu_core/cycles/P", PERF_TYPE_HARDWARE, .config = core } } },
        { "cycles",
          { { "cpu_atom/cycles:P/", 10, .config = 0x3c },
            { "cpu_core/cycles:P/", PERF_TYPE_RAW, .config = 0x3c } } },
        { "cycles",
          { { "armv8_cortex_a55/cpu_cycles/", 8, .config = 0x11 },
            { "armv8_cortex_a76/cpu_cycles/", 9, .config = 0x11 } } },
        { "LLC-loads",
          { { "cpu_atom/LLC-loads/", PERF_TYPE_HW_CACHE, .config = atom | 2 },
            { "cpu_core/LLC-loads/", PERF_TYPE_HW_CACHE, .config = core | 2 } } },
        { "mem-loads",
          { { "cpu_atom/mem-loads,ldlat=30/P", 10, .config = 0x5d0 },
            { "cpu_core/mem-loads,ldlat=30/P", PERF_TYPE_RAW, .config = 0x1cd } } },
    };
    build_app("app");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct file_event *halves = cases[i].halves;
        struct file_event in_user_code = halves[1];
        in_user_code.excludes_kernel = true;
        // Neither another event of the same PMU counts, nor the same event twice.
        struct perf_file *file =
            start_app(EVENTS(halves[0], { "cpu_core/slots/", PERF_TYPE_RAW, .config = 0x400 },
                             in_user_code, halves[1], halves[1]));
        for (size_t event = 0; event < 5; event++)
            add_samples(file, event, 1 << event);
        assert_imported(file, "", cases[i].name, 1 + 8);
        assert_imported(file, textf("-e %s", cases[i].name), cases[i].name, 1 + 8);
        assert_imported(file, "-e slots", "slots", 2);
    }
}

TEST(off_cpu_sums_are_time_in_the_stacks_of_threads_that_have_ended)
{
    build_app("app");
    struct perf_file *file = start_app(EVENTS({ CPU_CLOCK, CHAINS }, { OFF_CPU, CHAINS }));
    add_samples(file, 0, 2);
    perf_file_add_task(file, PERF_RECORD_EXIT);
    // Another process runs on for long.
    file->pid++, file->tid++;
    for (int i = 0; i < 500; i++) {
        perf_file_add_exec(file, "other");
        perf_file_end_round(file);
    }
    file->pid--, file->tid--;
    file->time = TIME_OF_SUMS;
    perf_file_add_sample(file, (struct file_sample){ 1, inner, WORDS(USER, inner, root),
                                                     .weight = 3 * NS_PER_SECOND });
    perf_file_add_sample(file, (struct file_sample){ 1, 0, WORDS(USER), .weight = 2 * NS_PER_US });

    assert_imported(file, "", "cpu-clock", 2);
    assert_string_equal(notes(), "");
    assert_string_equal(shell_ok("sps report --folded --measure offcpu-time | LC_ALL=C sort"),
                        "app;[truncated];[kernel] 2\napp;_start;inner 3000000\n");
    assert_true(json_bool(info_json(""), "finished"));

    assert_string_equal(import(file, "-e offcpu-time"),
                        "app;[truncated];[kernel] 2\napp;_start;inner 3000000\n");
    const char *report = shell_ok("sps report");
    assert_matches(report, "2 samples: 3.00 s off CPU in 50. ms");
    assert_no_match(report, "CPU time|rough");
}

TEST(newer_off_cpu_samples_have_it_all_in_their_raw_bytes)
{
    build_app("app");
    struct perf_file *file =
        start_app(EVENTS({ CPU_CLOCK }, { OFF_CPU, .fields = PERF_SAMPLE_RAW }));
    uint64_t pid = file->pid, tid = ++file->tid;
    perf_file_add_task(file, PERF_RECORD_FORK);
    perf_file_add(file, PERF_RECORD_COMM, 0, WORDS(tid << 32 | pid), "worker");
    // A long wait is told by whoever leaves the CPU to it, with its ids either way round.
    file->pid = file->tid = 0;
    const uint64_t ids[] = { tid << 32 | pid, pid << 32 | tid };
    for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
        perf_file_add_sample(file, (struct file_sample){
                                       1, KERNEL_AVMA,
                                       .raw = WORDS(ids[i], NS_PER_SECOND, 3, USER, inner, root, 0),
                                       .misc = PERF_RECORD_MISC_KERNEL });
    file->time = TIME_OF_SUMS;
    perf_file_add_sample(
        file, (struct file_sample){ 1, .raw = WORDS(ids[0], NS_PER_MS, 3, USER, outer, root, 0) });
    assert_string_equal(import(file, ""),
                        "worker;_start;inner 2000000\nworker;_start;outer 1000\n");
    assert_string_equal(notes(), "");

    perf_file_add_sample(file, (struct file_sample){ 1, .raw = WORDS(ids[0], 1, 9, USER) });
    import(file, "");
    assert_matches(notes(), "skipped 1 damaged record");
}

TEST(hundreds_of_notes_of_one_kind_become_one)
{
    struct file_event events[201] = { { CPU_CLOCK, CHAINS } };
    for (size_t i = 1; i + 1 < ARRAY_SIZE(events); i++)
        events[i] =
            (struct file_event){ textf("probe:%c%c", (int)('a' + i / 26), (int)('a' + i % 26)),
                                 PERF_TYPE_TRACEPOINT, .config = i };
    struct perf_file *file = perf_file_create(events);
    for (size_t i = 1; i + 1 < ARRAY_SIZE(events); i++)
        add_samples(file, i, i == 27 ? 2 : 1);
    // Most files have too few samples for a note of their own, and some have none.
    for (uint64_t i = 1; i <= 300; i++) {
        perf_file_add_mapping(file, i << 32,
                              textf("%s/gone %" PRIu64 "/lib%c%c.so", scratch_path(), i,
                                    (int)('a' + i / 26), (int)('a' + i % 26)),
                              APP_ID);
        for (int samples = i == 7 ? 51 : i <= 150; samples; samples--)
            perf_file_add_sample(
                file, (struct file_sample){ .ip = i << 32, .chain = WORDS(USER, i << 32) });
    }
    import(file, "");
    const char *causes =
        shell_ok("sps info | grep ^Note | grep -Ev 'before their root|where no code is known'");
    assert_matches(causes, "libah.so: No such file or directory; likewise 299 more: libab.so, "
                           "libac.so, ... \\(100.0% of the samples\\)$");
    assert_matches(causes, "skipped 186 samples of 185 other events; .* -e probe:bb$");
    assert_no_match(causes, "\n.*\n.*\n");
}

TEST(a_gzipped_recording_is_unpacked)
{
    build_app("app");
    struct perf_file *file = start_app(EVENTS({ CPU_CLOCK, CHAINS }));
    add_samples(file, 0, 20000);
    perf_file_save(file, "perf.data");
    shell_ok("gzip perf.data && sps import perf.data.gz");
    assert_string_equal(folded_report(""), "app;_start;outer;inner 20000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_binary_is_found_by_its_build_id_in_perfs_cache_and_in_named_folders),
        SCRATCH_TEST(the_vdso_of_another_kernel_comes_from_perfs_cache),
        SCRATCH_TEST(go_keeps_frame_pointers_though_its_cfi_does_not_say_so),
        SCRATCH_TEST(a_kernel_sample_with_no_chain_has_its_function),
        SCRATCH_TEST(the_kernel_of_another_machine_is_named_from_perfs_cache),
        SCRATCH_TEST(so_is_an_earlier_boot_of_this_kernel_from_its_own_list),
        SCRATCH_TEST(a_deferred_chain_completes_each_sample_with_its_cookie),
        SCRATCH_TEST(a_sample_whose_deferred_chain_never_comes_is_truncated),
        SCRATCH_TEST(the_default_is_the_best_event_that_has_samples),
        SCRATCH_TEST(both_halves_of_a_hybrid_event_are_taken),
        SCRATCH_TEST(off_cpu_sums_are_time_in_the_stacks_of_threads_that_have_ended),
        SCRATCH_TEST(newer_off_cpu_samples_have_it_all_in_their_raw_bytes),
        SCRATCH_TEST(hundreds_of_notes_of_one_kind_become_one),
        SCRATCH_TEST(a_gzipped_recording_is_unpacked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
