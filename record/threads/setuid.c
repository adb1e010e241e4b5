#include "record/threads/setuid.h"

#include "source/system/procfs.h"

static bool has_outlived_its_exit(const struct thread *thread)
{
    struct thread_stat stat;
    uint64_t exited_since_boot = thread->exited + system_clock(CLOCK_BOOTTIME) - system_now();
    return procfs_stat((struct thread_id){ (pid_t)thread->tid, (pid_t)thread->tid }, &stat) &&
           !stat.is_exiting && stat.rough_birth <= exited_since_boot;
}

void setuid_note_escape(struct profile *profile, const struct thread *thread)
{
    if (!has_outlived_its_exit(thread))
        return;
    profile_note(profile, NOTE_RECORDING, 0,
                 "a process ran a setuid or otherwise protected program, and the kernel ended its "
                 "sampling there",
                 "Attach to it once it runs: sudo sps record -p PID");
}
