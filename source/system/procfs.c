#include "source/system/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "source/system/maps.h"

/** From include/linux/sched.h. */
#define PF_EXITING 4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

char *procfs_path(pid_t id, const char *format, ...)
{
    SCOPED(free_guard) char *rest = FORMAT_ARGUMENTS(format);
    return xasprintf("/proc/%d/%s", id, rest);
}

char *procfs_mapping_path(pid_t id, struct address_range avmas)
{
    return procfs_path(id, "map_files/%" PRIx64 "-%" PRIx64, avmas.start, avmas.end);
}

char *procfs_text(pid_t id, const char *name)
{
    return system_read_text("/proc/%d/%s", id, name);
}

char *procfs_thread_text(struct thread_id thread, const char *name)
{
    return system_read_text("/proc/%d/task/%d/%s", thread.pid, thread.tid, name);
}

int procfs_open_for_polling(struct thread_id thread, const char *name)
{
    SCOPED(free_guard) char *path = procfs_path(thread.pid, "task/%d/%s", thread.tid, name);
    return system_open_for_polling(path);
}

long procfs_number(const char *path, long otherwise)
{
    SCOPED(free_guard) char *text = system_read_text("%s", path);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static const char *find_field(const char *status, const char *name)
{
    SCOPED(free_guard) char *key = xasprintf("\n%s:", name);
    const char *line = status ? strstr(status, key) : NULL;
    return line ? line + strlen(key) : NULL;
}

uint64_t procfs_field(const char *status, const char *name, int base, uint64_t otherwise)
{
    const char *value = find_field(status, name);
    return value ? strtoull(value, NULL, base) : otherwise;
}

uint32_t procfs_innermost_id(const char *status, const char *name, uint32_t otherwise)
{
    const char *values = find_field(status, name);
    const char *last = values ? memrchr(values, '\t', strcspn(values, "\n")) : NULL;
    return last ? (uint32_t)strtoul(last, NULL, 10) : otherwise;
}

char *procfs_root(pid_t tid)
{
    // The same folder in another mount namespace has other things mounted under it.
    static const char *const links[] = { "root", "ns/mnt" };
    for (size_t i = 0; tid && i < ARRAY_SIZE(links); i++) {
        SCOPED(free_guard) char *theirs = procfs_path(tid, "%s", links[i]);
        SCOPED(free_guard) char *ours = xasprintf("/proc/self/%s", links[i]);
        struct stat a;
        struct stat b;
        if (system_stat(theirs, &a) && system_stat(ours, &b) && !is_same_inode(&a, &b))
            return procfs_path(tid, "root");
    }
    return xstrdup("");
}

pid_t procfs_process_of(pid_t tid)
{
    SCOPED(free_guard) char *status = procfs_text(tid, "status");
    return (pid_t)procfs_field(status, "Tgid", 10, 0);
}

/** Appends the entries of a folder whose names are numbers. Returns 0 or an errno. */
static int list_numbers(const char *path, struct u32_vector *numbers)
{
    SCOPED(vector_guard) struct byte_vector names = { 0 };
    int number = system_list_folder(path, &names);
    for_each_name (name, &names)
        if (isdigit((unsigned char)*name))
            vector_push(numbers, (uint32_t)strtoul(name, NULL, 10));
    return number;
}

void procfs_list_processes(struct u32_vector *pids)
{
    list_numbers("/proc", pids);
}

int procfs_list_threads(pid_t pid, struct thread_ids *threads)
{
    SCOPED(free_guard) char *path = xasprintf("/proc/%d/task", pid);
    SCOPED(vector_guard) struct u32_vector tids = { 0 };
    int number = list_numbers(path, &tids);
    vector_for_each (tid, &tids)
        vector_push(threads, (struct thread_id){ pid, (pid_t)*tid });
    return number == ENOENT || number == ESRCH ? 0 : number;
}

static bool parse_stat(const char *text, struct thread_stat *ret)
{
    // "TID (NAME) STATE PPID ...", where the name can hold anything. See proc(5).
    enum {
        STATE = 3,
        PPID = 4,
        PGRP = 5,
        FLAGS = 9,
        MINFLT = 10,
        MAJFLT = 12,
        UTIME = 14,
        STIME = 15,
        CUTIME = 16,
        CSTIME = 17,
        NUM_THREADS = 20,
        STARTTIME = 22,
        RSS = 24,
        STARTCODE = 26,
        ENDCODE = 27,
        STARTSTACK = 28,
        BLOCKED = 32,
        SIGIGNORE = 33,
        SIGCATCH = 34,
        EXIT_SIGNAL = 38,
        PROCESSOR = 39,
        GUEST_TIME = 43
    };
    const char *name = text ? strchr(text, '(') : NULL;
    char *rest = name ? strrchr(name, ')') : NULL;
    *ret = (struct thread_stat){ 0 };
    if (!rest || !rest[1] || !rest[2])
        return false;
    memcpy(ret->name, name + 1, MIN((size_t)(rest - name - 1), sizeof ret->name - 1));
    ret->state = rest[2];
    rest += strlen(") S");
    uint64_t fields[GUEST_TIME + 1];
    for (int i = STATE + 1; i <= GUEST_TIME; i++)
        fields[i] = strtoull(rest, &rest, 10);
    ret->parent_pid = (pid_t)fields[PPID];
    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    ret->rough_cpu_ns = (fields[UTIME] + fields[STIME]) * tick_ns;
    ret->rough_birth = fields[STARTTIME] * tick_ns;
    ret->resident_bytes = fields[RSS] * (uint64_t)getpagesize();
    ret->minor_faults = fields[MINFLT];
    ret->major_faults = fields[MAJFLT];
    ret->is_exiting = fields[FLAGS] & PF_EXITING;
    ret->is_of_kernel = fields[FLAGS] & PF_KTHREAD;
    ret->has_run_exec = !(fields[FLAGS] & PF_FORKNOEXEC);
    ret->rough_kernel_ns = fields[STIME] * tick_ns;
    ret->rough_reaped_ns = (fields[CUTIME] + fields[CSTIME]) * tick_ns;
    ret->has_guest_time = fields[GUEST_TIME];
    ret->process_group = (pid_t)fields[PGRP];
    ret->thread_count = (uint32_t)fields[NUM_THREADS];
    ret->last_cpu = (uint32_t)fields[PROCESSOR];
    ret->exit_signal = (int)fields[EXIT_SIGNAL];
    uint64_t harmless = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
    ret->dropped_signals = ((harmless & ~fields[SIGCATCH]) | fields[SIGIGNORE]) & ~fields[BLOCKED];
    ret->handled_signals = fields[SIGCATCH] & ~fields[BLOCKED];
    ret->image = (struct program_image){ fields[STARTCODE], fields[ENDCODE], fields[STARTSTACK] };
    return true;
}

bool procfs_stat(struct thread_id thread, struct thread_stat *ret)
{
    SCOPED(free_guard) char *text = procfs_thread_text(thread, "stat");
    return parse_stat(text, ret);
}

bool procfs_process_stat(pid_t pid, struct thread_stat *ret)
{
    SCOPED(free_guard) char *text = procfs_text(pid, "stat");
    return parse_stat(text, ret);
}

bool procfs_parse_call(const char *text, struct blocked_call *ret)
{
    // "running", or "NUMBER [SIX ARGUMENTS] SP IP". A thread that has exited has zeros.
    char *rest;
    *ret = (struct blocked_call){ .number = strtol(text, &rest, 10) };
    for (size_t i = 0; ret->number >= 0 && i < ARRAY_SIZE(ret->arguments); i++)
        ret->arguments[i] = strtoull(rest, &rest, 16);
    ret->sp = strtoull(rest, &rest, 16);
    ret->ip = strtoull(rest, NULL, 16);
    return ret->sp;
}

bool procfs_list_children(struct thread_id thread, struct u32_vector *pids)
{
    SCOPED(free_guard)
    char *text = procfs_thread_text(thread, "children");
    char *rest = text;
    for (uint32_t pid; rest && (pid = (uint32_t)strtoul(rest, &rest, 10));)
        vector_push(pids, pid);
    return text;
}

void procfs_command(pid_t pid, size_t limit, struct byte_vector *words)
{
    SCOPED(free_guard) char *path = xasprintf("/proc/%d/cmdline", pid);
    system_read_file(path, limit, words);
    if (words->count && vector_last(words))
        vector_push(words, '\0');
}

struct run_counts procfs_parse_run_counts(char *text)
{
    struct run_counts counts;
    counts.cpu_ns = strtoull(text, &text, 10);
    counts.delay_ns = strtoull(text, &text, 10);
    counts.turns = strtoull(text, NULL, 10);
    return counts;
}

struct run_counts procfs_run_counts(struct thread_id thread)
{
    SCOPED(free_guard)
    char *text = procfs_thread_text(thread, "schedstat");
    return text ? procfs_parse_run_counts(text) : (struct run_counts){ 0 };
}

bool procfs_process_clock(pid_t pid, uint64_t *ret)
{
    clockid_t clock;
    return !clock_getcpuclockid(pid, &clock) && system_read_clock(clock, ret);
}

uint64_t procfs_cpu_ns(struct thread_id thread)
{
    uint64_t ns = procfs_run_counts(thread).cpu_ns;
    struct thread_stat stat;
    // That file needs CONFIG_SCHED_INFO.
    return !ns && procfs_stat(thread, &stat) ? stat.rough_cpu_ns : ns;
}

char procfs_state(struct thread_id thread)
{
    struct thread_stat stat;
    procfs_stat(thread, &stat);
    return stat.state;
}

bool procfs_state_is_alive(char state)
{
    return state && state != 'Z' && state != 'X';
}

bool procfs_is_gone(struct thread_id thread)
{
    SCOPED(free_guard) char *path = xasprintf("/proc/%d/task/%d", thread.pid, thread.tid);
    return !system_has(path);
}

void procfs_list_descriptors_of(pid_t id, struct u32_vector *descriptors)
{
    SCOPED(free_guard) char *path = procfs_path(id, "fd");
    list_numbers(path, descriptors);
}

void procfs_list_descriptors(struct u32_vector *descriptors)
{
    list_numbers("/proc/thread-self/fd", descriptors);
}

size_t procfs_open_descriptors(void)
{
    SCOPED(vector_guard) struct u32_vector descriptors = { 0 };
    procfs_list_descriptors(&descriptors);
    return descriptors.count;
}

int64_t procfs_clock_offset(pid_t pid)
{
    // "monotonic SECONDS NANOSECONDS" comes first.
    SCOPED(free_guard)
    char *text =
        pid ? procfs_text(pid, "timens_offsets") : system_read_text("/proc/self/timens_offsets");
    char *rest = text ? strchr(text, ' ') : NULL;
    if (!rest)
        return 0;
    int64_t seconds = strtoll(rest, &rest, 10);
    return seconds * (int64_t)NS_PER_SECOND + strtoll(rest, NULL, 10);
}

struct event procfs_event(enum event_type type, struct thread_id thread, uint64_t time)
{
    return (struct event){
        .type = type, .pid = (uint32_t)thread.pid, .tid = (uint32_t)thread.tid, .time = time
    };
}

void procfs_tell_name(struct thread_id thread, uint64_t time, event_handler *handle, void *context)
{
    SCOPED(free_guard) char *name = procfs_thread_text(thread, "comm");
    if (!name || !*name)
        return;
    name[strlen(name) - 1] = '\0';
    struct event event = procfs_event(EVENT_NAME, thread, time);
    event.name = name;
    handle(&event, context);
}

bool procfs_tell_maps(struct thread_id thread, char *maps, uint64_t time, event_handler *handle,
                      void *context)
{
    bool found = false;
    struct event event = procfs_event(EVENT_MAPPING, thread, time);
    for (char *rest = maps; maps_next(&rest, true, &event.mapping); found = true)
        handle(&event, context);
    return found;
}

bool procfs_tell_mappings(struct thread_id thread, uint64_t time, event_handler *handle,
                          void *context)
{
    SCOPED(free_guard) char *maps = procfs_thread_text(thread, "maps");
    return procfs_tell_maps(thread, maps, time, handle, context);
}

char *procfs_poll_text(int fd, char *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size - 1, 0);
    buffer[MAX(length, 0)] = '\0';
    return buffer;
}

