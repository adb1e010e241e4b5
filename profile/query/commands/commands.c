#include "profile/query/commands/commands.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "profile/runs.h"

/** A program that execs another sooner has only set that one up, as env does. */
#define BRIEFEST_PROGRAM (10 * NS_PER_MS)

void words_init(struct words *words, const struct profile *profile,
                const struct invocation *invocation)
{
    *words = (struct words){ 0 };
    string_id packed = arguments_of_invocation(profile, invocation);
    if (!packed) {
        vector_push(words,
                    xstrdup(thread_name(profile, &profile->threads.items[invocation->thread])));
        return;
    }
    const char *from = profile_string(profile, packed);
    char *to = xcalloc(strlen(from) + 1, 1);
    vector_push(words, to);
    for (; *from; from++, to++) {
        if (*from == '\\' && from[1])
            *to = (char)(*++from == 'n' ? '\n' : *from);
        else if (*from != '\n')
            *to = *from;
        else if (from[1])
            vector_push(words, to + 1);
    }
}

void words_deinit(struct words *words)
{
    free(*words->items);
    vector_deinit(words);
}

/**
 * The kernel names a thread after the file that it runs, a script too, but keeps only 15 bytes. And
 * a program may rename it.
 */
static name_id name_program(struct query *query, const struct invocation *invocation)
{
    const char *name =
        thread_name(query->profile, &query->profile->threads.items[invocation->thread]);
    if (!arguments_of_invocation(query->profile, invocation))
        return names_intern(&query->names, name);
    SCOPED(words_deinit) struct words words;
    words_init(&words, query->profile, invocation);
    vector_for_each (word, &words) {
        const char *file = basename(*word);
        if (strlen(name) == THREAD_NAME_LENGTH ? starts_with(file, name) : !strcmp(file, name))
            return names_intern(&query->names, file);
    }
    // A process that sets its title has all of it in its first word.
    char *first = *words.items;
    if (words.count == 1)
        first[strcspn(first, " :")] = '\0';
    return names_intern(&query->names, *basename(first) ? basename(first) : name);
}

static uint64_t end_of_thread(const struct profile *profile, thread_id id, uint64_t end_of_all)
{
    const struct profile_thread *thread = &profile->threads.items[id];
    struct profile_run run = profile_run(profile, run_of_thread(profile, id));
    uint64_t end = thread->end ?: profile->runs.count ? run.start + run.wall_ns : end_of_all;
    return MAX(end, thread->start + 1);
}

/** Threads come in the order of their birth, so a parent is the last process so far with its pid.
 */
struct known_processes {
    struct map by_key;
    struct map by_pid;
};

static uint32_t find_process(struct commands *commands, struct known_processes *known,
                             const struct profile *profile, const struct profile_thread *thread)
{
    uintptr_t found = (uintptr_t)map_get(&known->by_key, thread_process_key(thread));
    if (found)
        return (uint32_t)found - 1;
    uint32_t parent_pid = profile->processes.items[thread->process].parent_pid;
    uintptr_t parent = parent_pid ? (uintptr_t)map_get(&known->by_pid, parent_pid) : 0;
    vector_push(&commands->processes,
                { NO_ROW, NO_ROW, (uint32_t)parent, { thread->start, thread->start } });
    map_put(&known->by_key, thread_process_key(thread), (void *)commands->processes.count);
    map_put(&known->by_pid, thread->pid, (void *)commands->processes.count);
    return (uint32_t)commands->processes.count - 1;
}

/** Between a fork and its exec, a process is a copy of its parent in name only. */
static bool is_prelude(const struct invocation *last, const struct lifetime *process,
                       const struct profile *profile, uint64_t next_start)
{
    uint64_t start = profile->threads.items[last->thread].start;
    return next_start < start + BRIEFEST_PROGRAM ||
           (process->parent && !last->weight && start == process->time.from);
}

