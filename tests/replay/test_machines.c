// Machines other than the one that runs the tests: a large one, and one with an old kernel.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/linux_abi.h"
#include "perf/read/merge.h"
#include "source/machine.h"
#include "tests/replay/capture.h"
#include "tests/replay/replay.h"
#include "tests/ring/memory_ring.h"
#include "tests/support/outputs.h"

#define CPUS 256
#define PID 7
#define CODE_AVMA 0x1000
/** Enough for each ring to wrap around. */
#define ROUNDS 12
#define SAMPLES_A_ROUND 20

static struct tape *large_machine(void)
{
    struct tape *tape = tape_create();
    tape_answer_text(tape, "/sys/devices/system/cpu/present", "0-259\n");
    tape_answer_text(tape, "/sys/devices/system/cpu/online", "0-127,132-259\n");
    return tape;
}

TEST(a_cpuset_leaves_the_other_cpus_on_standby)
{
    const char *const lists[] = { "/sys/fs/cgroup/job/cpuset.cpus.effective",
                                  "/sys/fs/cgroup/cpuset/job/cpuset.effective_cpus" };
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        struct tape *tape = large_machine();
        tape_answer_text(tape, "/proc/7/cpuset", "/job\n");
        tape_answer_text(tape, lists[i], "126-133\n");
        replay_system(tape);
        SCOPED(cpus_deinit) struct cpus cpus;
        cpus_init(&cpus, &(struct u32_vector){ (uint32_t[]){ PID }, 1, 1 });
        const uint32_t usable[] = { 126, 127, 132, 133 };
        assert_int_equal(cpus.usable.count, ARRAY_SIZE(usable));
        assert_memory_equal(cpus.usable.items, usable, sizeof usable);
        assert_int_equal(cpus.standby.count, 256);
    }
}

TEST(each_kind_of_cpu_has_its_own_pmu)
{
    static const char names[] = "cpu_core\0software\0cpu_atom";
    struct tape *tape = tape_create();
    tape_answer(tape, question_of_path(ASK_FOLDER, "/sys/bus/event_source/devices"), 0,
                (struct span){ (const uint8_t *)names, sizeof names });
    tape_answer_text(tape, "/sys/bus/event_source/devices/cpu_core/cpus", "0-15\n");
    tape_answer_text(tape, "/sys/bus/event_source/devices/cpu_core/type", "4\n");
    replay_system(tape);
    assert_int_equal(cpu_pmu_type(15), 0); // with one kind, none needs naming
    tape_answer_text(tape, "/sys/bus/event_source/devices/cpu_atom/cpus", "16-23\n");
    tape_answer_text(tape, "/sys/bus/event_source/devices/cpu_atom/type", "10\n");
    replay_system(tape);
    assert_int_equal(cpu_pmu_type(15), 4);
    assert_int_equal(cpu_pmu_type(16), 10);
}

/** The test plays the kernel, and has the merger put the records on a tape. */
struct machine {
    struct perf_events perf;
    struct merger merger;
    struct stack_reach *reach;
    struct tape *tape;
    uint64_t time;
};

static void machine_init(struct machine *machine)
{
    *machine = (struct machine){ .tape = large_machine(), .time = NS_PER_SECOND };
    replay_system(machine->tape);
    SCOPED(cpus_deinit) struct cpus cpus;
    cpus_init(&cpus, &(struct u32_vector){ 0 });
    assert_int_equal(cpus.usable.count, CPUS);

    struct live_options options = { .hz = 1000 };
    struct plan plan;
    struct plan_input input = { .cpus = CPUS,
                                .threads = 1,
                                .hz = options.hz,
                                .page_size = (size_t)getpagesize(),
                                .descriptors = 1024,
                                .locked_bytes = CPUS * (48 * KIB + 4 * (size_t)getpagesize()) };
    assert_int_equal(plan_choose(&input, &plan), PLAN_OK);
    const struct event_kind *event_kind;
    assert_ok(event_kind_find(NULL, &event_kind));
    struct attrs attrs = attrs_create(&options, event_kind, (struct kernel_offer){ 0 }, &plan);
    perf_events_init(&machine->perf, &attrs, &plan, &cpus);
    assert_int_equal(machine->perf.channels.count, 2 * CPUS);
    vector_for_each (channel, &machine->perf.channels)
        channel->ring =
            memory_ring_create(channel->only_tracks ? plan.rings.tracking : plan.rings.samples);
    merger_init(&machine->merger, &machine->perf, machine->reach = reach_create());
}

static void machine_deinit(struct machine *machine)
{
    merger_deinit(&machine->merger);
    reach_destroy(machine->reach);
    perf_events_deinit(&machine->perf);
}

/** The first of `words` is left for the header. */
static void write_record(struct machine *machine, size_t channel, uint32_t type, uint64_t *words,
                         size_t size)
{
    struct perf_event_header header = { type, PERF_RECORD_MISC_USER, (uint16_t)size };
    memcpy(words, &header, sizeof header);
    assert_true(memory_ring_write(&machine->perf.channels.items[channel].ring,
                                  (struct span){ (uint8_t *)words, size }));
}

#define IDS ((uint64_t)PID << 32 | PID)

static void write_mapping(struct machine *machine, size_t cpu, unsigned library)
{
    uint64_t words[] = { 0, IDS, CODE_AVMA, 0x1000, 0, [7] = 0, 0, IDS, ++machine->time, 0, 0 };
    snprintf((char *)&words[5], 4 * sizeof *words, "/no/lib%u", library);
    write_record(machine, CPUS + cpu, PERF_RECORD_MMAP, words, sizeof words);
}

