// The file format: what is written is read back, and no file misleads or crashes the reader.
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "profile/file/format.h"
#include "profile/file/reader.h"
#include "profile/file/writer.h"
#include "tests/profile/chunks.h"
#include "tests/support/shell.h"

static void release_profile(void *profile)
{
    profile_destroy(profile);
}

static struct profile *load(const char *path)
{
    struct profile *profile = NULL;
    assert_ok(profile_load(path, &profile, NULL));
    return keep(profile, release_profile);
}

static void assert_refused(const char *path, const char *pattern)
{
    struct profile *profile = NULL;
    SCOPED(error_guard) struct error *error = profile_load(path, &profile, NULL);
    assert_non_null(error);
    assert_matches(textf("%s; %s", error->message, error->advice), pattern);
}

/** Of any magnitude. */
static uint64_t random_number(uint64_t *seed)
{
    uint64_t number = random_below(seed, UINT64_MAX);
    return number >> random_below(seed, 64);
}

static void name_a_frame(struct profile *profile, uint64_t *seed)
{
    struct profile_place places[3];
    size_t count = 1 + random_below(seed, ARRAY_SIZE(places));
    for (size_t i = 0; i < count; i++) {
        const char *name = textf("f\xff\n%" PRIu64, random_below(seed, 500));
        struct profile_function function = { profile_intern_string(profile, name),
                                             .module = profile->modules.count - 1 };
        function.file = random_below(seed, profile->strings.count);
        function.start_svma = random_number(seed);
        function.kind = random_below(seed, FUNCTION_KIND_COUNT);
        function.line = random_number(seed);
        function.number = random_number(seed);
        places[i].function = profile_intern_function_row(profile, function);
        places[i].file = random_below(seed, profile->strings.count);
        places[i].line = random_number(seed);
        places[i].label_site = random_number(seed);
    }
    size_t frames = profile->frames.count - FRAME_BUILT_IN_COUNT;
    profile_name_frame(profile, FRAME_BUILT_IN_COUNT + random_below(seed, frames), places, count);
}

static void change_at_random(struct profile *profile, uint64_t *seed)
{
    uint64_t a = random_number(seed);
    uint64_t b = random_number(seed);
    uint64_t time = a / 4;
    uint64_t weight = b >> 24;
    const char *text = textf("%" PRIx64, a % 100);
    string_id string = profile_intern_string(profile, text);
    thread_id thread = b % profile->threads.count;
    module_id module = b % profile->modules.count;
    switch (random_below(seed, 17)) {
    case 0:
        profile_add_module(profile, text, "ab");
        vector_last(&profile->modules).base_svma = a;
        vector_push(&profile->command, { string, a & 1 });
        break;
    case 1:
        profile_add_frame(profile, a % FRAME_KIND_COUNT, module, a, b);
        break;
    case 2:
        name_a_frame(profile, seed);
        break;
    case 3:
        profile_add_thread(
            profile,
            (struct profile_thread){
                .pid = a, .tid = b, .start = time, .process = a % profile->processes.count });
        break;
    case 4:
        profile_rename_thread(profile, thread, text, time);
        profile_change_thread(profile, thread)->end = time;
        break;
    case 5:
        profile_mark(profile, "sps:cfi", text, time, time + b / 4);
        vector_last(&profile->markers).thread = a % 2 ? thread : NO_THREAD;
        break;
    case 6:
        profile_note(profile, a % NOTE_TOPIC_COUNT, module % 2, "cause", text)->samples = a;
        break;
    case 7:
        profile_main_measure(profile)->name = string;
        profile->facts.lost_samples[MAIN_MEASURE] = a % 2 * b / 2;
        break;
    case 8:
    case 9:
        profile_intern_stack(profile, a % profile->stacks.count, b % profile->frames.count);
        break;
    case 10:
        profile_add_process(profile, (struct profile_process){ a, .parent_pid = b });
        break;
    case 11:
        if (a % profile->processes.count) {
            struct profile_process *process =
                profile_change_process(profile, a % profile->processes.count);
            process->arguments = string;
            process->fate = a % FATE_COUNT;
            process->status = b;
        }
        break;
    case 12:
        if (profile->measures.count < PROFILE_MAX_MEASURES)
            vector_push(&profile->measures, { string, string, a % MEASURE_KIND_COUNT, a, b | 1 });
        break;
    default:
        vector_push(&profile->samples, { .time = time,
                                         .weight = weight,
                                         .stack = a % profile->stacks.count,
                                         .thread = thread,
                                         .kind = a % STACK_KIND_COUNT,
                                         .state = b % SAMPLE_STATE_COUNT,
                                         .measure = b % profile->measures.count });
    }
}

