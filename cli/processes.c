#include "cli/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/units.h"

// Fields of /proc/PID/stat, as proc(5) numbers them.
enum {
    STAT_STATE = 3,
    STAT_UTIME = 14,
    STAT_STIME = 15,
    STAT_START = 22,
    STAT_RSS = 24
};

/** NULL if it has none, as a kernel thread or a zombie. */
static char *read_command(pid_t pid)
{
    SCOPED(free_guard) char *path = xasprintf("/proc/%d/cmdline", pid);
    SCOPED(fd_guard) int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[512];
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text);
    for (ssize_t i = 0; i < size - 1; i++)
        text[i] = (char)(text[i] ? text[i] : ' ');
    return size > 0 ? xstrndup(text, (size_t)size) : NULL;
}

static bool read_stat(pid_t pid, uint64_t fields[STAT_RSS + 1])
{
    SCOPED(free_guard) char *path = xasprintf("/proc/%d/stat", pid);
    SCOPED(free_guard) char *text = file_read_text(path);
    const char *at = text ? strrchr(text, ')') : NULL;
    for (int field = STAT_STATE; at && field <= STAT_RSS; field++)
        if ((at = strchr(at + 1, ' ')))
            fields[field] = strtoull(at, NULL, 10);
    return at;
}

/** `earlier` has the last list's entries by pid, from `elapsed_ns` ago. */
static void add_process(struct process_entries *list, pid_t pid, const struct map *earlier,
                        uint64_t elapsed_ns)
{
    uint64_t fields[STAT_RSS + 1];
    struct process_entry process = { .pid = pid };
    if (!read_stat(pid, fields) || !(process.command = read_command(pid)))
        return;
    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    process.cpu_ticks = fields[STAT_UTIME] + fields[STAT_STIME];
    process.resident_bytes = fields[STAT_RSS] * (uint64_t)sysconf(_SC_PAGESIZE);
    const struct process_entry *before = map_get(earlier, (uint64_t)pid);
    if (before && before->cpu_ticks <= process.cpu_ticks)
        process.cpu_share = share_of((process.cpu_ticks - before->cpu_ticks) * tick_ns, elapsed_ns);
    else
        process.cpu_share = share_of(process.cpu_ticks * tick_ns,
                                     clock_read(CLOCK_BOOTTIME) - fields[STAT_START] * tick_ns);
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

    DIR *folder = opendir("/proc");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t pid;
        struct stat status;
        if (parse_count(entry->d_name, &pid) && (pid_t)pid != getpid() &&
            fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
            (geteuid() == 0 || status.st_uid == geteuid()))
            add_process(processes, (pid_t)pid, &earlier, processes->time - old.time);
    }
    closedir(folder);
    vector_sort(processes, compare_processes);
}
