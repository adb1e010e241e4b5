#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "runtime/jit/reader.h"
#include "tests/support/scratch.h"

static void release_reader(void *reader)
{
    jit_reader_destroy(reader);
}

static struct jit_reader *follow(enum jit_format format)
{
    write_text("jit", "");
    return keep(jit_reader_create(format, open("jit", O_RDONLY | O_CLOEXEC), "jit"),
                release_reader);
}

static void append(const void *bytes, size_t size)
{
    SCOPED(fd_guard) int fd = open("jit", O_WRONLY | O_APPEND | O_CLOEXEC);
    assert_int_equal(file_write_all(fd, bytes, size), 0);
}

static void append_text(const char *text)
{
    append(text, strlen(text));
}

/** Its times are in seconds. */
static struct error *look(struct jit_reader *reader, uint64_t changed, uint64_t now)
{
    struct timespec times[2] = { { (time_t)changed, 0 }, { (time_t)changed, 0 } };
    assert_int_equal(utimensat(AT_FDCWD, "jit", times, 0), 0);
    now *= NS_PER_SECOND;
    return jit_reader_refresh(reader, (struct jit_look){ now, .unix_ns = now });
}

static struct error *refresh(struct jit_reader *reader, uint64_t now)
{
    return look(reader, now, now);
}

static const char *name_at(const struct jit_reader *reader, uint64_t avma, uint64_t time)
{
    const struct jit_code *code = jit_reader_find(reader, avma, time);
    return code ? code->name : "";
}

static const char *damage_in(struct jit_reader *reader)
{
    SCOPED(error_guard) struct error *error = refresh(reader, 1);
    return textf("%s", error ? error->message : "");
}

TEST(a_map_as_runtimes_write_it)
{
    struct jit_reader *reader = follow(JIT_PERF_MAP);
    append_text("1000 20 JS:*hot app.js:1:13\r\n\n0x0000000000002000 0X1F  void a.B.cold(int) \n"
                "fff0\t20020\t_Z3bigv\n3000 10 py::half");
    assert_ok(refresh(reader, 100));
    assert_string_equal(name_at(reader, 0x101f, 0), "JS:*hot app.js:1:13");
    assert_string_equal(name_at(reader, 0x1020, 0), "");
    assert_string_equal(name_at(reader, 0x201e, 0), "void a.B.cold(int)");
    assert_string_equal(name_at(reader, 0x3000f, 0), "big()");
    assert_string_equal(name_at(reader, 0x3000, 200), "");
    append_text("_written\n");
    assert_ok(refresh(reader, 200));
    assert_string_equal(name_at(reader, 0x3000, 0), "py::half_written");
}

static const char *name_in_second(const struct jit_reader *reader, uint64_t avma, uint64_t second)
{
    return name_at(reader, avma, second * NS_PER_SECOND);
}

TEST(code_is_unknown_while_a_map_may_or_may_not_have_replaced_it)
{
    struct jit_reader *reader = follow(JIT_PERF_MAP);
    append_text("1000 100 old\n2000 100 older\n3000 100 same\n");
    assert_ok(look(reader, 5, 10));
    append_text("1080 100 new\n3000 100 same\n4000 100 first\n2000 100 newer\n");
    assert_ok(look(reader, 15, 20));

    // Of these lines, we know only that they came after the last look.
    assert_string_equal(name_in_second(reader, 0x1090, 9), "old");
    assert_string_equal(name_in_second(reader, 0x1090, 12), "[unknown]");
    assert_string_equal(name_in_second(reader, 0x1090, 16), "new");
    assert_string_equal(name_in_second(reader, 0x1010, 12), "old");
    assert_string_equal(name_in_second(reader, 0x3000, 12), "same");
    assert_string_equal(name_in_second(reader, 0x4000, 2), "first");
    // The file's time is that of its last line.
    assert_string_equal(name_in_second(reader, 0x2000, 14), "older");
    assert_string_equal(name_in_second(reader, 0x2000, 15), "[unknown]");
    assert_string_equal(name_in_second(reader, 0x2000, 16), "newer");
}