static struct profile *start_profile(void)
{
    struct profile *profile = keep(profile_create(), release_profile);
    profile_add_thread(profile, (struct profile_thread){ .pid = 1, .tid = 1 });
    profile_add_frame(profile, FRAME_KIND_NATIVE, 0, 0x10, 0x10);
    return profile;
}

/** Writes a profile in several flushes, and returns all that went into it. */
static struct profile *record_at_random(const char *path, uint64_t seed, int flushes, int changes)
{
    struct profile *live = start_profile();
    struct profile *whole = start_profile();
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    assert_ok(profile_writer_create(path, &writer));
    assert_ok(profile_writer_commit(writer));
    for (int flush = 1; flush <= flushes; flush++) {
        for (int i = 0; i < changes; i++) {
            change_at_random(live, &(uint64_t){ seed });
            change_at_random(whole, &seed);
        }
        live->facts.finished = whole->facts.finished = flush == flushes;
        assert_ok(profile_writer_flush(writer, live));
        profile_clear_logs(live);
    }
    assert_int_equal(profile_writer_size(writer), read_bytes(path).size);
    profile_fill_unnamed_frames(whole);
    profile_find_lifetimes(whole);
    return whole;
}

#define assert_starts_with(whole, part, table)                                                     \
    do {                                                                                           \
        assert_in_range((part)->table.count, 0, (whole)->table.count);                             \
        if ((part)->table.count)                                                                   \
            assert_memory_equal((whole)->table.items, (part)->table.items,                         \
                                (part)->table.count * sizeof *(part)->table.items);                \
    } while (0)

#define assert_same_rows(a, b, table)                                                              \
    do {                                                                                           \
        assert_int_equal((a)->table.count, (b)->table.count);                                      \
        assert_starts_with(a, b, table);                                                           \
    } while (0)

#define assert_same_field(a, b, table, field)                                                      \
    do {                                                                                           \
        assert_int_equal((a)->table.count, (b)->table.count);                                      \
        for (size_t i_ = 0; i_ < (a)->table.count; i_++)                                           \
            assert_int_equal((a)->table.items[i_].field, (b)->table.items[i_].field);              \
    } while (0)

static void assert_same_profile(const struct profile *a, const struct profile *b)
{
    assert_memory_equal(&a->facts, &b->facts, sizeof a->facts);
    assert_int_equal(a->strings.count, b->strings.count);
    for (size_t id = 0; id < a->strings.count; id++)
        assert_string_equal(profile_string(a, id), profile_string(b, id));
    assert_same_rows(a, b, command);
    assert_same_rows(a, b, modules);
    assert_same_rows(a, b, places);
    assert_same_rows(a, b, stacks);
    assert_same_rows(a, b, notes);
    assert_same_rows(a, b, samples);
#define SAME_COLUMN(table, column, target) assert_same_field(a, b, table, column);
    PROFILE_REFERENCES(SAME_COLUMN)
    // These rows have padding.
    assert_same_field(a, b, measures, kind);
    assert_same_field(a, b, measures, hz);
    assert_same_field(a, b, measures, period);
    assert_same_field(a, b, functions, start_svma);
    assert_same_field(a, b, functions, kind);
    assert_same_field(a, b, functions, line);
    assert_same_field(a, b, functions, number);
    assert_same_field(a, b, processes, pid);
    assert_same_field(a, b, processes, parent_pid);
    assert_same_field(a, b, processes, start);
    assert_same_field(a, b, processes, end);
    assert_same_field(a, b, processes, fate);
    assert_same_field(a, b, processes, status);
    assert_same_field(a, b, renames, time);
    assert_same_field(a, b, frames, kind);
    assert_same_field(a, b, frames, svma);
    assert_same_field(a, b, frames, start_svma);
    assert_same_field(a, b, frames, first_place);
    assert_same_field(a, b, frames, place_count);
    assert_same_field(a, b, frames, named);
    assert_same_field(a, b, threads, pid);
    assert_same_field(a, b, threads, tid);
    assert_same_field(a, b, threads, start);
    assert_same_field(a, b, threads, end);
    assert_same_field(a, b, markers, start);
    assert_same_field(a, b, markers, end);
}

