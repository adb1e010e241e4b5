#include "record/waits/inspection.h"

#include <sys/wait.h>

#include "base/text.h"
#include "record/waits/places.h"

static bool waits_for_child(const struct wait_site *site)
{
    return !strcmp(site->syscall, "wait4") || !strcmp(site->syscall, "waitid") ||
           !strcmp(site->syscall, "waitpid");
}

/** 0 if it may be any of several. */
static uint32_t find_child(struct thread_id waiter, const struct wait_site *site)
{
    bool is_by_type = !strcmp(site->syscall, "waitid");
    pid_t wanted = !is_by_type                   ? (pid_t)site->arguments[0]
                   : site->arguments[0] == P_PID ? (pid_t)site->arguments[1]
                                                 : 0;
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    SCOPED(vector_guard) struct u32_vector children = { 0 };
    procfs_list_threads(waiter.pid, &threads);
    vector_for_each (thread, &threads)
        procfs_list_children(*thread, &children);
    if (wanted <= 0)
        return children.count == 1 ? children.items[0] : 0;
    vector_for_each (child, &children) {
        SCOPED(free_guard) char *status = procfs_text((pid_t)*child, "status");
        if (procfs_innermost_id(status, "NSpid", *child) == (uint32_t)wanted)
            return *child;
    }
    return 0;
}

/** A process with more threads may yet end, or let go of its lock, in another. */
static bool is_single_threaded(uint32_t pid, string_id *name_ret, struct profile *profile)
{
    struct thread_stat stat;
    procfs_stat((struct thread_id){ (pid_t)pid, (pid_t)pid }, &stat);
    *name_ret = *name_ret ?: profile_intern_string(profile, stat.name);
    return stat.thread_count == 1;
}

void inspect_wait(struct object_finder *finder, struct stacker *stacker, struct thread *waiter,
                  const struct wait_site *site, struct dump_thread *ret)
{
    struct profile *profile = finder->profile;
    ret->syscall = profile_intern_string(profile, site->syscall);
    ret->stack = place_of_site(stacker, waiter->process, waiter->tid, site).user_stack;
    struct wait_object object = find_wait_object(finder, waiter, site, ret->stack);
    ret->kind = waits_for_child(site) ? WAIT_CHILD : object.kind;
    ret->object = object.name;
    ret->avma = object.avma;
    ret->holder = object.peer;
    if (object.layout == LOCK_GIL) {
        ret->gil_owner = object.owner;
    } else if (object.layout) {
        const struct thread *holder = find_holder(finder, waiter, &object, object.owner);
        ret->holder = holder ? holder->tid : 0;
    }
    ret->is_stuck_on_holder = ret->holder && site->futex.avma && !site->futex.has_timeout;
    if (ret->kind == WAIT_CHILD || ret->kind == WAIT_FILE_LOCK) {
        ret->holder = ret->kind == WAIT_CHILD
                          ? find_child(thread_ids_of(waiter), site)
                          : (uint32_t)peer_of_file_lock(thread_ids_of(waiter), site->descriptor);
        ret->is_stuck_on_holder =
            ret->holder && is_single_threaded(ret->holder, &ret->object, profile);
    } else if (ret->kind == WAIT_PIPE && ret->holder && ret->holder != waiter->process->pid) {
        bool has_no_timeout =
            starts_with(site->syscall, "read") || starts_with(site->syscall, "write");
        ret->is_stuck_on_holder = has_no_timeout && !object.is_shared &&
                                  is_single_threaded(ret->holder, &ret->object, profile);
    }
}

void inspect_gil_holders(struct object_finder *finder, struct dump *dump)
{
    vector_for_each (thread, &dump->threads) {
        struct thread *waiter = map_get(&finder->threads->by_tid, thread->tid);
        if (!waiter || !thread->gil_owner)
            continue;
        const struct thread *holder = find_holder(
            finder, waiter, &(struct wait_object){ .layout = LOCK_GIL }, thread->gil_owner);
        thread->holder = holder && holder != waiter ? holder->tid : 0;
    }
}
