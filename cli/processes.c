#include "cli/processes.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/units.h"
#include "source/system/procfs.h"

#define LONGEST_COMMAND 512

/** NULL if it has none, as a kernel thread or a zombie. */
static char *read_command(pid_t pid)
{
    SCOPED(vector_guard) struct byte_vector words = { 0 };
    procfs_command(pid, LONGEST_COMMAND, &words);
    for (size_t i = 0; i + 1 < words.count; i++)
        words.items[i] = words.items[i] ?: ' ';
    return words.count ? xstrdup((char *)words.items) : NULL;
}

static bool is_ours(pid_t pid)
{
    SCOPED(free_guard) char *path = procfs_path(pid, ".");
    struct stat status;
    return geteuid() == 0 || (system_stat(path, &status) && status.st_uid == geteuid());
}

/** `earlier` has the last list's entries by pid, from `elapsed_ns` ago. */
static void add_process(struct process_entries *list, pid_t pid, const struct map *earlier,
                        uint64_t elapsed_ns)
{
    struct thread_stat stat;
    struct process_entry process = { .pid = pid };
    if (!procfs_process_stat(pid, &stat) || !(process.command = read_command(pid)))
        return;
    process.cpu_ns = stat.rough_cpu_ns;
    process.resident_bytes = stat.resident_bytes;
    const struct process_entry *before = map_get(earlier, (uint64_t)pid);
    if (before && before->cpu_ns <= process.cpu_ns)
        process.cpu_share = share_of(process.cpu_ns - before->cpu_ns, elapsed_ns);
    else
        process.cpu_share = share_of(process.cpu_ns, clock_read(CLOCK_BOOTTIME) - stat.rough_birth);
    vector_push(list, process);
}

static int compare_processes(const void *left, const void *right)
{
    const struct process_entry *a = left, *b = right;
    return a->cpu_share != b->cpu_share ? COMPARE(b->cpu_share, a->cpu_share)
                                        : COMPARE(b->pid, a->pid);
}

void list_processes(struct process_entries *processes)
{
    SCOPED(process_entries_deinit) struct process_entries old = *processes;
    SCOPED(map_deinit) struct map earlier = { 0 };
    vector_for_each (process, &old)
        map_put(&earlier, (uint64_t)process->pid, process);
    *processes = (struct process_entries){ .time = clock_now() };

    SCOPED(vector_guard) struct u32_vector pids = { 0 };
    procfs_list_processes(&pids);
    vector_for_each (pid, &pids)
        if ((pid_t)*pid != getpid() && is_ours((pid_t)*pid))
            add_process(processes, (pid_t)*pid, &earlier, processes->time - old.time);
    vector_sort(processes, compare_processes);
}
