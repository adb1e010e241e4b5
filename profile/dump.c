#include "profile/dump.h"

#include "base/alloc.h"

void dump_deinit(struct dump *dump)
{
    profile_destroy(dump->profile);
    vector_deinit(&dump->threads);
    vector_for_each (cycle, &dump->deadlocks)
        vector_deinit(cycle);
    vector_deinit(&dump->deadlocks);
    vector_for_each (problem, &dump->problems)
        error_destroy(*problem);
    vector_deinit(&dump->problems);
}

struct dump_thread *dump_find_thread(const struct dump *dump, uint32_t tid)
{
    size_t count = vector_count_up_to(&dump->threads, tid, tid);
    return count && dump->threads.items[count - 1].tid == tid ? &dump->threads.items[count - 1]
                                                              : NULL;
}

void dump_doubt_holders(struct dump *dump)
{
    vector_for_each (thread, &dump->threads) {
        const struct dump_thread *holder = dump_find_thread(dump, thread->holder);
        if (thread->avma && holder && holder->pid == thread->pid && holder->avma == thread->avma &&
            holder->holder != holder->tid) {
            thread->holder = 0;
            thread->is_stuck_on_holder = false;
        }
    }
}

static const struct dump_thread *blocker_of(const struct dump *dump,
                                            const struct dump_thread *thread)
{
    return thread->is_stuck_on_holder ? dump_find_thread(dump, thread->holder) : NULL;
}

static void add_cycle(struct dump *dump, const struct dump_thread *member)
{
    const struct dump_thread *first = member, *at = member;
    while ((at = blocker_of(dump, at)) != member)
        first = MIN(first, at);
    struct u32_vector cycle = { 0 };
    at = first;
    do
        vector_push(&cycle, (uint32_t)(at - dump->threads.items));
    while ((at = blocker_of(dump, at)) != first);
    vector_push(&dump->deadlocks, cycle);
}

void dump_find_deadlocks(struct dump *dump)
{
    // By thread: the one from which a search first came to it.
    SCOPED(free_guard)
    const struct dump_thread **origins = xcalloc(dump->threads.count, sizeof(void *));
    vector_for_each (origin, &dump->threads) {
        const struct dump_thread *at = origin;
        for (; at && !origins[at - dump->threads.items]; at = blocker_of(dump, at))
            origins[at - dump->threads.items] = origin;
        if (at && origins[at - dump->threads.items] == origin)
            add_cycle(dump, at);
    }
}