TEST(what_is_flushed_is_read_back)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct profile *whole = record_at_random("p", seed, 1 + (int)seed % 7, (int)seed * 4);
        assert_same_profile(whole, load("p"));
    }
}

TEST(a_table_may_span_many_chunks)
{
    struct profile *whole = start_profile();
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++)
        vector_push(&whole->samples, { .time = random_number(&seed) / 2, .weight = i });
    whole->facts.finished = 1;
    assert_ok(profile_save(whole, "p"));
    profile_fill_unnamed_frames(whole);
    profile_find_lifetimes(whole);
    assert_same_profile(whole, load("p"));
}

/** As after compactions that have dropped that many rows of the table, and kept all that it has. */
static void forget_rows(struct profile_writer *writer, const struct profile *profile,
                        enum profile_table table, size_t count)
{
    struct renumbering renumbering = { 0 };
    struct u32_vector *ids = &renumbering.tables[table];
    while (ids->count < profile_rows(profile, table)->count) {
        uint32_t id = (uint32_t)ids->count;
        vector_push(ids, id + 1);
    }
    vector_extend_to(ids, ids->count + count);
    profile_writer_follow(writer, &renumbering);
    vector_deinit(ids);
}

TEST(a_file_that_runs_out_of_ids_says_so_and_stays_readable)
{
    struct profile *profile = start_profile();
    size_t threads = profile->threads.count;
    SCOPED(profile_writer_guard) struct profile_writer *writer = NULL;
    assert_ok(profile_writer_create("p", &writer));
    assert_ok(profile_writer_commit(writer));
    assert_ok(profile_writer_flush(writer, profile));
    forget_rows(writer, profile, ROWS(threads), PROFILE_MAX_THREADS - threads);
    assert_ok(profile_writer_flush(writer, profile));

    profile_add_thread(profile, (struct profile_thread){ .pid = 1, .tid = 1 });
    SCOPED(error_guard) struct error *error = profile_writer_flush(writer, profile);
    assert_non_null(error);
    assert_string_equal(error->message, "p is full: a profile has room for 8,388,608 threads");
    assert_int_equal(load("p")->threads.count, threads);
}

TEST(rows_that_compress_to_nothing_are_not_taken_for_a_bomb)
{
    struct profile *whole = start_profile();
    vector_extend_to(&whole->samples, 300000);
    profile_intern_string(whole, textf("%500000s", ""));
    whole->facts.finished = 1;
    assert_ok(profile_save(whole, "p"));
    profile_fill_unnamed_frames(whole);
    profile_find_lifetimes(whole);
    assert_same_profile(whole, load("p"));
}

TEST(every_fact_is_stored)
{
    struct profile *whole = start_profile();
    vector_extend_to(&whole->measures, PROFILE_MAX_MEASURES);
    // The strings come first.
    size_t first_number = offsetof(struct profile_facts, stack_bytes);
    memset((char *)&whole->facts + first_number, 1, sizeof whole->facts - first_number);
    whole->facts.source = profile_intern_string(whole, "perf");
    whole->facts.host = profile_intern_string(whole, "example");
    whole->facts.plan_name = profile_intern_string(whole, "threads");
    assert_ok(profile_save(whole, "p"));
    assert_memory_equal(&load("p")->facts, &whole->facts, sizeof whole->facts);
}

