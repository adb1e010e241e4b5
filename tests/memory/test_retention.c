// Feeds a recorder an hour of scripted events under each policy, and counts what it keeps.
//
// Each second a new process runs a new program, with stacks that are new too, and ends. Beside it
// runs a server, always in one stack.
#include <elf.h>
#include <malloc.h>

#include "base/hash.h"
#include "profile/file/reader.h"
#include "profile/live/excerpt.h"
#include "profile/live/history.h"
#include "record/recorder.h"
#include "session/outputs/sink.h"
#include "tests/support/chance.h"
#include "tests/support/scratch.h"

enum {
    SECONDS = 3600,
    SERVER = 100,
    /** In each second. */
    SERVER_SAMPLES = 10,
    JOB_SAMPLES = 30,
    SAMPLES = SERVER_SAMPLES + JOB_SAMPLES,
    DEPTH = 3,
    CODE = 0x10000,
};
#define WEIGHT (NS_PER_SECOND / SAMPLES)
/** No second adds more to the profile. */
#define BYTES_A_SECOND (3 * KIB)
/** Tables grow by a quarter, or by this much, before they are compacted. */
#define LEAST_GROWTH (256 * KIB)

struct run {
    struct source source;
    struct profile *profile;
    struct recorder *recorder;
    struct retention retention;
    uint32_t second;
    bool awaits_names;
    size_t compactions;
    /** Before a step of the retention. */
    size_t peak_bytes;
    size_t peak_of_first_half;
};

struct teller {
    event_handler *handle;
    void *context;
    uint64_t time;
};

static void tell(const struct teller *teller, uint32_t pid, struct event event)
{
    event.pid = event.tid = pid;
    event.time = teller->time;
    teller->handle(&event, teller->context);
}

static void tell_of_program(const struct teller *teller, uint32_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/no/%07u", pid);
    tell(teller, pid, (struct event){ EVENT_EXEC, .name = basename(path) });
    tell(teller, pid,
         (struct event){ EVENT_MAPPING, .mapping = { { CODE, 2 * CODE }, .path = path } });
}

/** The digits of `number` to the base 4 choose the frames. */
static void tell_of_sample(struct teller *teller, uint32_t pid, unsigned number)
{
    uint64_t chain[DEPTH];
    for (int i = 0; i < DEPTH; i++, number /= 4)
        chain[i] = CODE + 0x100 * (1 + number % 4);
    struct sample_event sample = { WEIGHT, .user_chain = { (uint8_t *)chain, sizeof chain } };
    tell(teller, pid, (struct event){ EVENT_SAMPLE, .sample = sample });
    teller->time += WEIGHT;
}

static struct error *play_second(struct source *source, event_handler *handle, void *context)
{
    uint32_t second = ((struct run *)source)->second, job = SERVER + 1 + second;
    struct teller teller = { handle, context, (1 + second) * NS_PER_SECOND };
    if (!second)
        tell_of_program(&teller, SERVER);
    for (unsigned i = 0; i < SERVER_SAMPLES; i++)
        tell_of_sample(&teller, SERVER, 0);
    tell_of_program(&teller, job);
    for (unsigned i = 0; i < JOB_SAMPLES; i++)
        tell_of_sample(&teller, job, i);
    tell(&teller, job, (struct event){ .type = EVENT_EXIT });
    return NULL;
}

static void await_names(struct run *run)
{
    while (!recorder_await_names(run->recorder))
        continue;
}

static bool allows_compaction(void *self, bool is_urgent)
{
    (void)is_urgent;
    struct run *run = self;
    await_names(run);
    return !run->awaits_names;
}

static void copy_rows(void *self, struct copier *copier)
{
    struct run *run = self;
    recorder_copy_rows(run->recorder, copier);
    run->compactions++;
}

static void run_init(struct run *run, struct retention_policy policy)
{
    static const struct source_ops ops = { .read = play_second };
    static const struct id_holder_ops holder = { .allows_compaction = allows_compaction,
                                                 .copy_rows = copy_rows };
    *run = (struct run){ { &ops, .unit = TIME_UNIT, .hz = SAMPLES, .machine = EM_X86_64 },
                         .profile = profile_create() };
    assert_ok(recorder_create(&run->source, run->profile, &(struct recorder_options){ 0 },
                              &run->recorder));
    retention_init(&run->retention, run->profile, policy);
    retention_add_holder(&run->retention, &holder, run);
}

static void run_deinit(struct run *run)
{
    retention_deinit(&run->retention);
    recorder_destroy(run->recorder);
    profile_destroy(run->profile);
}

static void record_second(struct run *run)
{
    assert_ok(recorder_step(run->recorder));
    uint64_t start = run->second * NS_PER_SECOND;
    char name[32];
    snprintf(name, sizeof name, "second %04u", run->second++);
    profile_mark(run->profile, name, NULL, start + 1, start + 2);
}

static void retain(struct run *run)
{
    size_t bytes = retention_bytes(&run->retention);
    run->peak_bytes = MAX(run->peak_bytes, bytes);
    if (run->second <= SECONDS / 2)
        run->peak_of_first_half = run->peak_bytes;
    retention_step(&run->retention);
}

