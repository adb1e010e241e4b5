#include "session/finder.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/linux_abi.h"
#include "base/map.h"
#include "source/live/refusal.h"
#include "source/system/procfs.h"

/** Between two rounds, for a while after a start or an end. */
#define ALERT_REST_NS (10 * NS_PER_MS)
#define ALERT_FOR_NS (3 * NS_PER_SECOND)
/** Where other programs fork much, rounds take long, and rests up to this many times as long. */
#define MOST_RESTS 4
#define LONGEST_NEGLECT_NS (60 * NS_PER_SECOND)
/** Only a new thread of the kernel may yet become a program. */
#define KERNEL_NEGLECT_NS (3600 * NS_PER_SECOND)
#define MEMBERS_INTERVAL_NS NS_PER_SECOND
#define LISTING_INTERVAL_NS (30 * NS_PER_SECOND)
/** With more new pids than this, it is cheaper to list /proc. */
#define MOST_PROBES 8
/** A pid shows in /proc only at the end of its fork. */
#define FORK_NS (100 * NS_PER_MS)
/** An orphan that lasts this long is a daemon, and no worker that is about to follow its parent. */
#define ORPHAN_NS (200 * NS_PER_MS)
#define MOST_PIDFDS 32

/** How closely it watches. */
struct pace {
    uint64_t rest_ns;
    /** A round that takes longer lengthens the rest after it. */
    uint64_t cheap_round_ns;
    /** A process that does not match may yet exec or move. It waits this part of its age. */
    double neglect;
    /** But no longer than this for each process of the machine. */
    uint64_t longest_neglect_ns;
};

static const struct pace close_pace = { 25 * NS_PER_MS, 250 * NS_PER_US, 0.125, 5 * NS_PER_MS };
/** For an agent: while the service is down, and while it runs. */
static const struct pace waiting_pace = { 100 * NS_PER_MS, 150 * NS_PER_US, 0.125, 50 * NS_PER_MS };
static const struct pace thrifty_pace = { NS_PER_SECOND, 150 * NS_PER_US, 4, 500 * NS_PER_MS };

struct sighting {
    /** As in struct thread_stat; 0 until it has been seen. */
    uint64_t birth;
    uint64_t named_at;
    uint64_t orphaned_at;
    /** 0 asks for a look in the next round. */
    uint64_t looked_at;
    /** At that look. */
    uint64_t age;
    bool is_of_kernel;
    bool is_taken;
    bool is_life;
    /** It matches, but this user may not follow it yet: it may still be changing its user. */
    bool is_refused;
    /** That has been told. */
    bool is_left_out;
};

/** A process that was taken, and whose parent was not. */
struct life {
    uint32_t pid;
    uint64_t birth;
    /** Readable once it has ended; or -1. */
    int pidfd;
    char *detail;
};

struct finder {
    struct finder_options options;
    /** struct sighting by pid. */
    struct map sightings;
    VECTOR(struct life) lives;
    /** On CLOCK_BOOTTIME; 0 during the first round. */
    uint64_t began;
    uint32_t last_pid;
    uint64_t last_round;
    uint64_t round_cpu_ns;
    uint64_t last_change;
    uint64_t next_members;
    uint64_t next_listing;
    /** The last process that could not be followed, and the errno. */
    pid_t refused_pid;
    int refusal;
};

static void mark(const struct finder *finder, const char *name, const char *detail)
{
    uint64_t time = system_now() - finder->options.epoch;
    profile_mark(finder->options.profile, name, detail, time, time);
}

static void mark_change(struct finder *finder, const char *name, const struct life *life)
{
    finder->last_change = system_now();
    mark(finder, name, life->detail);
}

static char *describe(pid_t pid, const struct thread_stat *stat)
{
    return xasprintf("%s (pid %d)", stat->name, pid);
}

static bool is_alert(const struct finder *finder)
{
    return finder->last_round < finder->last_change + ALERT_FOR_NS;
}

static const struct pace *pace_of(const struct finder *finder)
{
    if (!finder->options.is_thrifty)
        return &close_pace;
    return finder->lives.count && !is_alert(finder) ? &thrifty_pace : &waiting_pace;
}

static void begin_life(struct finder *finder, pid_t pid, const struct thread_stat *stat)
{
    int pidfd = finder->lives.count < MOST_PIDFDS ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    vector_push(&finder->lives, { (uint32_t)pid, stat->rough_birth, pidfd, describe(pid, stat) });
    mark_change(finder, MARK_FOUND, &vector_last(&finder->lives));
}

static void life_deinit(struct life *life)
{
    fd_guard(&life->pidfd);
    free(life->detail);
}