TEST(a_loaded_profile_can_be_saved_again)
{
    record_at_random("p", 3, 4, 100);
    struct profile *first = load("p");
    assert_ok(profile_save(first, "p"));
    struct profile *second = load("p");
    assert_same_rows(first, second, samples);
    assert_same_field(first, second, functions, name);
    assert_same_field(first, second, frames, named);
    assert_same_field(first, second, threads, end);
}

TEST(a_pipe_can_be_read)
{
    struct profile *whole = record_at_random("p", 5, 3, 100);
    shell_ok("mkfifo pipe");
    job_start("cat p >pipe");
    assert_same_profile(whole, load("pipe"));
}

/** Returns how many samples the bytes give. */
static size_t assert_refused_or_warned(const struct profile *whole, struct span bytes,
                                       size_t fault_offset, const char *warning)
{
    write_bytes("harmed", bytes);
    SCOPED(profile_guard) struct profile *part = NULL;
    SCOPED(error_guard) struct error *error = profile_load("harmed", &part, NULL);
    assert_int_equal(error != NULL, fault_offset < sizeof(struct file_header));
    if (error)
        return 0;
    assert_false(part->facts.finished);
    assert_int_equal(vector_last(&part->notes).topic, NOTE_RECORDING);
    assert_matches(profile_string(part, vector_last(&part->notes).cause), warning);
    assert_starts_with(whole, part, samples);
    assert_starts_with(whole, part, stacks);
    return part->samples.count;
}

TEST(a_file_cut_anywhere_gives_its_whole_chunks)
{
    struct profile *whole = record_at_random("p", 7, 3, 20);
    struct span bytes = read_bytes("p");
    size_t samples = 0;
    for (size_t size = 0; size < bytes.size; size++) {
        size_t now = assert_refused_or_warned(whole, (struct span){ bytes.data, size }, size,
                                              "cut short|did not finish");
        assert_in_range(now, samples, SIZE_MAX);
        samples = now;
    }
    assert_int_equal(samples, whole->samples.count);
}

TEST(any_changed_byte_is_noticed)
{
    struct profile *whole = record_at_random("p", 8, 3, 20);
    struct span bytes = read_bytes("p");
    uint8_t *data = (uint8_t *)bytes.data;
    uint64_t seed = 8;
    for (size_t offset = 0; offset < bytes.size; offset++) {
        uint8_t flip = 1 + random_below(&seed, 255);
        data[offset] ^= flip;
        assert_refused_or_warned(whole, bytes, offset, "damaged");
        data[offset] ^= flip;
    }
}

TEST(a_chunk_out_of_its_place_is_noticed)
{
    struct profile *whole = record_at_random("p", 9, 2, 50);
    shell_ok("cp p twice; tail -c +13 p >>twice");
    assert_refused_or_warned(whole, read_bytes("twice"), SIZE_MAX, "damaged");
}

TEST(unknown_parts_are_skipped_and_missing_columns_are_zero)
{
    start_made_file(FORMAT_VERSION);
    APPEND_CHUNK("NEW?", 0xff, 0xff);
    APPEND_CHUNK("THRD", 1, 2, 1, 1, 0, 14);
    APPEND_CHUNK("FRAM", 1, 10, 1, 1, 1, 1, 1, 0, 0, 0, 0, 2, 0, 64, 3, 0, 0, 0xff, 0xff);
    APPEND_CHUNK("FACT", 3, 2, 12, 3, 'c', 'p', 'u', 's', 0, 'x', 0, 'c', 'p', 'u', 's', 0, 1, 2,
                 99);
    struct profile *profile = load("made");
    assert_int_equal(profile->threads.count, 1);
    assert_int_equal(profile->threads.items[0].pid, 7);
    assert_int_equal(profile->threads.items[0].tid, 0);
    assert_int_equal(vector_last(&profile->frames).svma, 67);
    assert_int_equal(profile->facts.plan.cpus, 99);
}

