#include "source/system/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/select.h>

#include "base/alloc.h"
#include "source/machine.h"
#include "source/syscall_names.h"
#include "source/system/futex.h"

#define MOST_POLLS 16

_Static_assert(REGISTER_ARGUMENT < REGISTER_SP && REGISTER_SP < REGISTER_IP,
               "registers are stored in the order of their numbers");

int snapshot_copy_stack(pid_t tid, uint64_t sp, void *buffer, size_t size,
                        struct sample_event *sample)
{
    sample->stack = (struct span){ buffer, system_read_memory(tid, sp, buffer, size) };
    sample->stack_is_cut = sample->stack.size == size;
    return size && !sample->stack.size ? errno : 0;
}

uint8_t snapshot_address_size(struct thread_id thread, const struct blocked_call *call)
{
    if ((call->sp | call->ip) > UINT32_MAX)
        return 8;
    SCOPED(free_guard) char *path = procfs_path(thread.pid, "task/%d/exe", thread.tid);
    SCOPED(vector_guard) struct byte_vector start = { 0 };
    system_read_file(path, EI_NIDENT, &start);
    return start.count > EI_CLASS && start.items[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

static void name_call(struct wait_site *site, long number)
{
    const char *name = syscall_name(site->sample.address_size, (uint64_t)number);
    if (name || number < 0)
        snprintf(site->syscall, sizeof site->syscall, "%s", name ?: "");
    else
        snprintf(site->syscall, sizeof site->syscall, "syscall_%ld", number);
}

struct snapshot_files snapshot_files_open(struct thread_id thread)
{
    return (struct snapshot_files){ thread, procfs_open_for_polling(thread, "schedstat"),
                                    procfs_open_for_polling(thread, "syscall") };
}

void snapshot_files_close(struct snapshot_files *files)
{
    fd_guard(&files->schedstat);
    fd_guard(&files->syscall);
    *files = snapshot_files_of(files->thread);
}

struct proc_line {
    char text[256];
};

/** By `fd`, unless that is -1. An empty line sets errno. */
static struct proc_line read_line(struct thread_id thread, const char *name, int fd)
{
    struct proc_line line = { "" };
    if (fd >= 0) {
        ssize_t length = pread(fd, line.text, sizeof line.text - 1, 0);
        line.text[MAX(length, 0)] = '\0';
        return line;
    }
    SCOPED(free_guard) char *text = procfs_thread_text(thread, name);
    if (text)
        snprintf(line.text, sizeof line.text, "%s", text);
    return line;
}

static struct proc_line read_call(const struct snapshot_files *files)
{
    return read_line(files->thread, "syscall", files->syscall);
}

static uint64_t read_turns(const struct snapshot_files *files)
{
    struct proc_line line = read_line(files->thread, "schedstat", files->schedstat);
    return procfs_parse_run_counts(line.text).turns;
}

/** Turns are the better witness: the same call can be made again, by way of other callers. */
static bool stands_still(const struct snapshot_files *files, uint64_t turns, const char *call)
{
    return turns ? read_turns(files) == turns : !strcmp(read_call(files).text, call);
}

static enum snapshot_result result_of_failure(struct thread_id thread, int number)
{
    bool is_refusal = number != ESRCH && procfs_state_is_alive(procfs_state(thread));
    return is_refusal ? SNAPSHOT_REFUSED : SNAPSHOT_NONE;
}

static void describe_call(struct snapshot *snapshot, struct thread_id thread,
                          const struct blocked_call *call)
{
    uint8_t address_size = snapshot_address_size(thread, call);
    bool has_argument = call->number >= 0 && address_size == 8;
    uint64_t *next = snapshot->registers;
    if (has_argument)
        *next++ = call->arguments[0];
    *next++ = call->sp;
    *next++ = call->ip;
    struct sample_event *sample = &snapshot->site.sample;
    sample->in_kernel = true;
    sample->address_size = address_size;
    sample->register_mask = (has_argument ? REGISTER_BIT(REGISTER_ARGUMENT) : 0) |
                            REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP);
    sample->registers = (struct span){ (const uint8_t *)snapshot->registers,
                                       (size_t)(next - snapshot->registers) * sizeof *next };
    name_call(&snapshot->site, call->number);
    memcpy(snapshot->site.arguments, call->arguments, sizeof call->arguments);
}

/** Each line of the file is like "[<0>] pipe_read+0x2a1/0x460". */
static struct span read_kernel_calls(struct snapshot *snapshot, struct thread_id thread)
{
    SCOPED(free_guard) char *text = procfs_thread_text(thread, "stack");
    snapshot->wants_kernel_calls = text || errno != EACCES;
    char *names = snapshot->kernel_calls;
    size_t size = 0;
    for (const char *at = text; at && (at = strstr(at, ">] "));) {
        at += strlen(">] ");
        size_t length = strcspn(at, "+\n");
        if (size + length >= sizeof snapshot->kernel_calls)
            return (struct span){ 0 };
        memcpy(names + size, at, length);
        size += length;
        names[size++] = '\n';
    }
    return (struct span){ (const uint8_t *)names, size };
}

/** `calls` has a space before and after each. */
static bool is_call_among(const struct wait_site *site, const char *calls)
{
    char word[sizeof site->syscall + 2];
    snprintf(word, sizeof word, " %s ", site->syscall);
    return strstr(calls, word);
}

static int find_polled(const struct wait_site *site, pid_t tid)
{
    struct pollfd polls[MOST_POLLS];
    size_t count = (uint32_t)site->arguments[1], size = count * sizeof *polls;
    if (!count || count > MOST_POLLS ||
        system_read_memory(tid, site->arguments[0], polls, size) != size)
        return -1;
    int found = -1;
    for (size_t i = 0; i < count; i++) {
        if (polls[i].fd >= 0 && found >= 0 && polls[i].fd != found)
            return -1;
        found = MAX(found, polls[i].fd);
    }
    return found;
}

static int find_selected(const struct wait_site *site, pid_t tid)
{
    int found = -1, count = (int)site->arguments[0];
    for (int set = 1; set <= 3 && count > 0 && count <= FD_SETSIZE; set++) {
        uint8_t bits[FD_SETSIZE / CHAR_BIT] = { 0 };
        if (site->arguments[set])
            system_read_memory(tid, site->arguments[set], bits, (size_t)(count - 1) / CHAR_BIT + 1);
        for (int descriptor = 0; descriptor < count; descriptor++) {
            if (!(bits[descriptor / CHAR_BIT] >> descriptor % CHAR_BIT & 1))
                continue;
            if (found >= 0 && descriptor != found)
                return -1;
            found = descriptor;
        }
    }
    return found;
}

/** The one descriptor that the call waits for, or -1. */
static int find_descriptor(const struct wait_site *site, pid_t tid)
{
    static const char on_first_argument[] =
        " read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 recvfrom recvmsg"
        " recvmmsg sendto sendmsg sendmmsg accept accept4 connect fsync fdatasync sync_file_range"
        " fallocate ftruncate getdents64 ioctl flock fcntl fcntl64 ";
    return is_call_among(site, on_first_argument)                ? (int)site->arguments[0]
           : is_call_among(site, " poll ppoll ")                 ? find_polled(site, tid)
           : is_call_among(site, " select _newselect pselect6 ") ? find_selected(site, tid)
                                                                 : -1;
}

/** NULL if it has been closed. The caller frees it. */
static char *link_of(pid_t tid, int descriptor)
{
    SCOPED(free_guard)
    char *path =
        descriptor == AT_FDCWD ? procfs_path(tid, "cwd") : procfs_path(tid, "fd/%d", descriptor);
    return system_read_link(path);
}

/** To open a FIFO is to wait for its other end. NULL for any other call. The caller frees it. */
static char *find_opened_path(const struct wait_site *site, pid_t tid)
{
    bool has_folder = is_call_among(site, " openat openat2 ");
    char name[PATH_MAX] = "";
    if (has_folder || is_call_among(site, " open creat "))
        system_read_memory(tid, site->arguments[has_folder], name, sizeof name - 1);
    if (!*name || *name == '/')
        return *name ? xstrdup(name) : NULL;
    SCOPED(free_guard) char *folder = link_of(tid, has_folder ? (int)site->arguments[0] : AT_FDCWD);
    return folder ? xasprintf("%s/%s", strcmp(folder, "/") ? folder : "", name) : NULL;
}

static struct span read_link(struct snapshot *snapshot, struct thread_id thread)
{
    int descriptor = snapshot->site.descriptor = find_descriptor(&snapshot->site, thread.tid);
    SCOPED(free_guard)
    char *link = descriptor >= 0 ? link_of(thread.tid, descriptor)
                                 : find_opened_path(&snapshot->site, thread.tid);
    snprintf(snapshot->link, sizeof snapshot->link, "%s", link ?: "");
    return (struct span){ (const uint8_t *)snapshot->link, link ? strlen(snapshot->link) + 1 : 0 };
}

/** For a site that has all else. */
static enum snapshot_result copy_still_stack(struct snapshot *snapshot,
                                             const struct snapshot_files *files, const char *call)
{
    struct wait_site *site = &snapshot->site;
    int number =
        snapshot_copy_stack(files->thread.tid, site->stack_avma, snapshot->stack,
                            snapshot->stack_limit ?: sizeof snapshot->stack, &site->sample);
    if (number && number != EFAULT)
        return result_of_failure(files->thread, number);
    return stands_still(files, snapshot->turns, call) ? SNAPSHOT_TAKEN : SNAPSHOT_OVERTAKEN;
}

static enum snapshot_result take_blocked(struct snapshot *snapshot,
                                         const struct snapshot_files *files)
{
    struct wait_site *site = &snapshot->site;
    struct proc_line line = read_call(files);
    struct blocked_call call;
    if (!*line.text)
        return result_of_failure(files->thread, errno);
    if (!procfs_parse_call(line.text, &call))
        return SNAPSHOT_NONE;
    *site = (struct wait_site){ .stack_avma = call.sp, .time = system_now() };
    describe_call(snapshot, files->thread, &call);
    if (!strcmp(site->syscall, "futex") || !strcmp(site->syscall, "futex_time64"))
        site->futex = futex_sight(files->thread.tid, call.arguments, site->sample.address_size);
    enum snapshot_result result = copy_still_stack(snapshot, files, line.text);
    if (result != SNAPSHOT_TAKEN)
        return result;
    if (snapshot->read_more &&
        snapshot->read_more(snapshot->context, files->thread, &snapshot->site.sample) &&
        !stands_still(files, snapshot->turns, line.text))
        return SNAPSHOT_OVERTAKEN;
    // These take longer than all the rest, so a short wait may have to do without them.
    struct span link = read_link(snapshot, files->thread);
    if (link.size && stands_still(files, snapshot->turns, line.text))
        site->link = link;
    if (snapshot->wants_kernel_calls) {
        struct span calls = read_kernel_calls(snapshot, files->thread);
        if (calls.size && stands_still(files, snapshot->turns, line.text))
            site->kernel_calls = calls;
    }
    return SNAPSHOT_TAKEN;
}

enum snapshot_result snapshot_take_next(struct snapshot *snapshot,
                                        const struct snapshot_files *files,
                                        struct snapshot_history *history)
{
    struct wait_site *site = &snapshot->site;
    snapshot->turns = read_turns(files);
    if (snapshot->turns && snapshot->turns == history->turns)
        return SNAPSHOT_NONE;
    enum snapshot_result result = take_blocked(snapshot, files);
    if (result == SNAPSHOT_TAKEN) {
        history->turns = snapshot->turns;
        history->lowest_sp = snapshot_lower_sp(history->lowest_sp, site->stack_avma);
    } else if (result == SNAPSHOT_NONE && snapshot->turns && history->lowest_sp) {
        *site = (struct wait_site){ .stack_avma = history->lowest_sp,
                                    .time = system_now(),
                                    .is_awake = true };
        result = copy_still_stack(snapshot, files, "");
    }
    return result;
}

enum snapshot_result snapshot_take(struct snapshot *snapshot, struct thread_id thread)
{
    struct snapshot_files files = snapshot_files_of(thread);
    return snapshot_take_next(snapshot, &files, &(struct snapshot_history){ 0 });
}

const struct wait_site *snapshot_take_owner(struct snapshot *snapshot,
                                            const struct snapshot_files *files,
                                            const struct futex_sighting *lock, pid_t waiter)
{
    bool is_there =
        snapshot_take_next(snapshot, files, &(struct snapshot_history){ 0 }) == SNAPSHOT_TAKEN &&
        lock_read_owner(waiter, lock->layout, lock->avma) == lock->owner;
    return is_there ? &snapshot->site : NULL;
}