struct run_counts procfs_poll_run_counts(int schedstat_fd)
{
    char text[80];
    return procfs_parse_run_counts(procfs_poll_text(schedstat_fd, text, sizeof text));
}

bool procfs_poll_stat(int stat_fd, struct thread_stat *ret)
{
    char text[KIB];
    return parse_stat(procfs_poll_text(stat_fd, text, sizeof text), ret);
}

/** Where the value after `key` starts, or NULL. */
static char *find_value(char *text, const char *key)
{
    char *line = text ? strstr(text, key) : NULL;
    char *colon = line ? strchr(line, ':') : NULL;
    return colon ? colon + 1 : NULL;
}

struct sched_times procfs_poll_sched_times(int sched_fd)
{
    // A thread's name comes first, and is too short to imitate these.
    char text[4 * KIB];
    char *rest =
        find_value(procfs_poll_text(sched_fd, text, sizeof text), "--------\nse.exec_start");
    struct sched_times times = { 0 };
    uint64_t ms = rest ? strtoull(rest, &rest, 10) : 0;
    if (rest && *rest == '.')
        times.ran_at = ms * NS_PER_MS + strtoull(rest + 1, NULL, 10);
    if ((rest = find_value(rest, "\nse.avg.last_update_time")))
        times.stirred_at = strtoull(rest, NULL, 10);
    return times;
}