/** Peaks differ by which rows the thinner drew. Without compactions, the second would be double. */
static void assert_flat(const struct run *run)
{
    assert_in_range(run->peak_bytes, 0, run->peak_of_first_half + run->peak_of_first_half / 8);
    assert_in_range(run->peak_bytes, 0, 5 * MIB / 4);
}

static void run_until(struct run *run, uint32_t second)
{
    while (run->second < second) {
        record_second(run);
        if (run->second % 16 == 0)
            await_names(run); // so that their queue is as short on a busy machine
        retain(run);
    }
}

static uint64_t hash_text(uint64_t hash, const struct profile *profile, string_id id)
{
    const char *text = profile_string(profile, id);
    return hash_combine(hash, hash_bytes(text, strlen(text)));
}

/** Of all that the samples and markers mean, and of none of their ids. */
static uint64_t digest(struct profile *profile)
{
    profile_fill_unnamed_frames(profile);
    uint64_t hash = 0;
    vector_for_each (sample, &profile->samples) {
        const struct profile_thread *thread = &profile->threads.items[sample->thread];
        hash = hash_combine(hash_combine(hash, sample->time), sample->weight);
        hash = hash_combine(hash_text(hash, profile, thread->name), thread->end);
        for (stack_id id = sample->stack; id; id = profile->stacks.items[id].parent) {
            struct profile_frame frame = profile->frames.items[profile->stacks.items[id].frame];
            function_id function = profile->places.items[frame.first_place].function;
            hash = hash_text(hash, profile, profile->functions.items[function].name);
            hash = hash_text(hash, profile, profile->modules.items[frame.module].path);
        }
    }
    vector_for_each (marker, &profile->markers)
        hash = hash_combine(hash_text(hash, profile, marker->name), marker->end);
    return hash;
}

/** Of the same part of a recording that has kept everything. */
static uint64_t expected_digest(uint32_t from_second)
{
    static struct run all;
    if (!all.profile) {
        run_init(&all, (struct retention_policy){ 0 });
        while (all.second < SECONDS)
            record_second(&all);
        recorder_finish(all.recorder);
        assert_int_equal(all.profile->samples.count, SECONDS * SAMPLES);
        assert_in_range(retention_bytes(&all.retention), 6 * MIB, SECONDS * BYTES_A_SECOND);
    }
    struct excerpt_part part = { from_second * NS_PER_SECOND, .to = SECONDS * NS_PER_SECOND };
    SCOPED(profile_guard) struct profile *excerpt = excerpt_create(&all.retention.window, part);
    return digest(excerpt);
}

static bool is_of_server(const struct profile *profile, stack_id stack)
{
    module_id module = profile->frames.items[profile->stacks.items[stack].frame].module;
    return strcmp(profile_module_name(profile, module), "0000100") == 0;
}

TEST(a_file_gets_all_while_memory_stays_flat)
{
    SCOPED(run_deinit) struct run run;
    run_init(&run, RETENTION_OF_FILE);
    SCOPED(sink_deinit) struct sink sink = { 0 };
    assert_ok(sink_open(&sink, "file") ?: sink_commit(&sink));
    sink_hold_ids(&sink, &run.retention);
    while (run.second < SECONDS) {
        record_second(&run);
        assert_ok(sink_flush(&sink, run.profile));
        retain(&run);
    }
    recorder_finish(run.recorder);
    assert_ok(sink_flush(&sink, run.profile));
    assert_flat(&run);

    uint64_t total = 0, of_server = 0;
    for (stack_id stack = 0; stack < sink.tally.weights.count; stack++) {
        total += sink.tally.weights.items[stack];
        of_server += is_of_server(run.profile, stack) ? sink.tally.weights.items[stack] : 0;
    }
    assert_int_equal(total, SECONDS * NS_PER_SECOND);
    assert_int_equal(of_server, WEIGHT * SECONDS * SERVER_SAMPLES);
    assert_true(sink.tally.is_thinned && sink.tally.counts.lacks_threads);

    SCOPED(profile_guard) struct profile *stored = NULL;
    assert_ok(profile_load("file", &stored, NULL));
    assert_int_equal(stored->threads.count, 1 + SECONDS);
    assert_int_equal(digest(stored), expected_digest(0));
}

TEST(a_window_keeps_its_time_and_little_else)
{
    enum {
        KEPT = 30
    };
    SCOPED(run_deinit) struct run run;
    run_init(&run, (struct retention_policy){ KEPT * NS_PER_SECOND, .bytes = 256 * MIB });
    while (run.second < SECONDS) {
        run_until(&run, run.second + 1);
        assert_in_range(run.profile->samples.count, MIN(run.second, KEPT) * SAMPLES,
                        (KEPT + KEPT / 16) * SAMPLES);
    }
    assert_in_range(run.peak_bytes, 0, (KEPT + 3) * BYTES_A_SECOND + LEAST_GROWTH);
    assert_int_equal(run.retention.shed_until, 0);

    recorder_finish(run.recorder);
    uint64_t end = SECONDS * NS_PER_SECOND;
    struct excerpt_part part = { retention_start(&run.retention, end), .to = end };
    SCOPED(profile_guard) struct profile *excerpt = excerpt_create(&run.retention.window, part);
    assert_int_equal(digest(excerpt), expected_digest(SECONDS - KEPT));
}