static void write_sample(struct machine *machine, size_t cpu)
{
    enum {
        REGISTERS = __builtin_popcountll(SAMPLED_REGISTERS)
    };
    // The ids, the time, the event's two ids, the period, the registers, and a stack of no bytes.
    uint64_t words[7 + REGISTERS + 1] = { 0, IDS,       ++machine->time,        0,
                                          0, NS_PER_MS, PERF_SAMPLE_REGS_ABI_64 };
    words[7 + REGISTER_IP] = CODE_AVMA + 0x10;
    write_record(machine, cpu, PERF_RECORD_SAMPLE, words, sizeof words);
}

static void put_on_tape(void *context, size_t channel, struct letter *letter)
{
    struct machine *machine = context;
    (void)channel;
    assert_int_equal(letter->result, DECODE_EVENT);
    assert_true(letter->decoded.event.time > vector_last(&machine->tape->batches).read_until);
    tape_add(machine->tape, letter->decoded.event);
}

/** Only if all rings are read in order does each sample fall in the library that was there. */
TEST(a_thread_that_swaps_libraries_across_256_cpus_has_exact_shares)
{
    SCOPED(machine_deinit) struct machine machine;
    machine_init(&machine);
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t turn = 0; turn < CPUS * SAMPLES_A_ROUND / 10; turn++) {
            for (unsigned library = 1; library <= 4; library++) {
                write_mapping(&machine, random_below(&seed, CPUS), library);
                for (unsigned i = 0; i < library; i++)
                    write_sample(&machine, random_below(&seed, CPUS));
            }
        }
        // The newest records stay for the next round.
        merger_run(&machine.merger, machine.time - random_below(&seed, 1000), MERGE_ALL,
                   put_on_tape, &machine);
        tape_end_batch(machine.tape);
    }
    merger_run(&machine.merger, machine.time, MERGE_ALL, put_on_tape, &machine);
    const struct ring *ring = &machine.perf.channels.items[0].ring;
    assert_true(ring->tail > ring->size);

    replay_to_file(machine.tape);
    const char *folded = folded_report("");
    const uint64_t samples = (uint64_t)CPUS * ROUNDS * SAMPLES_A_ROUND;
    assert_int_equal(folded_count(folded, ""), samples);
    for (unsigned library = 1; library <= 4; library++)
        assert_int_equal(folded_count(folded, textf(";lib%u\\+0x10$", library)),
                         samples / 10 * library);
}

/** Before Linux 5.12, a mapping tells of an inode. Some files of /proc are younger, or optional. */
static void make_kernel_old(struct tape *tape)
{
    tape_for_each_event (event, tape) {
        struct stat status;
        if (event->type != EVENT_MAPPING || stat(event->mapping.path, &status))
            continue;
        event->mapping.build_id = NULL;
        event->mapping.inode = status.st_ino;
    }
    const char *const missing[] = { "*/map_files/*", "*/ns/*", "*/schedstat", "*/timens_offsets" };
    for (size_t i = 0; i < ARRAY_SIZE(missing); i++)
        tape_refuse(tape, 0, missing[i], ENOENT);
}

static struct tape *capture_two_libraries(void)
{
    shell_ok("gcc -O2 $SRC/swap.c -o app -ldl && for name in first second; do "
             "gcc -O2 -shared -fPIC -DBY_FAULTS -DNAME=$name $SRC/plugin.c -o $name.so; done");
    return capture(CAPTURE_FAULTS, "./app ./first.so ./second.so", NULL);
}

TEST(an_old_kernel_gives_the_same_stacks)
{
    struct tape *tape = capture_two_libraries();
    replay_to_file(tape);
    const char *folded = folded_report("");
    assert_int_equal(folded_count(folded, ";main;run;first$"), SAMPLES_A_SPIN);
    assert_int_equal(folded_count(folded, ";main;run;second$"), SAMPLES_A_SPIN);
    make_kernel_old(tape);
    replay_to_file(tape);
    assert_string_equal(folded_report(""), folded);
}

TEST(an_old_kernel_leaves_a_library_unnamed_that_was_rebuilt_before_it_was_read)
{
    struct tape *tape = capture_two_libraries();
    make_kernel_old(tape);
    tape_sleep_through(tape);
    uint64_t end =
        tape->start_unix_ns + vector_last(&tape->batches).read_until - tape->options.epoch;
    struct timespec times[] = { timespec_from_ns(end), timespec_from_ns(end) };
    shell_ok("cp second.so first.so"); // which keeps the inode
    assert_int_equal(utimensat(AT_FDCWD, "first.so", times, 0), 0);
    replay_to_file(tape);
    const char *folded = folded_report("");
    assert_int_equal(folded_count(folded, ";second$"), SAMPLES_A_SPIN);
    assert_int_equal(folded_count(folded, ";first.so\\+0x[0-9a-f]+$"), SAMPLES_A_SPIN);
    assert_matches(shell_ok("sps info"), "first.so has changed since the program mapped it");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_cpuset_leaves_the_other_cpus_on_standby),
        SCRATCH_TEST(each_kind_of_cpu_has_its_own_pmu),
        SCRATCH_TEST(a_thread_that_swaps_libraries_across_256_cpus_has_exact_shares),
        SCRATCH_TEST(an_old_kernel_gives_the_same_stacks),
        SCRATCH_TEST(an_old_kernel_leaves_a_library_unnamed_that_was_rebuilt_before_it_was_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
