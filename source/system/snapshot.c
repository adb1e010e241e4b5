#include "source/system/snapshot.h"

#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "source/machine.h"
#include "source/syscall_names.h"

_Static_assert(REGISTER_ARGUMENT < REGISTER_SP && REGISTER_SP < REGISTER_IP,
               "registers are stored in the order of their numbers");

int snapshot_copy_stack(pid_t tid, uint64_t sp, void *buffer, size_t size,
                        struct sample_event *sample)
{
    sample->stack = (struct span){ buffer, system_read_memory(tid, sp, buffer, size) };
    sample->stack_is_cut = sample->stack.size == size;
    return size && !sample->stack.size ? errno : 0;
}

uint8_t snapshot_address_size(struct thread_id thread, const struct blocked_call *call)
{
    if ((call->sp | call->ip) > UINT32_MAX)
        return 8;
    SCOPED(free_guard) char *path = procfs_path(thread.pid, "task/%d/exe", thread.tid);
    SCOPED(vector_guard) struct byte_vector start = { 0 };
    system_read_file(path, EI_NIDENT, &start);
    return start.count > EI_CLASS && start.items[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

static void name_call(struct snapshot *snapshot, long number)
{
    const char *name = syscall_name(snapshot->event.sample.address_size, (uint64_t)number);
    if (name || number < 0)
        snprintf(snapshot->syscall, sizeof snapshot->syscall, "%s", name ?: "");
    else
        snprintf(snapshot->syscall, sizeof snapshot->syscall, "syscall_%ld", number);
}

static char *read_call(struct thread_id thread)
{
    return procfs_thread_text(thread, "syscall");
}

/** Text that changes whenever the thread gets a CPU; NULL where the kernel keeps no such count. */
static char *read_progress(struct thread_id thread)
{
    SCOPED(free_guard)
    char *text = procfs_thread_text(thread, "schedstat");
    return text && strcmp(text, "0 0 0\n") != 0 ? TAKE(text) : NULL;
}

static enum snapshot_result result_of_failure(struct thread_id thread, int number)
{
    bool is_refusal = number != ESRCH && procfs_state_is_alive(procfs_state(thread));
    return is_refusal ? SNAPSHOT_REFUSED : SNAPSHOT_MOVED;
}

enum snapshot_result snapshot_take(struct snapshot *snapshot, struct thread_id thread)
{
    SCOPED(free_guard) char *progress = read_progress(thread);
    SCOPED(free_guard) char *before = read_call(thread);
    struct blocked_call call;
    if (!before)
        return result_of_failure(thread, errno);
    if (!procfs_parse_call(before, &call))
        return SNAPSHOT_MOVED;

    uint8_t address_size = snapshot_address_size(thread, &call);
    bool has_argument = call.number >= 0 && address_size == 8;
    uint64_t *next = snapshot->registers;
    if (has_argument)
        *next++ = call.arguments[0];
    *next++ = call.sp;
    *next++ = call.ip;
    snapshot->event = procfs_event(EVENT_SAMPLE, thread, system_now());
    snapshot->event.sample = (struct sample_event){
        .in_kernel = true,
        .address_size = address_size,
        .register_mask = (has_argument ? REGISTER_BIT(REGISTER_ARGUMENT) : 0) |
                         REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP),
        .registers = { (const uint8_t *)snapshot->registers,
                       (size_t)(next - snapshot->registers) * sizeof *next },
    };
    name_call(snapshot, call.number);
    int number = snapshot_copy_stack(thread.tid, call.sp, snapshot->stack, sizeof snapshot->stack,
                                     &snapshot->event.sample);
    if (number && number != EFAULT)
        return result_of_failure(thread, number);

    // Progress is the better witness: the same call can be made again, by way of other callers.
    SCOPED(free_guard) char *after = progress ? read_progress(thread) : read_call(thread);
    bool is_same = after && !strcmp(progress ?: before, after);
    return is_same ? SNAPSHOT_TAKEN : SNAPSHOT_MOVED;
}