static size_t heap_after_compaction(struct run *run)
{
    for (size_t before = run->compactions; run->compactions == before;)
        run_until(run, run->second + 1);
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/** Under a sanitizer, mallinfo2() sees nothing. */
TEST(the_recorder_keeps_nothing_of_what_has_left_the_window)
{
    SCOPED(run_deinit) struct run run;
    run_init(&run, (struct retention_policy){ 30 * NS_PER_SECOND, .bytes = 256 * MIB });
    run_until(&run, SECONDS / 4);
    size_t early = heap_after_compaction(&run);
    run_until(&run, SECONDS / 4 + SECONDS);
    // The least that malloc() takes for a block is 32 bytes.
    assert_in_range(heap_after_compaction(&run), 0, early + SECONDS * 24);
}

TEST(a_window_keeps_within_its_size_and_uses_most_of_it)
{
    const size_t limit = 400 * KIB;
    SCOPED(run_deinit) struct run run;
    run_init(&run, (struct retention_policy){ .bytes = limit });
    while (run.second < SECONDS) {
        run_until(&run, run.second + 1);
        assert_in_range(retention_bytes(&run.retention), run.compactions ? limit / 2 : 0, limit);
    }
    uint64_t start = run.retention.window.start.time;
    assert_int_equal(run.retention.shed_until, start);
    assert_int_equal(run.profile->samples.count, (SECONDS * NS_PER_SECOND - start) / WEIGHT);
}

TEST(an_excerpt_that_is_awaited_keeps_its_samples)
{
    SCOPED(run_deinit) struct run run;
    run_init(&run, (struct retention_policy){ 10 * NS_PER_SECOND, .bytes = 256 * MIB });
    run.retention.awaited_end = 20 * NS_PER_SECOND;
    run_until(&run, 300);
    assert_int_equal(run.profile->samples.items->time, 10 * NS_PER_SECOND);
}

TEST(while_names_are_awaited_the_logs_still_keep_within_the_limit)
{
    const size_t limit = 64 * KIB;
    SCOPED(run_deinit) struct run run;
    run_init(&run, (struct retention_policy){ .bytes = limit });
    run.awaits_names = true;
    run_until(&run, 300);
    assert_in_range(run.profile->samples.count * sizeof(struct profile_sample), limit / 2, limit);
    assert_int_equal(run.compactions, 0);
    run.awaits_names = false;
    run_until(&run, 302);
    assert_in_range(retention_bytes(&run.retention), 0, limit);
}

TEST(a_period_that_is_too_large_is_only_told_of)
{
    SCOPED(run_deinit) struct run run;
    run_init(&run, (struct retention_policy){ .bytes = 64 * KIB, .loses_nothing = true });
    run.awaits_names = true;
    run_until(&run, 100);
    assert_true(run.retention.is_over_limit);
    assert_int_equal(run.profile->samples.count, 100 * SAMPLES);
}

TEST(a_screen_keeps_exact_totals_and_fair_shares)
{
    const struct retention_policy policy = { .samples = 4000, .markers = 100 };
    SCOPED(run_deinit) struct run run;
    run_init(&run, policy);
    SCOPED(history_deinit) struct history history = { .profile = run.profile };
    retention_add_holder(&run.retention, &history_holder, &history);
    while (run.second < SECONDS) {
        run_until(&run, run.second + 1);
        assert_in_range(run.profile->samples.count, 0, policy.samples);
        assert_in_range(run.profile->markers.count, 0, policy.markers);
    }
    assert_flat(&run);
    history_update(&history);
    assert_int_equal(history.counts.samples, SECONDS * SAMPLES);

    uint64_t total = 0, old = 0, old_of_server = 0;
    vector_for_each (sample, &run.profile->samples) {
        total += sample->weight;
        bool is_old = sample->time < 3 * SECONDS / 4 * NS_PER_SECOND;
        old += is_old;
        old_of_server += is_old && is_of_server(run.profile, sample->stack);
    }
    assert_int_equal(total, SECONDS * NS_PER_SECOND);
    assert_hits(old_of_server, old, 0.25, 0.25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_gets_all_while_memory_stays_flat),
        cmocka_unit_test(a_window_keeps_its_time_and_little_else),
        cmocka_unit_test(the_recorder_keeps_nothing_of_what_has_left_the_window),
        cmocka_unit_test(a_window_keeps_within_its_size_and_uses_most_of_it),
        cmocka_unit_test(an_excerpt_that_is_awaited_keeps_its_samples),
        cmocka_unit_test(while_names_are_awaited_the_logs_still_keep_within_the_limit),
        cmocka_unit_test(a_period_that_is_too_large_is_only_told_of),
        cmocka_unit_test(a_screen_keeps_exact_totals_and_fair_shares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
