// The log of blocks, as time and a lack of memory work on it.
#include "profile/heap.h"
#include "profile/query/heap/heap_samples.h"
#include "tests/profile/sketch.h"
#include "tests/support/chance.h"
#include "tests/test.h"

static void add(struct profile *profile, uint64_t time, uint64_t number, uint64_t size,
                enum block_change change)
{
    vector_push(&profile->blocks, { time, number, size, size, .change = change });
    profile->facts.wall_ns = time + 1;
}

static uint64_t bytes_of(const struct profile *profile, enum heap_measure measure, uint64_t from,
                         uint64_t to)
{
    SCOPED(vector_guard) struct block_log chosen = { 0 };
    heap_choose(profile, (struct heap_choice){ measure, from, to, NULL }, &chosen);
    uint64_t bytes = 0;
    vector_for_each (block, &chosen)
        bytes += block_bytes(block);
    return bytes;
}

static struct profile *sketch_heap(void)
{
    struct profile *profile = sketch_profile();
    sketch_thread(profile, "app", 1, 1);
    add(profile, 10, 1, 1, BLOCK_ALLOCATED);
    add(profile, 20, 2, 100000, BLOCK_ALLOCATED);
    add(profile, 30, 2, 100000, BLOCK_FREED);
    add(profile, 40, 3, 20, BLOCK_ALLOCATED);
    add(profile, 50, 3, 20, BLOCK_ABANDONED);
    add(profile, 60, 4, 10, BLOCK_ALLOCATED);
    return profile;
}

TEST(measures_any_stretch_of_time)
{
    SCOPED(profile_guard) struct profile *profile = sketch_heap();
    assert_int_equal(bytes_of(profile, HEAP_ALLOCATED, 30, 60), 20);
    assert_int_equal(bytes_of(profile, HEAP_LIVE, 25, 28), 100001);
    assert_int_equal(bytes_of(profile, HEAP_LIVE, 0, 55), 1);
    assert_int_equal(bytes_of(profile, HEAP_LIVE, 0, 0), 31);
    assert_int_equal(bytes_of(profile, HEAP_PEAK, 0, 0), 100001);
    assert_int_equal(bytes_of(profile, HEAP_PEAK, 25, 28), 100001);
    assert_int_equal(bytes_of(profile, HEAP_PEAK, 35, 0), 21);
}

TEST(forgets_all_but_what_is_live)
{
    SCOPED(profile_guard) struct profile *profile = sketch_heap();
    heap_forget(&profile->blocks, 55);
    assert_int_equal(profile->blocks.count, 2);
    assert_int_equal(bytes_of(profile, HEAP_LIVE, 0, 0), 11);
    assert_int_equal(bytes_of(profile, HEAP_ALLOCATED, 0, 0), 10);
}

TEST(thinning_keeps_the_totals_and_the_peak)
{
    SCOPED(profile_guard) struct profile *profile = sketch_heap();
    for (uint64_t i = 100; i < 100100; i++) {
        add(profile, i, i, 100, BLOCK_ALLOCATED);
        add(profile, i, i, 100, BLOCK_FREED);
    }
    heap_thin(profile, profile->blocks.count, 1000);
    assert_count(profile->blocks.count, 1000, 1006);
    assert_count(bytes_of(profile, HEAP_ALLOCATED, 100, 0) / 10000, 1000, 1000);
    assert_int_equal(bytes_of(profile, HEAP_PEAK, 0, 0), 100001);
    assert_int_equal(bytes_of(profile, HEAP_LIVE, 0, 50), 1);
}

TEST(tells_the_standard_library_of_rust_from_the_program)
{
    assert_true(is_allocator_function("<str>::repeat"));
    assert_true(is_allocator_function("<[u8]>::to_vec"));
    assert_true(
        is_allocator_function("<&mut alloc::string::String as core::fmt::Write>::write_str"));
    assert_true(is_allocator_function("<alloc::vec::Vec<app::Item>>::push"));
    assert_false(is_allocator_function("<app::Item as core::clone::Clone>::clone"));
    assert_false(is_allocator_function("<str as app::Parse>::parse"));
    assert_false(is_allocator_function("<module> (app.py)"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(measures_any_stretch_of_time),
        cmocka_unit_test(forgets_all_but_what_is_live),
        cmocka_unit_test(thinning_keeps_the_totals_and_the_peak),
        cmocka_unit_test(tells_the_standard_library_of_rust_from_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
