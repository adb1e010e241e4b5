#include "record/threads/survivors.h"

#include "base/text.h"
#include "record/threads/thread_table.h"
#include "source/system/procfs.h"

/** Events may lag, and a process that is being taken down does no more work. */
static bool lives_on(const struct thread *thread, struct thread_stat *ret)
{
    struct thread_id id = { (pid_t)thread->process->pid, (pid_t)thread->tid };
    return !thread->exited && procfs_stat(id, ret) && procfs_state_is_alive(ret->state) &&
           !ret->is_exiting;
}

void survivors_note(struct profile *profile, const struct map *threads)
{
    SCOPED(map_deinit) struct map survivors = { 0 };
    // The eldest is the one to attach to: an attach takes in its descendants.
    struct thread_stat eldest = { .rough_birth = UINT64_MAX };
    uint32_t pid = 0, tid = 0;
    map_for_each (entry, threads) {
        const struct thread *thread = entry->value;
        struct thread_stat stat;
        if (!lives_on(thread, &stat))
            continue;
        map_put(&survivors, thread->process->pid, entry->value);
        if (stat.rough_birth < eldest.rough_birth ||
            (stat.rough_birth == eldest.rough_birth && thread->tid < tid)) {
            eldest = stat;
            pid = thread->process->pid;
            tid = thread->tid;
        }
    }
    if (!survivors.count)
        return;
    SCOPED(free_guard) char *cause = xasprintf("%s (pid %u)", eldest.name, pid);
    if (survivors.count > 1)
        text_append(&cause, " ", "and %zu more", survivors.count - 1);
    text_append(&cause, " ", "outlived the command, and the recording ended there");
    SCOPED(free_guard) char *advice = xasprintf("To go on, attach: sps record -p %u", pid);
    profile_note(profile, NOTE_RECORDING, 0, cause, advice);
}
