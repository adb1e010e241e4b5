#include "profile/query/tables/activity.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/map.h"

struct thread_function {
    thread_id thread;
    name_id name;
    uint64_t weight;
};

struct thread_functions {
    VECTOR_FIELDS(struct thread_function);
    struct id_index index;
    /** By name: its last pair, plus one. Most names stay with one thread for a while. */
    struct u32_vector last_of_name;
};

struct ranked_actor {
    struct actor actor;
    uint32_t pid;
    /** The row of its process. */
    const struct actor *process;
};

static uint32_t intern_pair(struct thread_functions *pairs, thread_id thread, name_id name)
{
    uint64_t hash = secret_hash(thread, name);
    id_index_for_each_match (id, &pairs->index, hash)
        if (pairs->items[id].thread == thread && pairs->items[id].name == name)
            return id;
    id_index_add(&pairs->index, hash, pairs->count);
    vector_push(pairs, { .thread = thread, .name = name });
    return (uint32_t)pairs->count - 1;
}

static void add_to_pair(struct thread_functions *pairs, thread_id thread, name_id name,
                        uint64_t weight)
{
    while (pairs->last_of_name.count <= name)
        vector_push(&pairs->last_of_name, 0);
    uint32_t *last = &pairs->last_of_name.items[name];
    if (!*last || pairs->items[*last - 1].thread != thread)
        *last = intern_pair(pairs, thread, name) + 1;
    pairs->items[*last - 1].weight += weight;
}

static void count_calls(struct query *query, struct actor *threads)
{
    vector_for_each (sum, query->sums)
        if (query_keeps_calls(query, sum))
            threads[sum->thread].samples += sum->stats.calls;
}

/** By thread id; the caller frees it. With `head_of`, `hottest` is of all that have that head. */
static struct actor *weigh_threads(struct query *query, const thread_id *head_of)
{
    size_t count = query->profile->threads.count;
    struct actor *threads = xcalloc(count, sizeof *threads);
    SCOPED(free_guard) uint64_t *hottest_weights = xcalloc(count, sizeof *hottest_weights);
    SCOPED(vector_guard) struct thread_functions pairs = { 0 };
    const struct samples *samples = query_samples(query);
    vector_for_each (sample, samples) {
        __builtin_prefetch(&query->paths.items[query_path_ahead(query, samples, sample)]);
        struct kept kept = query_keep(query, sample);
        if (!kept.path)
            continue;
        threads[sample->thread].samples += !fills_wall_time(query->profile, sample) && !query->sums;
        threads[sample->thread].weight += kept.weight;
        add_to_pair(&pairs, head_of ? head_of[sample->thread] : sample->thread,
                    query->paths.items[kept.path].name, kept.weight);
    }
    for (thread_id id = 0; id < count && query->measure.weight_per_count; id++)
        threads[id].samples = whole_count(&query->measure, threads[id].weight);
    if (query->sums)
        count_calls(query, threads);
    vector_for_each (pair, &pairs) {
        if (pair->weight > hottest_weights[pair->thread]) {
            hottest_weights[pair->thread] = pair->weight;
            threads[pair->thread].hottest = pair->name;
        }
    }
    id_index_deinit(&pairs.index);
    vector_deinit(&pairs.last_of_name);
    return threads;
}

static int compare_actors(const void *left, const void *right)
{
    const struct ranked_actor *a = left, *b = right;
    if (a->process->weight != b->process->weight)
        return COMPARE(b->process->weight, a->process->weight);
    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (a->actor.weight != b->actor.weight)
        return COMPARE(b->actor.weight, a->actor.weight);
    return COMPARE(a->actor.thread, b->actor.thread);
}

void query_actors(struct query *query, struct actors *ret)
{
    const struct profile *profile = query->profile;
    SCOPED(free_guard) struct actor *threads = weigh_threads(query, NULL);
    SCOPED(free_guard) struct actor *processes = xcalloc(profile->threads.count, sizeof *processes);
    SCOPED(map_deinit) struct map by_key = { 0 };
    SCOPED(vector_guard) VECTOR(struct ranked_actor) ranked = { 0 };
    for (thread_id id = 0; id < profile->threads.count; id++) {
        if (!query->admitted_threads.items[id])
            continue;
        const struct profile_thread *thread = &profile->threads.items[id];
        struct actor *process = map_get(&by_key, thread_process_key(thread));
        if (!process) {
            process = &processes[id];
            *process = (struct actor){ .thread = id, .is_process = true };
            map_put(&by_key, thread_process_key(thread), process);
        }
        if (thread_names_process(thread)) // it goes by the name of its last exec
            process->thread = id;
        process->samples += threads[id].samples;
        process->weight += threads[id].weight;
        threads[id].thread = id;
        vector_push(&ranked, (struct ranked_actor){ threads[id], thread->pid, process });
    }
    vector_sort(&ranked, compare_actors);

    ret->count = 0;
    vector_for_each (row, &ranked) {
        if (by_key.count > 1 && (row == ranked.items || row->process != row[-1].process))
            vector_push(ret, *row->process);
        vector_push(ret, row->actor);
    }
}

/** By thread id: the thread that stands for its group. The caller frees it. */
static thread_id *find_heads(const struct profile *profile, enum grouping grouping)
{
    const struct profile_thread *threads = profile->threads.items;
    thread_id *head_of = xcalloc(profile->threads.count, sizeof *head_of);
    SCOPED(free_guard) uint64_t *keys = xcalloc(profile->threads.count, sizeof *keys);
    SCOPED(map_deinit) struct map heads = { 0 };
    for (thread_id id = 0; id < profile->threads.count; id++) {
        keys[id] = grouping == GROUP_BY_PROCESS ? thread_process_key(&threads[id])
                   : profile_thread_is_idle(profile, &threads[id]) ? UINT64_MAX
                                                                   : threads[id].cgroup;
        if (thread_names_process(&threads[id]) || !map_get(&heads, keys[id]))
            map_put(&heads, keys[id], &head_of[id]);
    }
    for (thread_id id = 0; id < profile->threads.count; id++)
        head_of[id] = (thread_id)((thread_id *)map_get(&heads, keys[id]) - head_of);
    return head_of;
}

static int compare_groups(const void *left, const void *right)
{
    const struct actor *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->thread, b->thread);
}

void query_groups(struct query *query, enum grouping grouping, struct actors *ret)
{
    size_t count = query->profile->threads.count;
    SCOPED(free_guard) thread_id *head_of = find_heads(query->profile, grouping);
    SCOPED(free_guard) struct actor *threads = weigh_threads(query, head_of);
    for (thread_id id = 0; id < count; id++) {
        if (head_of[id] != id) {
            threads[head_of[id]].samples += threads[id].samples;
            threads[head_of[id]].weight += threads[id].weight;
        }
    }
    ret->count = 0;
    for (thread_id id = 0; id < count; id++) {
        threads[id].thread = id;
        threads[id].is_process = grouping == GROUP_BY_PROCESS;
        if (head_of[id] == id && threads[id].weight)
            vector_push(ret, threads[id]);
    }
    vector_sort(ret, compare_groups);
}

const char *group_name(const struct profile *profile, enum grouping grouping,
                       const struct actor *group)
{
    const struct profile_thread *thread = &profile->threads.items[group->thread];
    if (grouping == GROUP_BY_PROCESS || profile_thread_is_idle(profile, thread))
        return thread_name(profile, thread);
    return thread->cgroup ? profile_string(profile, thread->cgroup) : "[unknown]";
}
