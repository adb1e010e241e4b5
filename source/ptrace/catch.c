#include "source/ptrace/catch.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "source/event_payload.h"
#include "source/ptrace/births.h"
#include "source/system/snapshot.h"

/** Returns false if it has ended. Sets the signal that it was about to take, or 0. */
static bool await_stop(pid_t tid, int *signal_ret)
{
    // With WNOWAIT the kernel keeps a stop's signal, and still delivers it if sps is killed now.
    siginfo_t info = { 0 };
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)tid, &info, WEXITED | WNOWAIT | __WALL | __WNOTHREAD));
    *signal_ret = info.si_status >> 8 ? 0 : info.si_status;
    return info.si_code == CLD_TRAPPED;
}

static bool read_thread(struct catch *catch, const struct quarry *quarry, struct catch_room *room)
{
    struct thread_id thread = catch->thread;
    struct registers registers;
    if (!registers_read(&registers, thread.tid) || registers_rescue_call(&registers))
        return false;
    uint64_t sp = registers_describe(&registers, &catch->registers, &catch->sample);
    snapshot_copy_stack(thread.tid, sp, room->stack, room->stack_bytes, &catch->sample);
    struct errand errand;
    if (reach_assess(room->reach, thread, &catch->sample, room->stack_bytes, &errand) == NEED_READ)
        reach_read(room->reach, &errand, &catch->sample, &room->beyond);
    if (!known_mapping_holds(&quarry->mappings, thread, catch->sample.avma)) {
        catch->maps = procfs_thread_text(thread, "maps");
        procfs_stat(thread, &catch->stat);
    }
    return true;
}

static enum catch_result stop_and_read(struct catch *catch, struct quarry *quarry,
                                       const struct guards *guards, struct catch_room *room,
                                       bool *still_traces_ret)
{
    pid_t tid = catch->thread.tid;
    if (!preempted_still_waits(&quarry->preempted))
        return CATCH_MISSED;
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL))
        return errno == ESRCH ? CATCH_MISSED : CATCH_REFUSED;
    int signal;
    if (!preempted_still_waits(&quarry->preempted) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) ||
        !await_stop(tid, &signal)) {
        *still_traces_ret = true;
        return CATCH_MISSED;
    }
    bool has_others = !quarry->process.has_one_thread;
    uint64_t pending = has_others ? pending_signals(tid) : 0;
    bool is_read = read_thread(catch, quarry, room);
    pending |= has_others ? guards_await_signals(guards, tid) : 0;
    catch->met_ignored_signal = pending & guards->dropped_signals;
    catch->met_handled_signal =
        tid == catch->thread.pid && pending & quarry->thread.handled_signals;
    // SIGKILL, or another thread's exit or exec, ends even a thread that is stopped. Then what was
    // read is nothing, or is of the next program.
    if (ptrace(PTRACE_DETACH, tid, NULL, (long)signal)) {
        *still_traces_ret = true;
        return CATCH_MISSED;
    }
    return is_read ? CATCH_SAMPLED : CATCH_MISSED;
}

struct catch *catch_take(struct quarry *quarry, struct catch_room *room, bool *still_traces_ret)
{
    struct catch *catch = xmalloc(sizeof *catch);
    *catch = (struct catch){ .thread = quarry->thread.id,
                             .time = clock_now(),
                             .cpu_ns = quarry->preempted.counts.cpu_ns };
    struct guards guards = { .count = 0 };
    if (births_may_hold_inspector(quarry->newest, catch->thread.pid))
        catch->result = CATCH_MISSED;
    else if (!guards_post(&guards, catch->thread, quarry->thread.dropped_signals,
                          &quarry->process.bystanders))
        catch->result = CATCH_SPARED;
    else
        catch->result = stop_and_read(catch, quarry, &guards, room, still_traces_ret);

    struct event event = { EVENT_SAMPLE, .sample = catch->sample };
    catch->payload = xmalloc(event_payload_size(&event) + 1);
    event_stow_payload(&event, catch->payload);
    catch->sample = event.sample;
    catch->met_ignored_signal |= guards_mend(&guards) > 0;
    *still_traces_ret |= guards.count > 0;
    return catch;
}

void catch_destroy(struct catch *catch)
{
    free(catch->maps);
    free(catch->payload);
    free(catch);
}