static bool read_living(pid_t pid, struct thread_stat *ret)
{
    return procfs_stat((struct thread_id){ pid, pid }, ret) && ret->exit_signal >= 0 &&
           (procfs_state_is_alive(ret->state) || ret->thread_count > 1);
}

/** Without `is_round`, only those that tell of their end. */
static void end_lives(struct finder *finder, const struct wakeups *wakeups, bool is_round)
{
    size_t kept = 0;
    vector_for_each (life, &finder->lives) {
        struct thread_stat stat;
        if (life->pidfd >= 0 ? wakeups_has(wakeups, life->pidfd)
                             : is_round && (!read_living((pid_t)life->pid, &stat) ||
                                            stat.rough_birth != life->birth)) {
            mark_change(finder, MARK_ENDED, life);
            life_deinit(life);
        } else {
            finder->lives.items[kept++] = *life;
        }
    }
    // Its successor may be there already: a child, or one that is about to exec.
    if (finder->lives.count && !kept)
        map_for_each (entry, &finder->sightings)
            ((struct sighting *)entry->value)->looked_at = 0;
    finder->lives.count = kept;
}

static void note_refusal(struct finder *finder, pid_t pid, const struct thread_stat *stat,
                         int number)
{
    SCOPED(free_guard) char *detail = describe(pid, stat);
    mark(finder, MARK_LEFT_OUT, detail);
    finder->refused_pid = pid;
    finder->refusal = number;
    bool is_denied = number == EACCES || number == EPERM;
    profile_note(finder->options.profile, NOTE_RECORDING, 0,
                 is_denied
                     ? "a process that matches is another user's or is protected, and was left out"
                     : "a process that matches was left out, for lack of descriptors or memory",
                 is_denied ? "Run sps as root." : "Raise the limit on open files (ulimit -n).");
}

static bool has_taken_parent(const struct finder *finder, const struct thread_stat *stat)
{
    const struct sighting *parent = map_get(&finder->sightings, (uint64_t)stat->parent_pid);
    return parent && parent->is_taken;
}

static void take_if_wanted(struct finder *finder, pid_t pid, const struct thread_stat *stat,
                           struct sighting *sighting)
{
    const struct finder_options *options = &finder->options;
    bool is_child = has_taken_parent(finder, stat);
    if (!(is_child && options->with_descendants) &&
        !selector_matches(options->selector, pid, stat->name))
        return;
    bool is_newborn = finder->began && stat->rough_birth >= finder->began;
    int number = options->source->ops->adopt(options->source, (uint32_t)pid, is_newborn);
    sighting->is_life = !number && !is_child;
    if (sighting->is_life)
        begin_life(finder, pid, stat);
    number = number == EEXIST ? 0 : number;
    sighting->is_taken = !number;
    if (number && number != ESRCH && !sighting->is_left_out &&
        (sighting->is_refused || !finder->began)) {
        sighting->is_left_out = true;
        note_refusal(finder, pid, stat, number);
    }
    sighting->is_refused = number;
}

static uint64_t neglect_ns(const struct finder *finder, const struct sighting *sighting)
{
    if (sighting->is_of_kernel && sighting->age > NS_PER_SECOND)
        return KERNEL_NEGLECT_NS;
    if (sighting->orphaned_at && !sighting->is_life)
        return ORPHAN_NS;
    const struct pace *pace = sighting->is_taken     ? &thrifty_pace
                              : sighting->is_refused ? &waiting_pace
                                                     : pace_of(finder);
    uint64_t longest_ns =
        MIN(pace->longest_neglect_ns * finder->sightings.count, LONGEST_NEGLECT_NS);
    return MIN((uint64_t)((double)sighting->age * pace->neglect), longest_ns);
}

/** Returns false if there is no such process. */
static bool look_at(struct finder *finder, pid_t pid, struct sighting *sighting, uint64_t now)
{
    struct thread_stat stat = { 0 };
    if (!read_living(pid, &stat))
        return !stat.state && now < sighting->named_at + FORK_NS;
    if (sighting->birth != stat.rough_birth)
        *sighting = (struct sighting){ .birth = stat.rough_birth };
    if (!sighting->is_taken && pid != getpid())
        take_if_wanted(finder, pid, &stat, sighting);
    if (sighting->is_taken && !sighting->is_life && !has_taken_parent(finder, &stat)) {
        sighting->orphaned_at = sighting->orphaned_at ?: now;
        sighting->is_life = now >= sighting->orphaned_at + ORPHAN_NS;
        if (sighting->is_life)
            begin_life(finder, pid, &stat);
    }
    uint64_t uptime = system_clock(CLOCK_BOOTTIME);
    sighting->looked_at = now;
    sighting->age = uptime - MIN(uptime, stat.rough_birth);
    sighting->is_of_kernel = stat.is_of_kernel;
    return true;
}

