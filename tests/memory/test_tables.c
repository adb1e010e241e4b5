// Holds the list in profile/tables.h to the types of the rows, and the copier to that list.
#include <regex.h>

#include "base/text.h"
#include "profile/file/format.h"
#include "profile/memory/compaction.h"
#include "tests/profile/sketch.h"
#include "tests/support/scratch.h"

#define AS_TEXT(table, column, target) { #column, #target },
#define RANGE_AS_TEXT(table, first, count, target) { #first, #target },
#define FACT_AS_TEXT(field, target) { #field, #target },

static struct reference {
    const char *column;
    const char *target;
} references[] = { PROFILE_REFERENCES(AS_TEXT) PROFILE_RANGES(RANGE_AS_TEXT)
                       PROFILE_FACT_REFERENCES(FACT_AS_TEXT) };

/** A "frame_id" refers to "frames". */
static void strike_off(const char *kind, const char *column)
{
    for (struct reference *each = references; each < references + ARRAY_SIZE(references); each++) {
        if (each->column && strcmp(each->column, column) == 0 && starts_with(each->target, kind)) {
            each->column = NULL;
            return;
        }
    }
    FAIL("the column '%s_id %s' is missing from profile/tables.h", kind, column);
}

static char *matched(const char *text, regmatch_t match)
{
    return textf("%.*s", (int)(match.rm_eo - match.rm_so), text + match.rm_so);
}

TEST(every_column_of_ids_is_listed)
{
    regex_t member;
    assert_int_equal(regcomp(&member, "^    ([a-z_]+)_id ([a-z_]+)( : [0-9]+)?[];[,]",
                             REG_EXTENDED | REG_NEWLINE),
                     0);
    const char *text = textf("%s%s", read_text(SOURCE_DIR "/profile/rows.h"),
                             read_text(SOURCE_DIR "/profile/facts.h"));
    for (regmatch_t match[3]; !regexec(&member, text, 3, match, 0); text += match->rm_eo)
        strike_off(matched(text, match[1]), matched(text, match[2]));
    regfree(&member);
    for (size_t i = 0; i < ARRAY_SIZE(references); i++)
        if (references[i].column)
            FAIL("the column '%s' is listed, but its type is not an id", references[i].column);
}

TEST(every_table_is_stored)
{
    bool is_stored[NO_ROWS + 1] = { 0 };
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        is_stored[format_tables[id].rows] = true;
    for_each_table (table)
        assert_true(is_stored[table]);
}

TEST(a_stack_deeper_than_our_own_is_copied)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    frame_id frame = sketch_frame(profile, (char[]){ "recurse" }, 0);
    stack_id stack = STACK_ROOT;
    for (int depth = 0; depth < 1000000; depth++)
        stack = profile_intern_stack(profile, stack, frame);
    vector_push(&profile->samples, { .stack = stack, .thread = sketch_thread(profile, "", 1, 1) });
    profile_intern_stack(profile, stack, frame);
    profile_compact(profile, (struct compaction){ 0 }, &(struct id_holders){ 0 });
    assert_int_equal(profile->stacks.count, STACK_BUILT_IN_COUNT + 1000000);
    assert_int_equal(profile->samples.items->stack, profile->stacks.count - 1);
}

TEST(a_compaction_can_leave_the_ids_of_frames)
{
    SCOPED(profile_guard) struct profile *profile = sketch_profile();
    thread_id ended = sketch_thread(profile, "ended", 1, 1);
    profile->threads.items[ended].end = 1;
    sketch_samples(profile, ended, "old|older", 1);
    profile_clear_logs(profile);
    sketch_samples(profile, sketch_thread(profile, "app", 2, 2), "new", 1);
    struct profile before = *profile;
    frame_id frame = vector_last(&profile->stacks).frame;

    profile_compact(profile, (struct compaction){ NS_PER_SECOND, .keeps_frames = true },
                    &(struct id_holders){ 0 });
    assert_int_equal(profile->modules.count, before.modules.count);
    assert_int_equal(profile->frames.count, before.frames.count);
    assert_int_equal(profile->threads.count, 1);
    assert_int_equal(profile->stacks.count, STACK_BUILT_IN_COUNT + 1);
    assert_int_equal(profile_intern_stack(profile, STACK_ROOT, frame),
                     profile->samples.items->stack);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_column_of_ids_is_listed),
        cmocka_unit_test(every_table_is_stored),
        cmocka_unit_test(a_stack_deeper_than_our_own_is_copied),
        cmocka_unit_test(a_compaction_can_leave_the_ids_of_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
