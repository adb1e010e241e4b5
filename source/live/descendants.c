#include "source/live/descendants.h"

#include "base/alloc.h"
#include "base/map.h"
#include "source/system/procfs.h"

struct child {
    uint32_t parent_pid;
    uint32_t pid;
};

struct children {
    VECTOR_FIELDS(struct child);
};

static int compare_parents(const void *left, const void *right)
{
    const struct child *a = left, *b = right;
    return COMPARE(a->parent_pid, b->parent_pid);
}

/** Each thread's file `children` would take a read a thread, and not every kernel has it. */
static void list_by_parent(struct children *children)
{
    SCOPED(vector_guard) struct u32_vector pids = { 0 };
    procfs_list_processes(&pids);
    pid_t own = getpid();
    vector_for_each (pid, &pids) {
        struct thread_stat stat;
        if (*pid != (uint32_t)own &&
            procfs_stat((struct thread_id){ (pid_t)*pid, (pid_t)*pid }, &stat) &&
            (procfs_state_is_alive(stat.state) || stat.thread_count > 1))
            vector_push(children, { (uint32_t)stat.parent_pid, *pid });
    }
    vector_sort(children, compare_parents);
}

void descendants_list(const struct u32_vector *ancestors, struct u32_vector *ret)
{
    SCOPED(vector_guard) struct children children = { 0 };
    list_by_parent(&children);
    SCOPED(vector_guard) struct u32_vector reached = { 0 };
    SCOPED(map_deinit) struct map seen = { 0 };
    vector_for_each (pid, ancestors) {
        vector_push(&reached, *pid);
        map_put(&seen, *pid, &seen);
    }
    for (size_t next = 0; next < reached.count; next++) {
        uint32_t parent = reached.items[next];
        for (size_t end = vector_count_up_to(&children, parent_pid, parent);
             end && children.items[end - 1].parent_pid == parent; end--) {
            uint32_t pid = children.items[end - 1].pid;
            if (map_get(&seen, pid))
                continue;
            map_put(&seen, pid, &seen);
            vector_push(&reached, pid);
            vector_push(ret, pid);
        }
    }
}