static struct sighting *sighting_of(struct finder *finder, uint32_t pid)
{
    struct sighting *sighting = map_get(&finder->sightings, pid);
    if (!sighting)
        map_put(&finder->sightings, pid, sighting = xcalloc(1, sizeof *sighting));
    return sighting;
}

static uint32_t read_last_pid(void)
{
    SCOPED(free_guard) char *text = system_read_text("/proc/loadavg");
    const char *last = text ? strrchr(text, ' ') : NULL;
    return last ? (uint32_t)strtoul(last, NULL, 10) : 0;
}

static void find_new_pids(struct finder *finder, uint64_t now)
{
    uint32_t before = finder->last_pid, last = finder->last_pid = read_last_pid();
    if (!before || last - before > MOST_PROBES || now >= finder->next_listing) {
        SCOPED(vector_guard) struct u32_vector pids = { 0 };
        procfs_list_processes(&pids);
        vector_for_each (pid, &pids) {
            struct sighting *sighting = sighting_of(finder, *pid);
            if (*pid - before - 1 <
                last - before) // given out since, perhaps not for the first time
                sighting->looked_at = 0;
        }
        finder->next_listing = now + LISTING_INTERVAL_NS;
    }
    if (!before || last == before)
        return;
    for (uint32_t pid = last - MIN(MIN(last - before, MOST_PROBES), last) + 1; pid <= last; pid++) {
        struct sighting *sighting = sighting_of(finder, pid);
        sighting->named_at = now;
        sighting->looked_at = 0;
    }
}

/** Even an old process can be moved into a group. */
static void find_new_members(struct finder *finder, uint64_t now)
{
    if (now < finder->next_members)
        return;
    finder->next_members = now + MEMBERS_INTERVAL_NS;
    SCOPED(vector_guard) struct u32_vector pids = { 0 };
    selector_list_members(finder->options.selector, &pids);
    vector_for_each (pid, &pids) {
        struct sighting *sighting = sighting_of(finder, *pid);
        if (!sighting->is_taken && !sighting->is_refused)
            sighting->looked_at = 0;
    }
}

static void look_around(struct finder *finder, uint64_t now)
{
    finder->last_round = now;
    find_new_pids(finder, now);
    find_new_members(finder, now);
    SCOPED(vector_guard) struct u64_vector due = { 0 };
    map_for_each (entry, &finder->sightings) {
        const struct sighting *sighting = entry->value;
        if (!sighting->looked_at || now >= sighting->looked_at + neglect_ns(finder, sighting))
            vector_push(&due, entry->key);
    }
    vector_sort(&due, compare_u64); // most parents then come before their children
    vector_for_each (pid, &due)
        if (!look_at(finder, (pid_t)*pid, map_get(&finder->sightings, *pid), now))
            free(map_remove(&finder->sightings, *pid));
}

struct error *finder_create(struct finder_options options, struct finder **ret)
{
    struct finder *finder = xmalloc(sizeof *finder);
    *finder = (struct finder){ .options = options, .last_change = options.epoch };
    uint64_t began = system_clock(CLOCK_BOOTTIME);
    look_around(finder, system_now());
    finder->began = began;
    struct error *error = finder->refusal && !finder->lives.count
                              ? refusal_of_target(finder->refused_pid, finder->refusal)
                              : NULL;
    if (error)
        finder_destroy(finder);
    else
        *ret = finder;
    return error;
}

void finder_destroy(struct finder *finder)
{
    if (!finder)
        return;
    vector_for_each (life, &finder->lives)
        life_deinit(life);
    vector_deinit(&finder->lives);
    map_free_all(&finder->sightings);
    free(finder);
}

static uint64_t rest_ns(const struct finder *finder)
{
    if (is_alert(finder))
        return ALERT_REST_NS;
    const struct pace *pace = pace_of(finder);
    uint64_t rest = pace->rest_ns * finder->round_cpu_ns / pace->cheap_round_ns;
    return MIN(MAX(rest, pace->rest_ns), pace->rest_ns * MOST_RESTS);
}

void finder_watch(const struct finder *finder, struct wakeups *wakeups)
{
    wakeups_by(wakeups, finder->last_round + rest_ns(finder));
    vector_for_each (life, &finder->lives)
        wakeups_add(wakeups, life->pidfd);
}

void finder_step(struct finder *finder, const struct wakeups *wakeups)
{
    uint64_t now = system_now();
    // A little early will do, where it saves a wake-up.
    bool is_round = now >= finder->last_round + rest_ns(finder) * 3 / 4;
    end_lives(finder, wakeups, is_round);
    if (!is_round)
        return;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    look_around(finder, now);
    finder->round_cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}
