#include "record/threads/cgroups.h"

#include "source/system/maps.h"
#include "source/system/procfs.h"

/** No event tells of a move to another group. Most come right before an exec or a fork. */
#define LOOK_INTERVAL NS_PER_SECOND

/** The unified hierarchy has no controllers in its line. Of the old ones, that for CPU time. */
static int rank_of(char *controllers)
{
    if (!*controllers)
        return 3;
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return 2;
    return 1;
}

const char *cgroup_choose(char *text)
{
    const char *best = "/";
    int best_rank = 0;
    // "ID:CONTROLLERS:PATH". Where both versions are mounted, one often has all in its root.
    for (char *line; (line = strsep(&text, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        int rank = line && strcmp(line, "/") != 0 ? rank_of(controllers) : 0;
        if (rank <= best_rank)
            continue;
        char *suffix = line + strlen(line) - MIN(strlen(line), strlen(DELETED_SUFFIX));
        if (strcmp(suffix, DELETED_SUFFIX) == 0)
            *suffix = '\0';
        best = line;
        best_rank = rank;
    }
    return best;
}

static void set_cgroup(struct profile *profile, const struct thread *thread, string_id cgroup)
{
    if (profile->threads.items[thread->id].cgroup != cgroup)
        profile_change_thread(profile, thread->id)->cgroup = cgroup;
}

/** A thread that is gone keeps the group that it had, or inherited. */
static void look(struct profile *profile, struct thread *thread, uint64_t time)
{
    thread->next_cgroup_look = time + LOOK_INTERVAL;
    SCOPED(free_guard)
    char *text = procfs_thread_text(
        (struct thread_id){ (pid_t)thread->process->pid, (pid_t)thread->tid }, "cgroup");
    if (text && *text)
        set_cgroup(profile, thread, profile_intern_string(profile, cgroup_choose(text)));
}

void cgroups_on_event(struct thread_table *threads, const struct event *event)
{
    struct profile *profile = threads->profile;
    struct thread *thread = map_get(&threads->by_tid, event->tid);
    if (!thread)
        return;
    struct thread *parent =
        event->type == EVENT_FORK ? map_get(&threads->by_tid, event->fork.parent_tid) : NULL;
    if (parent) {
        look(profile, parent, event->time);
        set_cgroup(profile, thread, profile->threads.items[parent->id].cgroup);
    } else if (event->type == EVENT_EXEC ||
               (event->type == EVENT_SAMPLE && event->time >= thread->next_cgroup_look)) {
        look(profile, thread, event->time);
    }
}
