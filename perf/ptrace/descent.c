#include "perf/ptrace/descent.h"

void descent_remember(struct descent *descent, pid_t pid, const struct thread_stat *stat)
{
    if (stat->image.code_start <= IMAGE_HIDDEN)
        return;
    struct traits *slot = descent->recent;
    while (slot < descent->recent + DESCENT_MEMORY && slot->pid != pid)
        slot++;
    if (slot == descent->recent + DESCENT_MEMORY)
        slot = &descent->recent[descent->next++ % DESCENT_MEMORY];
    *slot = (struct traits){ pid, stat->process_group, stat->image };
}

/** A process with the same program is the likelier ancestor. */
static pid_t find_lookalike(const struct descent *descent, const struct thread_stat *stat)
{
    pid_t in_group = 0;
    for (const struct traits *each = descent->recent;
         each < descent->recent + DESCENT_MEMORY && each->pid; each++) {
        if (is_same_image(&each->image, &stat->image))
            return each->pid;
        // A group from outside our namespace shows as 0.
        if (!in_group && stat->process_group && each->process_group == stat->process_group)
            in_group = each->pid;
    }
    return in_group;
}

pid_t descent_find_ancestor(const struct descent *descent, const struct thread_stat *stat)
{
    pid_t ancestor = find_lookalike(descent, stat);
    struct thread_stat parent;
    if (!ancestor || stat->parent_pid == getpid() ||
        !procfs_stat((struct thread_id){ stat->parent_pid, stat->parent_pid }, &parent))
        return 0;
    return find_lookalike(descent, &parent) ? 0 : ancestor;
}
