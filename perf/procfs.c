#include "perf/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <libgen.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"

#define CPU_MAX 65535
/** From include/linux/sched.h. */
#define PF_EXITING 4

char *procfs_read(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SCOPED(free_guard) char *path = xvasprintf(format, arguments);
    va_end(arguments);
    return file_read_text(path);
}

long procfs_number(const char *path, long otherwise)
{
    SCOPED(free_guard) char *text = file_read_text(path);
    return text ? strtol(text, NULL, 10) : otherwise;
}

uint64_t procfs_field(const char *status, const char *name, int base, uint64_t otherwise)
{
    SCOPED(free_guard) char *label = xasprintf("\n%s:", name);
    const char *line = status ? strstr(status, label) : NULL;
    return line ? strtoull(line + strlen(label), NULL, base) : otherwise;
}

pid_t procfs_process_of(pid_t tid)
{
    SCOPED(free_guard) char *status = procfs_read("/proc/%d/status", tid);
    return (pid_t)procfs_field(status, "Tgid", 10, 0);
}

/** Appends the entries of a folder whose names are numbers. Returns 0 or an errno. */
static int list_numbers(const char *path, struct u32_vector *numbers)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            vector_push(numbers, (uint32_t)strtoul(entry->d_name, NULL, 10));
    int number = errno;
    closedir(folder);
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

bool procfs_stat(struct thread_id thread, struct thread_stat *ret)
{
    // "TID (NAME) STATE PPID ...", where the name can hold anything. See proc(5).
    enum {
        STATE = 3,
        PPID = 4,
        FLAGS = 9,
        UTIME = 14,
        STIME = 15,
        STARTTIME = 22
    };
    SCOPED(free_guard) char *text = procfs_read("/proc/%d/task/%d/stat", thread.pid, thread.tid);
    const char *name = text ? strchr(text, '(') : NULL;
    char *rest = name ? strrchr(name, ')') : NULL;
    *ret = (struct thread_stat){ 0 };
    if (!rest || !rest[1] || !rest[2])
        return false;
    memcpy(ret->name, name + 1, MIN((size_t)(rest - name - 1), sizeof ret->name - 1));
    ret->state = rest[2];
    rest += strlen(") S");
    uint64_t fields[STARTTIME + 1];
    for (int i = STATE + 1; i <= STARTTIME; i++)
        fields[i] = strtoull(rest, &rest, 10);
    ret->parent_pid = (pid_t)fields[PPID];
    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    ret->rough_cpu_ns = (fields[UTIME] + fields[STIME]) * tick_ns;
    ret->rough_birth = fields[STARTTIME] * tick_ns;
    ret->is_exiting = fields[FLAGS] & PF_EXITING;
    return true;
}

uint64_t procfs_cpu_ns(struct thread_id thread)
{
    SCOPED(free_guard)
    char *text = procfs_read("/proc/%d/task/%d/schedstat", thread.pid, thread.tid);
    uint64_t ns = text ? strtoull(text, NULL, 10) : 0;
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
    return access(path, F_OK) != 0;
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
    char *text = pid ? procfs_read("/proc/%d/timens_offsets", pid)
                     : file_read_text("/proc/self/timens_offsets");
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
    SCOPED(free_guard) char *name = procfs_read("/proc/%d/task/%d/comm", thread.pid, thread.tid);
    if (!name || !*name)
        return;
    name[strlen(name) - 1] = '\0';
    struct event event = procfs_event(EVENT_NAME, thread, time);
    event.name = name;
    handle(&event, context);
}

/** The kernel escapes newlines in these paths, and nothing else. */
static void unescape_newlines(char *path)
{
    static const char escape[] = "\\012";
    for (char *at = path; (at = strstr(at, escape));) {
        const char *rest = at + strlen(escape);
        *at++ = '\n';
        memmove(at, rest, strlen(rest) + 1);
    }
}

/** "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". Returns whether it is of executable memory. */
static bool parse_mapping(char *line, struct mapping_event *mapping)
{
    const char *range = strsep(&line, " ");
    const char *access = strsep(&line, " ");
    const char *offset = strsep(&line, " ");
    strsep(&line, " ");
    if (!line || !strchr(access, 'x'))
        return false;
    char *rest;
    mapping->avmas.start = strtoull(range, &rest, 16);
    mapping->avmas.end = strtoull(rest + 1, NULL, 16);
    mapping->offset = strtoull(offset, NULL, 16);
    mapping->inode = strtoull(line, &rest, 10);
    rest += strspn(rest, " ");
    unescape_newlines(rest);
    mapping->path = *rest && strncmp(rest, "[anon:", strlen("[anon:")) != 0 ? rest : "//anon";
    return true;
}

bool procfs_tell_mappings(struct thread_id thread, uint64_t time, event_handler *handle,
                          void *context)
{
    SCOPED(free_guard) char *maps = procfs_read("/proc/%d/task/%d/maps", thread.pid, thread.tid);
    bool found = false;
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        struct event event = procfs_event(EVENT_MAPPING, thread, time);
        event.mapping = (struct mapping_event){ 0 };
        if (parse_mapping(line, &event.mapping)) {
            handle(&event, context);
            found = true;
        }
    }
    return found;
}

void cpu_list_parse(const char *text, struct u32_vector *cpus)
{
    while (text && isdigit((unsigned char)*text)) {
        char *rest;
        unsigned long first = strtoul(text, &rest, 10);
        unsigned long last = *rest == '-' ? strtoul(rest + 1, &rest, 10) : first;
        for (unsigned long cpu = first; cpu <= MIN(last, CPU_MAX); cpu++)
            vector_push(cpus, (uint32_t)cpu);
        text = *rest == ',' ? rest + 1 : NULL;
    }
}

void cpu_list_online(struct u32_vector *cpus)
{
    SCOPED(free_guard) char *list = file_read_text("/sys/devices/system/cpu/online");
    if (!list) // a chroot may lack /sys
        list = xasprintf("0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    cpu_list_parse(list, cpus);
}

static bool lists_cpu(const char *path, uint32_t wanted)
{
    SCOPED(free_guard) char *list = file_read_text(path);
    SCOPED(vector_guard) struct u32_vector cpus = { 0 };
    cpu_list_parse(list, &cpus);
    vector_for_each (cpu, &cpus)
        if (*cpu == wanted)
            return true;
    return false;
}

uint32_t cpu_pmu_type(uint32_t cpu)
{
    // Only the PMUs of cores have a file of this name.
    SCOPED(globfree) glob_t lists = { 0 };
    glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &lists);
    for (size_t i = 0; lists.gl_pathc > 1 && i < lists.gl_pathc; i++) {
        if (lists_cpu(lists.gl_pathv[i], cpu)) {
            SCOPED(free_guard) char *path = xasprintf("%s/type", dirname(lists.gl_pathv[i]));
            return (uint32_t)procfs_number(path, 0);
        }
    }
    return 0;
}