TEST(a_kind_of_frame_or_a_fate_that_comes_later_counts_as_0)
{
    start_made_file(FORMAT_VERSION);
    APPEND_CHUNK("FRAM", 1, 4, 1, 1, 1, 1, 0, 0, 0, 99);
    APPEND_CHUNK("PROC", 1, 5, 1, 1, 1, 1, 1, 2, 14, 0, 0, 99);
    struct profile *profile = load("made");
    assert_int_equal(vector_last(&profile->frames).kind, FRAME_KIND_NATIVE);
    assert_int_equal(vector_last(&profile->processes).pid, 7);
    assert_int_equal(vector_last(&profile->processes).fate, FATE_UNKNOWN);
}

TEST(version_1_has_a_process_for_each_use_of_a_pid)
{
    start_made_file(1);
    // All have pid 7. Their lives are 1 to 5, 2 to 9, 9 to 10 after an exec, and from 20 on.
    APPEND_CHUNK("THRD", 4, 6, 4, 4, 4, 4, 4, 4, 0, 2, 2, 2, 14, 0, 0, 0, 14, 2, 1, 0, 0, 0, 0, 0,
                 2, 2, 14, 22, 10, 8, 2, 19);
    struct profile *profile = load("made");
    assert_int_equal(profile->processes.count, 1 + 2);
    for (thread_id id = 0; id < 4; id++)
        assert_int_equal(profile->threads.items[id].process, id < 3 ? 1 : 2);
    assert_int_equal(profile->processes.items[1].start, 1);
    assert_int_equal(profile->processes.items[1].end, 10);
    assert_int_equal(profile->processes.items[2].start, 20);
    assert_int_equal(profile->processes.items[2].end, 0);
}

TEST(version_1_has_its_lost_samples_among_the_facts)
{
    start_made_file(1);
    append_chunk("FACT", "\1\2\15\1lost_samples\0\7", 18);
    assert_int_equal(load("made")->facts.lost_samples[MAIN_MEASURE], 7);
    append_chunk("FACT", "\1\2\15\12lost_samples\0\200\200\200\200\200\200\200\200\200\1", 27);
    assert_refused("made", "pass 2\\^63");
}

TEST(repeats_merge_only_where_all_of_a_function_is_equal)
{
    struct profile *profile = start_profile();
    static const char *const files[] = { "a.c", "b.c", "a.c" };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        string_id name = profile->strings.count;
        vector_push(&profile->strings, xstrdup("helper"));
        vector_push(&profile->strings, xstrdup(files[i]));
        vector_push(&profile->functions, { name, .file = name + 1 });
        vector_push(&profile->places, { .function = profile->functions.count - 1 });
    }
    profile->facts.has_repeats = true;
    assert_ok(profile_save(profile, "p"));
    const struct profile_place *places = &load("p")->places.items[FRAME_BUILT_IN_COUNT];
    assert_int_equal(places[0].function, places[2].function);
    assert_int_not_equal(places[0].function, places[1].function);
}

TEST(a_bomb_is_refused)
{
    start_made_file(FORMAT_VERSION);
    APPEND_CHUNK("FRAM", 0xff, 0xff, 0xff, 0x7f, 0);
    assert_refused("made", "breaks the format's rules");
    start_made_file(FORMAT_VERSION);
    uint8_t *text = (uint8_t *)textf("\1\1\x80\x80\x40%*s", (int)MIB - 1, "");
    append_chunk("STRG", text, 5 + MIB);
    assert_refused("made", "breaks the format's rules");
}

static void assert_consistent(const struct profile *profile)
{
#define VALID_IDS(table, column, target)                                                           \
    vector_for_each (row, &profile->table)                                                         \
        assert_true(row->column < profile->target.count || (uint32_t){ row->column } == NO_ROW);
    PROFILE_REFERENCES(VALID_IDS)
    vector_for_each (frame, &profile->frames)
        assert_in_range(frame->place_count, 1, profile->places.count - frame->first_place);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        assert_true(profile->stacks.items[id].parent < id);
    vector_for_each (sample, &profile->samples)
        assert_true(sample->kind < STACK_KIND_COUNT && sample->state < SAMPLE_STATE_COUNT);
}

