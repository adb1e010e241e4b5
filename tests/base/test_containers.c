#include "tests/test.h"

#include "base/hash.h"
#include "base/id_index.h"
#include "base/map.h"
#include "base/vector.h"

TEST(a_map_agrees_with_an_array_under_random_changes)
{
    static char values[300];
    void *expected[ARRAY_SIZE(values)] = { 0 };
    struct map map = { 0 };
    uint64_t seed = 1;
    for (int turn = 0; turn < 50000; turn++) {
        uint64_t key = random_below(&seed, ARRAY_SIZE(values));
        assert_ptr_equal(map_get(&map, key), expected[key]);
        if (random_below(&seed, 2)) {
            expected[key] = &values[random_below(&seed, ARRAY_SIZE(values))];
            map_put(&map, key, expected[key]);
        } else {
            assert_ptr_equal(map_remove(&map, key), TAKE(expected[key]));
        }
    }
    size_t visited = 0;
    map_for_each (entry, &map) {
        assert_ptr_equal(entry->value, expected[entry->key]);
        visited++;
    }
    assert_int_equal(visited, map.count);
    map_deinit(&map);
}

TEST(an_index_gives_every_id_of_a_hash)
{
    struct id_index index = { 0 };
    for (size_t id = 0; id < 1000; id++)
        id_index_add(&index, id % 10, id);
    size_t matches = 0;
    id_index_for_each_match (id, &index, 7) {
        assert_int_equal(id % 10, 7);
        matches++;
    }
    assert_int_equal(matches, 100);
    id_index_deinit(&index);
}

TEST(ids_of_one_hash_keep_their_order_at_the_end_of_the_table)
{
    SCOPED(id_index_deinit) struct id_index index = { 0 };
    for (size_t id = 0; id < 100; id++)
        id_index_add(&index, UINT32_MAX, id);
    uint32_t next = 0;
    id_index_for_each_match (id, &index, UINT32_MAX)
        assert_int_equal(id, next++);
    assert_int_equal(next, 100);
}

TEST(a_map_spreads_keys_that_were_made_to_collide)
{
    SCOPED(map_deinit) struct map map = { 0 };
    for (uint64_t key = 0; map.count < 2000; key++)
        if (hash_u64(key) % 4096 == 0)
            map_put(&map, key, &map);
    size_t run = 0;
    for (size_t i = 0; i < map.capacity; i++) {
        run = map.entries[i].value ? run + 1 : 0;
        assert_in_range(run, 0, 500);
    }
    map_for_each (entry, &map)
        assert_ptr_equal(map_get(&map, entry->key), &map);
}

TEST(a_vector_grows_erases_and_searches)
{
    struct item {
        int key;
    };
    SCOPED(vector_guard) VECTOR(struct item) items = { 0 };
    assert_int_equal(vector_count_up_to(&items, key, 5), 0);
    for (int i = 0; i < 100; i++)
        vector_push(&items, (struct item){ 2 * i });
    assert_int_equal(vector_count_up_to(&items, key, 10), 6);
    assert_int_equal(vector_count_up_to(&items, key, 11), 6);
    vector_erase(&items, 1, 98);
    vector_extend_to(&items, 3);
    assert_int_equal(items.count, 3);
    assert_memory_equal(items.items, ((int[]){ 0, 198, 0 }), 3 * sizeof(int));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_under_random_changes),
        cmocka_unit_test(an_index_gives_every_id_of_a_hash),
        cmocka_unit_test(ids_of_one_hash_keep_their_order_at_the_end_of_the_table),
        cmocka_unit_test(a_map_spreads_keys_that_were_made_to_collide),
        cmocka_unit_test(a_vector_grows_erases_and_searches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
