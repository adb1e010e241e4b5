#include "source/ptrace/births.h"

#include "base/clock.h"

/** An id is taken a moment before its thread shows in /proc. */
#define LOOKS_FOR_ABSENTEE 8
/** Beyond this, listing /proc is quicker than trying each id. */
#define MAX_TRIED_IDS 1024
/** A thread waits while these are tried. */
#define MAX_IDS_IN_A_HURRY 16
/** For the steps of `rough_birth`, and for a fork that takes long. */
#define BIRTH_DOUBT_NS (100 * NS_PER_MS)

static pid_t read_newest(int fd)
{
    char text[16] = "";
    return pread(fd, text, sizeof text - 1, 0) > 0 ? (pid_t)strtol(text, NULL, 10) : 0;
}

void births_init(struct births *births)
{
    int fd = system_open_for_polling("/proc/sys/kernel/ns_last_pid");
    *births = (struct births){ .newest = { fd, read_newest(fd) },
                               .looked_at_boottime = clock_read(CLOCK_BOOTTIME) };
    procfs_list_processes(&births->listed);
}

void births_deinit(struct births *births)
{
    if (births->looked_at_boottime)
        fd_guard(&births->newest.fd);
    vector_deinit(&births->found);
    vector_deinit(&births->absentees);
    vector_deinit(&births->listed);
}

/** Returns whether the id is in use. Once ids have wrapped around, old ones lie among the new. */
static bool try_id(struct births *births, pid_t id, uint64_t born_after)
{
    struct birth birth = { .id = { id, id } };
    if (!procfs_stat(birth.id, &birth.stat))
        return false;
    if (birth.stat.rough_birth + BIRTH_DOUBT_NS < born_after || id == getpid())
        return true;
    if (birth.stat.exit_signal < 0)
        birth.id.pid = procfs_process_of(id);
    vector_push(&births->found, birth);
    return true;
}

static void try_absentees(struct births *births)
{
    size_t kept = 0;
    vector_for_each (absentee, &births->absentees) {
        if (try_id(births, absentee->id, absentee->born_after))
            continue;
        births->missed += !absentee->looks;
        if (++absentee->looks < LOOKS_FOR_ABSENTEE)
            births->absentees.items[kept++] = *absentee;
    }
    births->absentees.count = kept;
}

static int compare_ages(const void *left, const void *right)
{
    const struct birth *a = left, *b = right;
    return COMPARE(a->stat.rough_birth, b->stat.rough_birth) ?: COMPARE(a->id.tid, b->id.tid);
}

/** Both listings are in rising order. */
static void try_unlisted(struct births *births)
{
    SCOPED(vector_guard) struct u32_vector old = births->listed;
    births->listed = (struct u32_vector){ 0 };
    procfs_list_processes(&births->listed);
    size_t next = 0;
    vector_for_each (pid, &births->listed) {
        while (next < old.count && old.items[next] < *pid)
            next++;
        // While there is a newest id, listings are rare, and an id may have been used again.
        bool is_known = !births->newest.id && next < old.count && old.items[next] == *pid;
        if (!is_known)
            try_id(births, (pid_t)*pid, births->looked_at_boottime);
    }
    vector_sort(&births->found, compare_ages);
}

void births_look(struct births *births)
{
    uint64_t now = clock_read(CLOCK_BOOTTIME);
    pid_t last_pid = read_newest(births->newest.fd);
    births->found.count = births->missed = 0;
    births->lacks_threads =
        !last_pid || last_pid < births->newest.id || last_pid - births->newest.id > MAX_TRIED_IDS;
    for (pid_t id = births->newest.id + 1; !births->lacks_threads && id <= last_pid; id++)
        vector_push(&births->absentees, { .id = id, .born_after = births->looked_at_boottime });
    try_absentees(births);
    if (births->lacks_threads)
        try_unlisted(births);
    births->newest.id = last_pid;
    births->looked_at_boottime = now;
}

bool births_may_hold_inspector(struct newest_id then, pid_t parent)
{
    pid_t newest = read_newest(then.fd);
    if (newest < then.id || newest - then.id > MAX_IDS_IN_A_HURRY)
        return true;
    for (pid_t id = then.id + 1; id <= newest; id++) {
        struct thread_stat stat;
        if (procfs_stat((struct thread_id){ id, id }, &stat) && stat.parent_pid == parent &&
            is_inspector(&stat))
            return true;
    }
    return false;
}
