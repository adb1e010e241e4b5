// Real profiles, cut at each length and changed in each byte.
#include <stdio.h>

#include "profile/file/format.h"
#include "profile/file/reader.h"
#include "tests/faults/ordeal.h"

/** A share has one place in so many. */
#define SHARE 32

static const struct way ways[] = {
    { "sps record", KEEPS_ALL, false },
    { "sps record --wall", KEEPS_ALL, false },
    { "sps trace", KEEPS_ALL, false },
};

static struct span record(const struct way *way)
{
    begin_round();
    struct job *recorder = start_recording("exec", way, "");
    await_profile_of("sps.data", "work"); // so that it has several flushes
    assert_survives();
    assert_status(job_wait(recorder), SURVIVOR_STATUS);
    return read_bytes("sps.data");
}

static size_t end_of_chunk(struct span file, size_t start)
{
    struct chunk_header header;
    memcpy(&header, file.data + start, sizeof header);
    return start + sizeof header + header.stored_size;
}

/** Covers every cell of every table, but for the note that tells of the damage. */
static uint64_t digest(const struct profile *profile)
{
    static const struct file_ids own_ids;
    uint64_t hash = 0;
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = &format_tables[id];
        for (size_t index = 0; id != TABLE_NOTES && index < table_row_count(table, profile);
             index++) {
            union cell row[TABLE_MAX_COLUMNS] = { 0 };
            table->get(profile, &own_ids, index, row);
            for (size_t i = 0; table->columns[i] != CODING_NONE; i++) {
                if (table->columns[i] == CODING_BYTES)
                    hash = XXH3_64bits_withSeed(row[i].bytes->items, row[i].bytes->count, hash);
                else if (table->columns[i] != CODING_TEXT)
                    hash = XXH3_64bits_withSeed(&row[i].number, sizeof row[i].number, hash);
                else if (!strstr(row[i].text, " after byte ") && !strstr(row[i].text, " again") &&
                         !strstr(row[i].text, "did not finish"))
                    hash = XXH3_64bits_withSeed(row[i].text, strlen(row[i].text), hash);
            }
        }
    }
    return hash;
}

/** The digest of what the bytes give, which must come with a warning; 0 if they are refused. */
static uint64_t read_harmed(struct span bytes, const char *warning)
{
    unlink("harmed"); // some file systems take a file that is overwritten to the disk at once
    write_bytes("harmed", bytes);
    SCOPED(profile_guard) struct profile *profile = NULL;
    SCOPED(error_guard) struct error *error = profile_load("harmed", &profile, NULL);
    if (error) {
        assert_matches(error->message, "not an sps profile|format version");
        return 0;
    }
    assert_false(profile->facts.finished);
    assert_non_null(strstr(profile_string(profile, vector_last(&profile->notes).cause), warning));
    return digest(profile);
}

/** Harm at `offset` must leave just the chunks before it. Returns the number of changes tried. */
static size_t harm_at(struct span file, size_t offset, size_t chunk, uint64_t wanted,
                      uint64_t *seed)
{
    assert_int_equal(read_harmed((struct span){ file.data, offset },
                                 offset == chunk ? "did not finish" : "cut short"),
                     wanted);
    uint8_t *byte = (uint8_t *)file.data + offset;
    const uint8_t flips[] = { 1 + random_below(seed, 255), 1, 2, 4, 8, 16, 32, 64, 128, 255 };
    size_t count = campaign_is_whole() ? ARRAY_SIZE(flips) : 1;
    for (size_t i = 0; i < count; i++) {
        *byte ^= flips[i];
        assert_int_equal(read_harmed(file, "damaged"), wanted);
        *byte ^= flips[i];
    }
    return count;
}

TEST(harm_anywhere_leaves_exactly_the_chunks_before_it)
{
    uint64_t seed = 3;
    for_some_ways (way, ways, 0) {
        struct span file = record(way);
        size_t cuts = 0, changes = 0;
        for (size_t start = 0, end; start < file.size; start = end) {
            end = start ? end_of_chunk(file, start) : sizeof(struct file_header);
            uint64_t wanted = read_harmed((struct span){ file.data, start }, "did not finish");
            assert_int_equal(wanted != 0, start != 0);
            for (size_t offset = start; offset < end; offset++) {
                if (campaign_is_whole() || !random_below(&seed, SHARE)) {
                    changes += harm_at(file, offset, start, wanted, &seed);
                    cuts++;
                }
            }
        }
        printf("%s, %zu bytes: %zu cuts, %zu changes\n", way->command, file.size, cuts, changes);
    }
}

static void assert_each_command_warns(struct span bytes, uint64_t *seed)
{
    static const char *const commands[] = {
        "info harmed",
        "report harmed",
        "report --folded harmed",
        "report --tree harmed",
        "report --callers harmed",
        "report --threads harmed",
        "report --lines harmed",
        "report --markers harmed",
        "report --annotate work harmed",
        "report --wall harmed",
        "report --commands harmed",
        "merge -o out sps.data harmed && sps info out",
        "diff sps.data harmed",
        "diff --folded harmed sps.data",
        "export -o out --format firefox harmed",
        "export -o out --format pprof harmed",
        "export -o out --format speedscope harmed",
        "export -o out --format svg harmed",
        "export -o out --format html harmed",
        "export -o out --format trace-json harmed",
        "symbolize -o out harmed && sps info out",
    };
    write_bytes("harmed", bytes);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (seed && random_below(seed, 2 * SHARE))
            continue;
        const struct job *job = shell("sps %s", commands[i]);
        bool is_refused = job->status == EXIT_FAILURE && matches(job->err, "^sps: ");
        bool has_warned = job->status == 0 && matches(textf("%s%s", job->out, job->err),
                                                      "did not finish|cut short|unfinished");
        if (!is_refused && !has_warned)
            FAIL("no warning from sps %s, of %zu bytes (status %d):\n%s%s", commands[i], bytes.size,
                 job->status, job->out, job->err);
    }
}

/** A flush that is cut off leaves, say, samples without their names, or without any facts. */
TEST(each_command_warns_after_any_chunk)
{
    uint64_t seed = 4;
    for_some_ways (way, ways, 0) {
        struct span file = record(way);
        size_t chunks = 0;
        for (size_t end = sizeof(struct file_header); end < file.size;
             end = end_of_chunk(file, end), chunks++)
            assert_each_command_warns((struct span){ file.data, end },
                                      campaign_is_whole() ? NULL : &seed);
        assert_string_equal(shell_ok("sps report harmed 2>&1 | grep -cE 'not finish|unfinished'"),
                            "1\n");
        // These have no header in which to warn.
        assert_matches(shell("sps report --folded harmed")->err, "harmed is unfinished");
        assert_matches(shell("sps export -o out.svg harmed")->err, "harmed is unfinished");
        printf("%s: cut after each of %zu chunks\n", way->command, chunks);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(harm_anywhere_leaves_exactly_the_chunks_before_it),
        SCRATCH_TEST(each_command_warns_after_any_chunk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