TEST(right_checksums_do_not_get_bad_ids_past_the_reader)
{
    uint64_t seed = 10;
    int accepted = 0;
    for (int trial = 0; trial < 3000; trial++) {
        start_made_file(1 + trial % FORMAT_VERSION);
        APPEND_CHUNK("THRD", 1, 0);
        APPEND_CHUNK("FRAM", 2, 0);
        const struct table *table = &format_tables[random_below(&seed, TABLE_COUNT)];
        uint8_t payload[2 + 2 * TABLE_MAX_COLUMNS] = { 1, table_column_count(table) };
        for (size_t i = 0; i < payload[1]; i++) {
            payload[2 + i] = 1;
            payload[2 + payload[1] + i] = random_below(&seed, 2) ? random_below(&seed, 10) : 0;
        }
        append_chunk(table->kind, payload, 2 + 2 * payload[1]);
        SCOPED(profile_guard) struct profile *profile = NULL;
        SCOPED(error_guard) struct error *error = profile_load("made", &profile, NULL);
        if (!error)
            assert_consistent(profile);
        accepted += !error;
    }
    assert_in_range(accepted, 500, 2500);
}

TEST(weights_may_add_up_to_just_under_2_to_the_63)
{
    struct profile *profile = start_profile();
    vector_push(&profile->samples, { .weight = INT64_MAX });
    assert_ok(profile_save(profile, "sps.data"));
    assert_int_equal(load("sps.data")->samples.items->weight, INT64_MAX);
    vector_push(&profile->samples, { .weight = 1 });
    assert_ok(profile_save(profile, "sps.data"));
    assert_refused("sps.data", "weights pass 2\\^63");
}

TEST(other_files_get_a_cause_and_a_next_step)
{
    assert_refused("missing", "missing: No such file.*sps record");
    assert_refused(".", "Is a directory");
    write_text("f", "");
    assert_refused("f", "is empty");
    write_text("f", "main;work 10\nmain;rest 3\n");
    assert_refused("f", "not an sps profile");
    write_text("f", "PERFILE2h");
    assert_refused("f", "perf.data.*sps import");
    write_bytes("f", (struct span){ (const uint8_t *)FORMAT_MAGIC "\3\0\0", 12 });
    assert_refused("f", "version 3.*newer sps");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(what_is_flushed_is_read_back),
        SCRATCH_TEST(a_table_may_span_many_chunks),
        SCRATCH_TEST(a_file_that_runs_out_of_ids_says_so_and_stays_readable),
        SCRATCH_TEST(rows_that_compress_to_nothing_are_not_taken_for_a_bomb),
        SCRATCH_TEST(every_fact_is_stored),
        SCRATCH_TEST(a_loaded_profile_can_be_saved_again),
        SCRATCH_TEST(a_pipe_can_be_read),
        SCRATCH_TEST(a_file_cut_anywhere_gives_its_whole_chunks),
        SCRATCH_TEST(any_changed_byte_is_noticed),
        SCRATCH_TEST(a_chunk_out_of_its_place_is_noticed),
        SCRATCH_TEST(unknown_parts_are_skipped_and_missing_columns_are_zero),
        SCRATCH_TEST(a_kind_of_frame_or_a_fate_that_comes_later_counts_as_0),
        SCRATCH_TEST(version_1_has_a_process_for_each_use_of_a_pid),
        SCRATCH_TEST(version_1_has_its_lost_samples_among_the_facts),
        SCRATCH_TEST(repeats_merge_only_where_all_of_a_function_is_equal),
        SCRATCH_TEST(a_bomb_is_refused),
        SCRATCH_TEST(right_checksums_do_not_get_bad_ids_past_the_reader),
        SCRATCH_TEST(weights_may_add_up_to_just_under_2_to_the_63),
        SCRATCH_TEST(other_files_get_a_cause_and_a_next_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
