// A process's mappings of code, against a model that has a cell for each page.
#include "base/hash.h"
#include "record/mappings/mapping_list.h"
#include "tests/test.h"

#define PAGE UINT64_C(4096)

struct scene {
    struct module_table modules;
    struct mapping_list list;
};

static void scene_init(struct scene *scene)
{
    *scene = (struct scene){ .modules.profile = profile_create(), .list.modules = &scene->modules };
}

static void scene_deinit(struct scene *scene)
{
    mapping_list_deinit(&scene->list);
    assert_int_equal(scene->modules.mapping_count, 0);
    profile_destroy(scene->modules.profile);
}

static void map_pages(struct scene *scene, uint64_t first, uint64_t count)
{
    struct mapping_event mapping = { { first * PAGE, (first + count) * PAGE }, .path = "//anon" };
    mapping_list_add(&scene->list, &(struct event){ EVENT_MAPPING, .mapping = mapping });
}

/** 0 where nothing is mapped. */
static uint64_t ordinal_at(const struct mapping_list *list, uint64_t avma)
{
    const struct mapping *mapping = mapping_list_find(list, avma);
    return mapping ? mapping->number + 1 : 0;
}

TEST(each_address_has_the_last_mapping_that_covered_it)
{
    enum {
        PAGES = 8000,
        LONGEST = 600
    };
    static uint64_t model[PAGES + LONGEST];
    SCOPED(scene_deinit) struct scene scene;
    scene_init(&scene);
    for (uint64_t ordinal = 1; ordinal <= 20000; ordinal++) {
        uint64_t first = hash_combine(1, ordinal) % PAGES;
        uint64_t count = 1 + hash_combine(2, ordinal) % (ordinal % 500 ? 4 : LONGEST);
        map_pages(&scene, first, count);
        for (uint64_t page = first; page < first + count; page++)
            model[page] = ordinal;
    }
    SCOPED(mapping_list_deinit) struct mapping_list child = { .modules = &scene.modules };
    mapping_list_inherit(&child, &scene.list);
    size_t pieces = 0;
    for (uint64_t page = 0; page < ARRAY_SIZE(model); page++) {
        assert_int_equal(ordinal_at(&scene.list, page * PAGE), model[page]);
        assert_int_equal(ordinal_at(&child, page * PAGE + PAGE - 1), model[page]);
        pieces += model[page] && (!page || model[page] != model[page - 1]);
    }
    assert_int_equal(scene.list.all.count, pieces);
    assert_int_equal(child.generated, pieces);
}

TEST(a_new_mapping_has_few_neighbours_to_move)
{
    const uint64_t count = 60000;
    for (int is_downwards = 0; is_downwards <= 1; is_downwards++) {
        SCOPED(scene_deinit) struct scene scene;
        scene_init(&scene);
        for (uint64_t i = 0; i < count; i++)
            map_pages(&scene, 2 * (is_downwards ? count - i : i), 1);
        assert_int_equal(scene.list.all.count, count);
        vector_for_each (run, &scene.list.all.runs)
            assert_in_range(run->count, LONGEST_MAPPING_RUN / 2, LONGEST_MAPPING_RUN);
    }
}

TEST(past_the_limit_the_oldest_and_the_newest_quarter_stay)
{
    const uint64_t quarter = 16384, count = 4 * quarter + 1;
    SCOPED(scene_deinit) struct scene scene;
    scene_init(&scene);
    for (uint64_t i = 0; i < count; i++)
        map_pages(&scene, count - i, 1);
    for (uint64_t i = 0; i < count; i++)
        assert_int_equal(ordinal_at(&scene.list, (count - i) * PAGE),
                         i < quarter || i >= count - quarter ? i + 1 : 0);
    assert_int_equal(scene.modules.profile->notes.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_address_has_the_last_mapping_that_covered_it),
        cmocka_unit_test(a_new_mapping_has_few_neighbours_to_move),
        cmocka_unit_test(past_the_limit_the_oldest_and_the_newest_quarter_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