TEST(a_stored_recording_has_replaced_code_only_if_the_map_is_older)
{
    for (uint64_t is_older = 0; is_older <= 1; is_older++) {
        struct jit_reader *reader = follow(JIT_PERF_MAP);
        append_text("1000 100 old\n1000 100 new\n2000 100 only\n");
        uint64_t start = is_older * (clock_read(CLOCK_REALTIME) + NS_PER_SECOND);
        assert_ok(
            jit_reader_refresh(reader, (struct jit_look){ .unix_ns = start, .is_stored = true }));
        assert_string_equal(name_at(reader, 0x1000, 7), is_older ? "new" : "[unknown]");
        assert_string_equal(name_at(reader, 0x2000, 7), "only");
    }
}

TEST(a_last_line_needs_no_end_once_its_writer_is_gone)
{
    struct jit_reader *reader = follow(JIT_PERF_MAP);
    append_text("1000 100 last");
    assert_ok(refresh(reader, 1));
    assert_string_equal(name_at(reader, 0x1000, 1), "");
    assert_ok(jit_reader_refresh(reader, (struct jit_look){ .is_complete = true }));
    assert_string_equal(name_at(reader, 0x1000, 1), "last");
}

TEST(a_map_that_is_written_afresh_is_read_again)
{
    struct jit_reader *reader = follow(JIT_PERF_MAP);
    append_text("1000 100 stale\n");
    assert_ok(refresh(reader, 100));
    write_text("jit", "1000 100 fresh\n2000 100 more\n");
    assert_ok(refresh(reader, 200));
    assert_string_equal(name_in_second(reader, 0x1000, 201), "fresh");
}

TEST(a_bad_line_costs_only_itself)
{
    struct jit_reader *reader = follow(JIT_PERF_MAP);
    append_text("what is this\n0 ffffffffffffffff all\nffffffffffffffff 10 wraps\n1000 10 fine\n");
    assert_matches(damage_in(reader), "^jit is damaged: a line is not START SIZE NAME");
    assert_string_equal(damage_in(reader), "");
    assert_string_equal(name_at(reader, 0x1000, 1), "fine");
    assert_string_equal(name_at(reader, 0x2000, 1), "");
}

static void put(struct byte_vector *bytes, uint64_t value, size_t size)
{
    vector_append(bytes, &value, size);
}

static void put_header(struct byte_vector *bytes)
{
    const uint32_t header[10] = { 0x4A695444, 1, sizeof header, 62 };
    vector_append(bytes, header, sizeof header);
}

static void put_record(struct byte_vector *bytes, uint32_t type, uint64_t time,
                       const uint64_t *fields, size_t fields_size, const char *text)
{
    put(bytes, type, 4);
    put(bytes, 16 + fields_size + strlen(text) + 1, 4);
    put(bytes, time, 8);
    vector_append(bytes, fields, fields_size);
    vector_append(bytes, text, strlen(text) + 1);
}

#define FIELDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ })

static void put_load(struct byte_vector *bytes, uint64_t time, uint64_t avma, uint64_t size,
                     const char *name)
{
    put_record(bytes, 0, time, FIELDS(0, avma, avma, size, 0), name);
}

static void put_story(struct byte_vector *bytes)
{
    put_header(bytes);
    put_record(bytes, 2, 10, FIELDS(0x1000, 1, 0x1008, 7), "hot.js");
    put_record(bytes, 4, 10, FIELDS(9, 4, 0), "frameHDR");
    put_load(bytes, 10, 0x1000, 0x14, "first");
    put_record(bytes, 99, 15, FIELDS(0), "a kind from the future");
    put_record(bytes, 1, 20, FIELDS(0, 0x5000, 0x1000, 0x5000, 0x14, 0), "");
    put_load(bytes, 30, 0x1000, 0x10, "second");
}

