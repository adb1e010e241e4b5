#include "source/ptrace/descent.h"

static uint64_t read_init_cpu_ns(void)
{
    uint64_t ns;
    return procfs_process_clock(1, &ns) ? ns : 0;
}

void descent_watch_init(struct descent *descent)
{
    descent->init_cpu_ns[0] = descent->init_cpu_ns[1];
    descent->init_cpu_ns[1] = read_init_cpu_ns();
}

/** In a container, process 1 is often in the targets' group. But it can't have forked asleep. */
static bool is_orphan_of_init(const struct descent *descent, const struct thread_stat *stat,
                              const struct thread_stat *parent)
{
    return stat->parent_pid == 1 &&
           (getpid() == 1 ||
            (parent->state == 'S' && read_init_cpu_ns() == descent->init_cpu_ns[0]));
}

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

static pid_t find_by_image(const struct descent *descent, const struct thread_stat *stat)
{
    for (size_t i = 0; i < DESCENT_MEMORY; i++)
        if (is_same_image(&descent->recent[i].image, &stat->image))
            return descent->recent[i].pid;
    return 0;
}

static pid_t find_by_group(const struct descent *descent, const struct thread_stat *stat)
{
    for (size_t i = 0; i < DESCENT_MEMORY; i++)
        if (descent->recent[i].process_group == stat->process_group)
            return descent->recent[i].pid;
    return 0;
}

pid_t descent_find_ancestor(const struct descent *descent, const struct thread_stat *stat)
{
    pid_t by_image = find_by_image(descent, stat), by_group = find_by_group(descent, stat);
    struct thread_stat parent;
    if ((!by_image && !by_group) ||
        !procfs_stat((struct thread_id){ stat->parent_pid, stat->parent_pid }, &parent))
        return 0;
    if (is_orphan_of_init(descent, stat, &parent))
        return by_image ?: by_group;
    if (by_image)
        return find_by_image(descent, &parent) ? 0 : by_image;
    // Each group from outside our namespace shows as 0.
    return stat->process_group && !find_by_group(descent, &parent) ? by_group : 0;
}