static void begin_invocation(struct commands *commands, const struct profile *profile,
                             struct lifetime *process, thread_id id)
{
    uint64_t start = profile->threads.items[id].start;
    uint32_t added = (uint32_t)commands->invocations.count;
    if (process->last == NO_ROW) {
        process->first = added;
    } else if (is_prelude(&commands->invocations.items[process->last], process, profile, start)) {
        commands->invocations.items[process->last].thread = id;
        return;
    } else {
        commands->invocations.items[process->last].next = added;
    }
    vector_push(&commands->invocations, { id, .time = { start, start } });
    process->last = added;
}

/** By thread id. The caller frees it. */
static uint64_t *weigh_threads(struct query *query, struct time_range time)
{
    uint64_t *weights = xcalloc(query->profile->threads.count + 1, sizeof *weights);
    vector_for_each (sample, query_samples(query)) {
        struct kept kept = query_keep_in(query, sample, time);
        weights[sample->thread] += kept.path ? kept.weight : 0;
    }
    return weights;
}

static void add_threads(struct commands *commands, struct query *query)
{
    const struct profile *profile = query->profile;
    SCOPED(free_guard) uint64_t *weights = weigh_threads(query, commands->time);
    bool keeps_idle = !filter_picks_stacks(query->filter) && !filter_has_spans(query->filter);
    uint64_t end_of_all = recording_end(profile);
    struct known_processes known = { 0 };
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        vector_push(&commands->process_of_thread, find_process(commands, &known, profile, thread));
        struct lifetime *process =
            &commands->processes.items[commands->process_of_thread.items[id]];
        if (process->last == NO_ROW || thread_names_process(thread))
            begin_invocation(commands, profile, process, id);

        struct invocation *all = commands->invocations.items;
        struct invocation *own = &all[thread->is_former_name ? process->first : process->last];
        while (own->next && all[own->next].time.from <= thread->start)
            own = &all[own->next];
        uint64_t end = end_of_thread(profile, id, end_of_all);
        own->time.to = MAX(own->time.to, end);
        own->weight += weights[id];
        own->is_kept |=
            weights[id] || (keeps_idle && query->admitted_threads.items[id] &&
                            end > commands->time.from && thread->start < commands->time.to);
        process->time = (struct time_range){ MIN(process->time.from, thread->start),
                                             MAX(process->time.to, end) };
    }
    map_deinit(&known.by_key);
    map_deinit(&known.by_pid);
}

static int compare_programs(const void *left, const void *right)
{
    const struct program *a = left, *b = right;
    return COMPARE(b->weight, a->weight) ?: COMPARE(b->longest_ns, a->longest_ns) ?: COMPARE(a->name, b->name);
}

static void sum_programs(struct commands *commands, struct query *query)
{
    SCOPED(vector_guard) struct u32_vector row_of_name = { 0 }; // plus 1
    vector_for_each (invocation, &commands->invocations) {
        invocation->program = name_program(query, invocation);
        if (!invocation->is_kept)
            continue;
        vector_extend_to(&row_of_name, (size_t)invocation->program + 1);
        uint32_t *row = &row_of_name.items[invocation->program];
        if (!*row) {
            vector_push(&commands->programs, { .name = invocation->program });
            *row = (uint32_t)commands->programs.count;
        }
        struct program *program = &commands->programs.items[*row - 1];
        program->count++;
        program->weight += invocation->weight;
        program->longest_ns = MAX(program->longest_ns, invocation->time.to - invocation->time.from);
    }
    vector_sort(&commands->programs, compare_programs);
}

void commands_init(struct commands *commands, struct query *query, struct time_range time)
{
    *commands = (struct commands){ .time = { time.from, time.to ?: UINT64_MAX } };
    add_threads(commands, query);
    sum_programs(commands, query);
}

void commands_deinit(struct commands *commands)
{
    vector_deinit(&commands->invocations);
    vector_deinit(&commands->processes);
    vector_deinit(&commands->programs);
    vector_deinit(&commands->process_of_thread);
}
