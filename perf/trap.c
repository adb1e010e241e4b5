#include "perf/trap.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "perf/syscall_names.h"
#include "perf/trap_machine.h"

/** No call moves more bytes at once. */
#define MAX_TRANSFER 0x7ffff000

/** /dev/zero, /dev/full, /dev/random or /dev/urandom. */
static bool is_endless_device(struct thread_id thread, int fd)
{
    SCOPED(free_guard) char *path = xasprintf("/proc/%d/task/%d/fd/%d", thread.pid, thread.tid, fd);
    struct stat file;
    return !stat(path, &file) && S_ISCHR(file.st_mode) &&
           (file.st_rdev == makedev(1, 5) ||
            (file.st_rdev >= makedev(1, 7) && file.st_rdev <= makedev(1, 9)));
}

/** These stop early for a signal, which few callers expect, and lose nothing by a new start. */
static bool was_endless_read_cut_short(const struct trap *trap, const struct trapped_call *call)
{
    uint64_t done = (uint64_t)call->result;
    if (call->result <= 0)
        return false;
    if (!strcmp(call->name, "getrandom"))
        return done < MIN(call->arguments[1], MAX_TRANSFER);
    return (!strcmp(call->name, "read") || !strcmp(call->name, "pread64")) &&
           done < MIN(call->arguments[2], MAX_TRANSFER) &&
           is_endless_device(trap->thread, (int)call->arguments[0]);
}

enum trap_call trap_mend_call(const struct trap *trap, int signal, struct trap_history *history)
{
    struct trapped_call call = { 0 };
    if (!trap_find_call(trap, signal, history, &call))
        return TRAP_NO_CALL;
    if (call.will_restart) {
        if (strcmp(call.name, RESTART_SYSCALL_NAME) != 0)
            history->resumed_call = call.name;
        return TRAP_CALL_WAITED;
    }
    // signal(7) lists the calls that fail even without a handler. close() has freed its descriptor.
    if (call.result == -EINTR && strcmp(call.name, "close") != 0) {
        trap_repeat_unless_handled(trap, history);
        return TRAP_CALL_WAITED;
    }
    return was_endless_read_cut_short(trap, &call) ? TRAP_CALL_CUT_SHORT : TRAP_CALL_DONE;
}
