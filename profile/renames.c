#include "profile/renames.h"

#include "base/hash.h"
#include "base/map.h"

static uint64_t key_of_thread(const struct profile_thread *thread)
{
    return secret_hash((uint64_t)thread->process << 32 | thread->tid, thread->start);
}

static uint64_t key_of_name(thread_id own_row, string_id name)
{
    return (uint64_t)own_row << 32 | name;
}

static int compare_tenures(const void *a, const void *b)
{
    return COMPARE(((const struct tenure *)a)->until, ((const struct tenure *)b)->until);
}

/** Fills `rows` with the elements of `renames` that are of former names, by key_of_name(). */
static void find_own_rows(struct renames *renames, const struct profile *profile, struct map *rows)
{
    SCOPED(map_deinit) struct map own = { 0 };
    for (thread_id id = 0; id < renames->count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        struct renamed_thread *row = &renames->items[id];
        const struct renamed_thread *found =
            thread->is_former_name ? map_get(&own, key_of_thread(thread)) : NULL;
        row->own_row = found ? found->own_row : id;
        if (found)
            map_put(rows, key_of_name(row->own_row, thread->name), row);
        else
            map_put(&own, key_of_thread(thread), row);
    }
}

void renames_init(struct renames *renames, const struct profile *profile)
{
    *renames = (struct renames){ 0 };
    vector_extend_to(renames, profile->threads.count);
    SCOPED(map_deinit) struct map rows = { 0 };
    find_own_rows(renames, profile, &rows);
    vector_for_each (rename, &profile->renames)
        vector_push(&renames->items[rename->thread].tenures, { rename->time, rename->old_name, 0 });

    for (thread_id id = 0; id < renames->count; id++) {
        struct tenures *tenures = &renames->items[id].tenures;
        string_id last_name = profile->threads.items[id].name;
        vector_sort(tenures, compare_tenures);
        vector_for_each (tenure, tenures) {
            const struct renamed_thread *row = map_get(&rows, key_of_name(id, tenure->name));
            // In a growing profile, the last name is only the last so far.
            if (tenure->name == last_name && profile->facts.finished)
                tenure->row = id;
            else
                tenure->row = row ? (thread_id)(row - renames->items) : NO_THREAD;
        }
        if (renames->items[id].own_row == id)
            vector_push(tenures, { UINT64_MAX, last_name, id });
    }
}

void renames_deinit(struct renames *renames)
{
    vector_for_each (thread, renames)
        vector_deinit(&thread->tenures);
    vector_deinit(renames);
}

struct splitter {
    struct profile *profile;
    struct renames renames;
    /** By key_of_name(): the first tenure that got a new row. */
    struct map added;
};

static thread_id row_of(struct splitter *splitter, thread_id thread, struct tenure *tenure)
{
    struct profile *profile = splitter->profile;
    if (tenure->row == NO_THREAD) {
        const struct tenure *same = map_get(&splitter->added, key_of_name(thread, tenure->name));
        struct profile_thread row = profile->threads.items[thread];
        row.name = tenure->name;
        row.end = 0;
        row.is_former_name = true;
        if (!same && profile->threads.count == PROFILE_MAX_THREADS)
            return thread;
        tenure->row = same ? same->row : profile_add_thread(profile, row);
        map_put(&splitter->added, key_of_name(thread, tenure->name), tenure);
    }
    struct profile_thread *row = &profile->threads.items[tenure->row];
    if (tenure->row != thread)
        row->end = MAX(row->end, tenure->until);
    return tenure->row;
}

/** NULL if a row of `thread` at `time` is where it belongs. */
static struct tenure *find_former(const struct splitter *splitter, thread_id thread, uint64_t time)
{
    const struct tenures *tenures = &splitter->renames.items[thread].tenures;
    bool is_former = tenures->count > 1 && time < tenures->items[tenures->count - 2].until;
    return is_former ? tenure_at(tenures, time) : NULL;
}

/** What is left of an interval after a rename goes to the end of the log, and is met again. */
static void split_samples(struct splitter *splitter)
{
    struct samples *samples = &splitter->profile->samples;
    for (size_t i = 0; i < samples->count; i++) {
        struct profile_sample *sample = &samples->items[i];
        struct tenure *tenure = find_former(splitter, sample->thread, sample->time);
        if (!tenure)
            continue;
        struct profile_sample rest = *sample;
        sample->thread = row_of(splitter, sample->thread, tenure);
        if (sample->state == SAMPLE_TAKEN || sample->weight <= tenure->until - sample->time)
            continue;
        sample->weight = tenure->until - sample->time;
        rest.time = tenure->until;
        rest.weight -= sample->weight;
        vector_push(samples, rest);
    }
}

static thread_id row_at(struct splitter *splitter, thread_id thread, uint64_t time)
{
    struct tenure *tenure = thread == NO_THREAD ? NULL : find_former(splitter, thread, time);
    return tenure ? row_of(splitter, thread, tenure) : thread;
}

/** All rows of a block go where its first does. */
static void split_blocks(struct splitter *splitter)
{
    SCOPED(map_deinit) struct map firsts = { 0 };
    vector_for_each (block, &splitter->profile->blocks) {
        if (splitter->renames.items[block->thread].tenures.count == 1)
            continue;
        const struct profile_block *first = map_get(&firsts, block->number);
        block->thread = first ? first->thread : row_at(splitter, block->thread, block->time);
        if (!first)
            map_put(&firsts, block->number, block);
    }
}

void profile_split_renamed_threads(struct profile *profile)
{
    if (!profile->renames.count)
        return;
    struct splitter splitter = { .profile = profile };
    renames_init(&splitter.renames, profile);
    split_samples(&splitter);
    split_blocks(&splitter);
    vector_for_each (marker, &profile->markers)
        marker->thread = row_at(&splitter, marker->thread, marker->start);
    vector_for_each (wait, &profile->waits) {
        wait->thread = row_at(&splitter, wait->thread, wait->time);
        wait->holder = row_at(&splitter, wait->holder, wait->time);
    }
    for (thread_id id = 0; id < splitter.renames.count && profile_is_trace(profile); id++)
        vector_for_each (tenure, &splitter.renames.items[id].tenures)
            row_of(&splitter, id, tenure);
    map_deinit(&splitter.added);
    renames_deinit(&splitter.renames);
}
