#include "report/page/locks.h"

#include "profile/query/tables/locks.h"

/** Each text is stored once. */
struct texts {
    struct names all;
    struct numbering numbers;
};

/** Takes over `text`. */
static uint32_t number_text(struct texts *texts, char *text)
{
    SCOPED(free_guard) char *owned = text;
    return number_of(&texts->numbers, names_intern(&texts->all, owned));
}

static void put_wait(yajl_gen json, struct query *query, struct texts *texts,
                     const struct kept_wait *each)
{
    json_integer(json, MAX(each->wait->time, query->time.from));
    json_integer(json, each->weight);
    json_integer(json, !each->wait->is_instant);
    json_integer(json, number_text(texts, describe_waiter(query, &each->waiter)));
    json_integer(json, each->has_holder
                           ? (int64_t)number_text(texts, describe_holder(query, &each->holder))
                           : -1);
}

void put_locks(yajl_gen json, struct query *query, struct numbering *threads,
               struct numbering *paths)
{
    SCOPED(lock_walk_deinit) struct lock_walk walk;
    lock_walk_init(&walk, query);
    struct texts texts = { 0 };
    names_init(&texts.all, query->profile, query->names.style);
    json_put_map(json, "locks");
    json_put_array(json, "waits");
    for (struct kept_wait each; lock_walk_next(&walk, &each);) {
        yajl_gen_array_open(json);
        json_integer(json, each.lock);
        json_integer(json, number_of(threads, each.wait->thread));
        json_integer(json, number_of(paths, each.path));
        put_wait(json, query, &texts, &each);
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
    json_put_each(json, "titles", lock, &walk.locks,
                  json_integer(json, number_text(&texts, describe_lock(lock))));
    json_put_each(json, "texts", id, &texts.numbers.ids,
                  json_name(json, name_text(&texts.all, *id)));
    yajl_gen_map_close(json);
    names_deinit(&texts.all);
    numbering_deinit(&texts.numbers);
}
