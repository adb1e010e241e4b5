#include "record/threads/arguments.h"

#include "source/system/procfs.h"
#include "source/system/system.h"

#define READS_A_BATCH 16
/** A compiler's source often comes last, after hundreds of options. */
#define MOST_BYTES (32 * KIB)
#define OMISSION "…"
/** We hear of an exec before it has set the arguments. A thread of the kernel never has any. */
#define PATIENCE (200 * NS_PER_MS)
/** A server's worker sets its title soon after its fork, and again for each piece of work. */
#define FIRST_TITLE_LOOK (100 * NS_PER_MS)
#define SETTLED_AGE NS_PER_SECOND
#define LONGEST_TITLE_INTERVAL (5 * NS_PER_SECOND)

/** A title takes the room of the arguments, and the rest is filled with NULs or blanks. */
static void trim_title(struct byte_vector *words)
{
    size_t length = strlen((char *)words->items);
    for (size_t i = length; i < words->count; i++)
        if (words->items[i])
            return;
    if (!memchr(words->items, ' ', length))
        return;
    while (length > 1 && words->items[length - 1] == ' ')
        length--;
    words->items[length] = '\0';
    words->count = length + 1;
}

bool arguments_read(struct profile *profile, process_id process)
{
    pid_t pid = (pid_t)profile->processes.items[process].pid;
    SCOPED(vector_guard) struct byte_vector words = { 0 };
    procfs_command(pid, MOST_BYTES, &words);
    if (!words.count)
        return false;
    trim_title(&words);
    if (words.count >= MOST_BYTES)
        vector_append(&words, OMISSION, sizeof OMISSION);
    string_id arguments = profile_intern_arguments(profile, (char *)words.items, words.count);

    if (arguments == profile->processes.items[process].arguments)
        return true;
    struct profile_process *row = profile_change_process(profile, process);
    row->arguments = arguments;
    struct thread_stat stat;
    if (!row->parent_pid && procfs_process_stat(pid, &stat))
        row->parent_pid = (uint32_t)stat.parent_pid;
    return true;
}

/** Returns whether it is time to read them again. An older process must have run meanwhile. */
static bool title_is_due(struct process *process, uint64_t time)
{
    uint64_t age = time - MIN(time, process->title.since);
    if (age < FIRST_TITLE_LOOK || time < process->title.due ||
        (process->title.due > process->title.since + SETTLED_AGE &&
         process->batch == process->title.batch))
        return false;
    process->title.due = time + MIN(age, LONGEST_TITLE_INTERVAL);
    process->title.batch = process->batch;
    return true;
}

void arguments_read_some(struct argument_requests *requests, struct process_table *processes,
                         uint64_t time)
{
    struct profile *profile = processes->profile;
    size_t kept = 0, reads = 0, rereads = 0;
    vector_for_each (request, requests) {
        struct process *process = map_get(&processes->by_pid, request->pid);
        if (process)
            process->title.since = request->time;
    }
    vector_for_each (request, requests) {
        struct process *process = map_get(&processes->by_pid, request->pid);
        // Each exec adds a request, and only the last counts.
        if (!process || !process->running_threads || process->title.since != request->time)
            continue;
        if (profile->processes.items[process->row].arguments) {
            if (rereads < READS_A_BATCH && title_is_due(process, time)) {
                rereads++;
                arguments_read(profile, process->row);
            }
        } else if (reads++ < READS_A_BATCH) {
            if (arguments_read(profile, process->row))
                process->arguments_read_at = system_now();
            else if (time >= request->time + PATIENCE)
                continue;
        }
        requests->items[kept++] = *request;
    }
    requests->count = kept;
}
