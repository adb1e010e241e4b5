#include "record/threads/arguments.h"

#include "source/system/procfs.h"
#include "source/system/system.h"

#define READS_A_BATCH 16
/** A compiler's source often comes last, after hundreds of options. */
#define MOST_BYTES (32 * KIB)
#define OMISSION "…"
/** We hear of an exec before it has set the arguments. A thread of the kernel never has any. */
#define PATIENCE (200 * NS_PER_MS)

bool arguments_read(struct profile *profile, process_id process)
{
    pid_t pid = (pid_t)profile->processes.items[process].pid;
    SCOPED(vector_guard) struct byte_vector words = { 0 };
    procfs_command(pid, MOST_BYTES, &words);
    if (!words.count)
        return false;
    if (words.count >= MOST_BYTES)
        vector_append(&words, OMISSION, sizeof OMISSION);
    string_id arguments = profile_intern_arguments(profile, (char *)words.items, words.count);

    struct profile_process *row = profile_change_process(profile, process);
    row->arguments = arguments;
    struct thread_stat stat;
    if (!row->parent_pid && procfs_process_stat(pid, &stat))
        row->parent_pid = (uint32_t)stat.parent_pid;
    return true;
}

void arguments_read_some(struct argument_requests *requests, struct process_table *processes,
                         uint64_t time)
{
    struct profile *profile = processes->profile;
    size_t kept = 0, reads = 0;
    vector_for_each (request, requests) {
        struct process *process = map_get(&processes->by_pid, request->pid);
        if (!process || !process->running_threads ||
            profile->processes.items[process->row].arguments)
            continue;
        bool is_its_turn = reads++ < READS_A_BATCH;
        if (is_its_turn && arguments_read(profile, process->row))
            process->arguments_read_at = system_now();
        else if (!is_its_turn || time < request->time + PATIENCE)
            requests->items[kept++] = *request;
    }
    requests->count = kept;
}