TEST(a_dump_tells_of_moves_lines_and_cfi)
{
    SCOPED(vector_guard) struct byte_vector bytes = { 0 };
    put_story(&bytes);
    struct jit_reader *reader = follow(JIT_DUMP);
    vector_for_each (byte, &bytes) {
        append(byte, 1);
        assert_ok(refresh(reader, 1000));
    }
    assert_string_equal(name_at(reader, 0x1000, 9), "");
    assert_string_equal(name_at(reader, 0x1000, 19), "first");
    assert_string_equal(name_at(reader, 0x1000, 20), "");
    assert_string_equal(name_at(reader, 0x1000, 30), "second");
    assert_string_equal(name_at(reader, 0x5000, 19), "");
    assert_int_equal(jit_reader_find(reader, 0x1000, 30)->eh_frame.count, 0);

    const struct jit_code *moved = jit_reader_find(reader, 0x5013, 20);
    assert_string_equal(moved->name, "first");
    assert_int_not_equal(moved->id, jit_reader_find(reader, 0x1000, 19)->id);
    assert_int_equal(moved->eh_frame.count, 5);
    assert_memory_equal(moved->eh_frame.items, "frame", 5);
    assert_int_equal(moved->eh_frame_avma, 0x5018);
    const char *file;
    assert_int_equal(jit_code_line(moved, 0x5007, &file), 0);
    assert_int_equal(jit_code_line(moved, 0x5008, &file), 7);
    assert_string_equal(file, "hot.js");
}

TEST(a_dump_agrees_with_a_plain_list_of_its_loads)
{
    enum {
        COUNT = 2000,
        SPACE = 300000
    };
    static struct address_range loads[COUNT];
    SCOPED(vector_guard) struct byte_vector bytes = { 0 };
    put_header(&bytes);
    uint64_t seed = 7;
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t size = random_below(&seed, i % 100 ? 2000 : SPACE / 2);
        loads[i].start = random_below(&seed, SPACE);
        loads[i].end = loads[i].start + size;
        put_load(&bytes, i + 1, loads[i].start, size, textf("%zu", i));
    }
    struct jit_reader *reader = follow(JIT_DUMP);
    append(bytes.items, bytes.count);
    assert_ok(refresh(reader, 0));
    for (uint64_t time = 0; time <= COUNT; time++) {
        jit_reader_forget(reader, time - time % 10);
        for (int tries = 0; tries < 10; tries++) {
            uint64_t avma = random_below(&seed, SPACE);
            size_t newest = time;
            while (newest && !range_contains(loads[newest - 1], avma))
                newest--;
            assert_string_equal(name_at(reader, avma, time),
                                newest ? textf("%zu", newest - 1) : "");
        }
    }
}

TEST(replaced_code_is_freed)
{
    struct jit_reader *reader = follow(JIT_PERF_MAP);
    size_t settled = 0;
    for (uint64_t time = 1; time < 5000; time++) {
        append_text("1000 100 again\n");
        assert_ok(refresh(reader, time + 5));
        jit_reader_forget(reader, time * NS_PER_SECOND);
        if (time == 100)
            settled = mallinfo2().uordblks;
    }
    assert_true(mallinfo2().uordblks <= settled + 16 * KIB);
}

TEST(damage_to_a_dump_is_survived)
{
    struct jit_reader *reader = follow(JIT_DUMP);
    append_text("This is long enough for a header, but it is none.");
    assert_matches(damage_in(reader), "doesn't start as a jitdump");

    for (uint64_t round = 0, seed = 3; round < 500; round++) {
        SCOPED(vector_guard) struct byte_vector bytes = { 0 };
        put_story(&bytes);
        for (int i = 0; i < 3; i++)
            bytes.items[random_below(&seed, bytes.count)] = (uint8_t)random_below(&seed, 256);
        write_bytes("dump", (struct span){ bytes.items, bytes.count });
        SCOPED(jit_reader_guard)
        struct jit_reader *damaged =
            jit_reader_create(JIT_DUMP, open("dump", O_RDONLY | O_CLOEXEC), "dump");
        damage_in(damaged);
        const struct jit_code *code = jit_reader_find(damaged, 0x5008, 25);
        assert_true(!code || range_contains(code->avmas, 0x5008));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_map_as_runtimes_write_it),
        SCRATCH_TEST(code_is_unknown_while_a_map_may_or_may_not_have_replaced_it),
        SCRATCH_TEST(a_stored_recording_has_replaced_code_only_if_the_map_is_older),
        SCRATCH_TEST(a_last_line_needs_no_end_once_its_writer_is_gone),
        SCRATCH_TEST(a_map_that_is_written_afresh_is_read_again),
        SCRATCH_TEST(a_bad_line_costs_only_itself),
        SCRATCH_TEST(a_dump_tells_of_moves_lines_and_cfi),
        SCRATCH_TEST(a_dump_agrees_with_a_plain_list_of_its_loads),
        SCRATCH_TEST(replaced_code_is_freed),
        SCRATCH_TEST(damage_to_a_dump_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
