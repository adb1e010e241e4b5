#include "record/threads/setuid.h"

#include "base/clock.h"
#include "source/system/procfs.h"

static bool has_outlived_its_exit(const struct thread *thread)
{
    struct thread_stat stat;
    uint64_t exited_since_boot = thread->exited + clock_read(CLOCK_BOOTTIME) - clock_now();
    return procfs_stat((struct thread_id){ (pid_t)thread->tid, (pid_t)thread->tid }, &stat) &&
           !stat.is_exiting && stat.rough_birth <= exited_since_boot;
}

void setuid_note_escape(const struct thread_table *thread_table, const struct thread *thread)
{
    const struct record_context *context = thread_table->module_table->context;
    const struct process *process = thread->process;
    // After an exec that we did follow, another process has the pid.
    bool ends_process = thread->exited && process->thread_count == 1 &&
                        map_get(&thread_table->processes, thread->tid) == process;
    if (!context->source->is_live || !ends_process || !has_outlived_its_exit(thread))
        return;
    profile_note(context->profile, NOTE_RECORDING, 0,
                 "a process ran a setuid or otherwise protected program, and the kernel ended its "
                 "sampling there",
                 "Attach to it once it runs: sudo sps record -p PID");
}
