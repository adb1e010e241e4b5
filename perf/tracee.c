#include "perf/tracee.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "perf/code_watch.h"
#include "perf/snapshot.h"
#include "perf/trap.h"

#define TRACE_OPTIONS                                                                              \
    (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |         \
     PTRACE_O_TRACESYSGOOD)
#define SYSCALL_STOP (SIGTRAP | 0x80)
/** A thread that has not run for this long is idle. Those are looked at a few a tick, in turn. */
#define IDLE_AFTER_NS (250 * NS_PER_MS)
#define IDLE_LOOKS_PER_TICK 4
#define FEW_THREADS 32
/** CPU time that no sample stands for is made up for only within this many periods. */
#define MAX_BACKLOG 32
/** A thread that has a CPU stops within this time, unless a long system call holds it. */
#define PROMPT_STOP_NS (300 * NS_PER_US)
/** More CPU time than it takes to be scheduled and to stop at once. */
#define WAY_TO_STOP_NS (100 * NS_PER_US)

struct traced_process {
    struct code_watch code;
    size_t threads;
};

struct tracee {
    struct thread_id id;
    struct traced_process *process;
    size_t index;
    char name[sizeof((struct thread_stat *)0)->name];
    bool awaits_exec;
    /** Job control has stopped it. /proc shows that just as it does a stop of ours. */
    bool is_suspended;
    bool is_renamed;
    bool is_awaited;
    uint64_t asked_at;
    /** A call is being repeated: stops at its entry and exit are still to come. */
    uint8_t call_stops_left;
    struct trap_history history;
    enum thread_state state;
    uint64_t last_active;
    /** Its CPU time when last read, and up to where that has its samples. */
    uint64_t cpu_ns;
    uint64_t sampled_ns;
};

static struct tracee *add(struct tracees *tracees, struct thread_id id)
{
    struct traced_process *process = map_get(&tracees->processes, (uint64_t)id.pid);
    if (!process) {
        process = xcalloc(1, sizeof *process);
        map_put(&tracees->processes, (uint64_t)id.pid, process);
    }
    process->threads++;
    struct tracee *tracee = xmalloc(sizeof *tracee);
    *tracee = (struct tracee){ .id = id, .process = process, .index = tracees->all.count };
    vector_push(&tracees->all, tracee);
    map_put(&tracees->by_tid, (uint64_t)id.tid, tracee);
    return tracee;
}

static void set_awaited(struct tracees *tracees, struct tracee *tracee, bool is_awaited)
{
    tracees->awaited = tracees->awaited - tracee->is_awaited + is_awaited;
    tracee->is_awaited = is_awaited;
}

static void drop(struct tracees *tracees, struct tracee *tracee)
{
    set_awaited(tracees, tracee, false);
    if (!--tracee->process->threads) {
        code_watch_deinit(&tracee->process->code);
        free(map_remove(&tracees->processes, (uint64_t)tracee->id.pid));
    }
    struct tracee *last = tracees->all.items[--tracees->all.count];
    tracees->all.items[last->index = tracee->index] = last;
    map_remove(&tracees->by_tid, (uint64_t)tracee->id.tid);
    free(tracee);
}

void tracees_deinit(struct tracees *tracees)
{
    while (tracees->all.count)
        drop(tracees, vector_last(&tracees->all));
    vector_deinit(&tracees->all);
    map_deinit(&tracees->by_tid);
    map_deinit(&tracees->processes);
    free(tracees->stack);
}

static void tell_name(struct tracees *tracees, struct tracee *tracee, enum event_type type,
                      const struct thread_stat *stat)
{
    memcpy(tracee->name, stat->name, sizeof tracee->name);
    tracee->is_renamed = false;
    struct event event = procfs_event(type, tracee->id, clock_now());
    event.name = tracee->name;
    queue_push(tracees->queue, &event);
}

static void tell_state(struct tracees *tracees, struct tracee *tracee, enum thread_state state,
                       uint64_t time)
{
    struct event event = procfs_event(EVENT_SWITCH, tracee->id, time);
    event.state = tracee->state = state;
    event.resumed_call = tracee->history.resumed_call;
    if (tracees->tells_switches && tracees->is_sampling)
        queue_push(tracees->queue, &event);
}

static void change_state(struct tracees *tracees, struct tracee *tracee, enum thread_state state)
{
    if (tracee->state != state)
        tell_state(tracees, tracee, state, clock_now());
}

static void tell_mappings(struct tracees *tracees, struct tracee *tracee, uint64_t ip)
{
    tracees->has_news |=
        code_watch_update(&tracee->process->code, tracee->id, ip, queue_handle, tracees->queue);
}

/** Returns how much CPU time it has used since the last call. */
static uint64_t count(struct tracees *tracees, struct tracee *tracee)
{
    uint64_t total = procfs_cpu_ns(tracee->id);
    uint64_t used = total - MIN(total, tracee->cpu_ns);
    tracee->cpu_ns += used;
    if (!tracees->is_sampling || tracee->awaits_exec) {
        tracee->sampled_ns = tracee->cpu_ns;
        return used;
    }
    tracees->cpu_ns += used;
    struct event event = procfs_event(EVENT_CPU_TIME, tracee->id, clock_now());
    event.cpu_ns = used;
    if (used && tracees->tells_switches)
        queue_push(tracees->queue, &event);
    return used;
}

int tracees_seize(struct tracees *tracees, struct thread_id thread, bool awaits_exec)
{
    struct thread_stat stat;
    if (ptrace(PTRACE_SEIZE, thread.tid, NULL, (long)TRACE_OPTIONS))
        return errno;
    struct tracee *tracee = add(tracees, thread);
    tracee->awaits_exec = awaits_exec;
    tracee->cpu_ns = tracee->sampled_ns = procfs_cpu_ns(thread);
    if (!awaits_exec && procfs_stat(thread, &stat)) {
        tell_name(tracees, tracee, EVENT_NAME, &stat);
        if (!tracee->process->code.known.count)
            tell_mappings(tracees, tracee, 0);
    }
    return 0;
}

bool tracees_has(const struct tracees *tracees, pid_t tid)
{
    return map_get(&tracees->by_tid, (uint64_t)tid);
}

void tracees_count(struct tracees *tracees)
{
    vector_for_each (tracee, &tracees->all)
        count(tracees, *tracee);
}

/** One clock for each process tells that none of its threads has run, far faster than /proc. */
static bool may_idlers_have_run(struct tracees *tracees)
{
    uint64_t total = 0;
    map_for_each (entry, &tracees->processes) {
        clockid_t clock;
        if (!clock_getcpuclockid((pid_t)entry->key, &clock))
            total += clock_read(clock);
    }
    if (total != tracees->process_cpu_ns)
        tracees->looks_owed = tracees->all.count;
    tracees->process_cpu_ns = total;
    size_t looks = MIN(tracees->looks_owed, IDLE_LOOKS_PER_TICK);
    tracees->looks_owed -= looks;
    return looks;
}

void tracees_start_sampling(struct tracees *tracees)
{
    tracees_count(tracees);
    tracees->is_sampling = true;
    may_idlers_have_run(tracees);
    tracees->looks_owed = 0; // each gets a look right here
    vector_for_each (each, &tracees->all) {
        struct tracee *tracee = *each;
        if (tracee->awaits_exec)
            continue;
        bool runs = procfs_state(tracee->id) == 'R';
        tracee->last_active = runs ? clock_now() : 0;
        if (tracee->id.tid == tracee->id.pid)
            tell_mappings(tracees, tracee, 0); // it may sleep in code that came during a delay
        tell_state(tracees, tracee, runs ? THREAD_RUNNING : THREAD_BLOCKED, clock_now());
    }
}

void tracees_stop_sampling(struct tracees *tracees)
{
    tracees_count(tracees);
    tracees->is_sampling = false;
}

static void end(struct tracees *tracees, struct tracee *tracee)
{
    count(tracees, tracee);
    struct event event = procfs_event(EVENT_EXIT, tracee->id, clock_now());
    queue_push(tracees->queue, &event);
    drop(tracees, tracee);
}

static void look_at_sleeper(struct tracees *tracees, struct tracee *tracee, uint64_t now)
{
    uint64_t used = count(tracees, tracee);
    if (used)
        tracee->last_active = now;
    if (!tracees->tells_switches || (!used && tracee->state == THREAD_BLOCKED))
        return;
    // It ran between two looks, so it may now wait somewhere else, and in new code.
    if (tracee->state == THREAD_BLOCKED)
        tell_state(tracees, tracee, THREAD_RUNNING, now - MIN(used, now));
    tell_mappings(tracees, tracee, 0);
    change_state(tracees, tracee, THREAD_BLOCKED);
}

static void ask_to_stop(struct tracees *tracees, struct tracee *tracee)
{
    if (tracee->call_stops_left)
        return;
    count(tracees, tracee);
    tracee->asked_at = clock_now();
    set_awaited(tracees, tracee, !ptrace(PTRACE_INTERRUPT, tracee->id.tid, NULL, NULL));
}

static void look_at(struct tracees *tracees, struct tracee *tracee, uint64_t now)
{
    struct thread_stat stat;
    if (tracee->awaits_exec || !procfs_stat(tracee->id, &stat))
        return;
    bool is_awake = stat.state == 'R' || (stat.state == 't' && !tracee->is_suspended);
    // An exec renames a thread before we hear of it, so a busy one's name waits for its next stop.
    tracee->is_renamed = strcmp(stat.name, tracee->name) != 0;
    if (tracee->is_renamed && !is_awake && stat.state != 'D')
        tell_name(tracees, tracee, EVENT_NAME, &stat);
    if (!procfs_state_is_alive(stat.state)) {
        end(tracees, tracee); // a leader's exit is not reported while other threads live
    } else if (!is_awake) {
        look_at_sleeper(tracees, tracee, now);
    } else if (tracee->is_awaited || stat.state == 't') {
        tracee->last_active = now;
        change_state(tracees, tracee, THREAD_RUNNABLE); // it waits for a CPU, or for us
    } else {
        tracee->last_active = now;
        ask_to_stop(tracees, tracee);
        change_state(tracees, tracee, THREAD_RUNNING);
    }
}

static bool is_idle(const struct tracee *tracee, uint64_t now)
{
    return tracee->last_active + IDLE_AFTER_NS < now;
}

static void look_at_some_idlers(struct tracees *tracees, uint64_t now)
{
    for (size_t i = 0, looks = 0; i < tracees->all.count && looks < IDLE_LOOKS_PER_TICK; i++) {
        struct tracee *tracee = tracees->all.items[tracees->next_idle++ % tracees->all.count];
        if (is_idle(tracee, now)) {
            look_at(tracees, tracee, now);
            looks++;
        }
    }
}

bool tracees_tick(struct tracees *tracees)
{
    uint64_t now = clock_now();
    bool is_busy = tracees->all.count <= FEW_THREADS;
    // Backwards, as a look can drop the thread.
    for (size_t i = tracees->all.count; i-- > 0;) {
        if (!is_idle(tracees->all.items[i], now)) {
            look_at(tracees, tracees->all.items[i], now);
            is_busy = true;
        }
    }
    if (!is_busy && !may_idlers_have_run(tracees))
        return false;
    look_at_some_idlers(tracees, now);
    return true;
}

/** The kernel traces new threads and children for us, and stops each before it runs. */
static struct tracee *adopt(struct tracees *tracees, pid_t tid)
{
    struct thread_id id = { procfs_process_of(tid) ?: tid, tid };
    struct thread_stat stat;
    procfs_stat(id, &stat);
    struct event event = procfs_event(EVENT_FORK, id, clock_now());
    event.fork.parent_pid = event.fork.parent_tid =
        (uint32_t)(id.pid == tid ? stat.parent_pid : id.pid);
    queue_push(tracees->queue, &event);
    struct tracee *tracee = add(tracees, id);
    tracee->last_active = event.time;
    tell_name(tracees, tracee, EVENT_NAME, &stat);
    tell_state(tracees, tracee, THREAD_RUNNING, event.time);
    return tracee;
}

static void on_exec(struct tracees *tracees, pid_t pid)
{
    // The thread that made the call has taken the leader's id, and the leader is gone.
    unsigned long former_tid = (unsigned long)pid;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former_tid);
    struct tracee *former = map_get(&tracees->by_tid, former_tid);
    struct tracee *tracee = map_get(&tracees->by_tid, (uint64_t)pid);
    if (!tracee)
        tracee = add(tracees, (struct thread_id){ pid, pid });
    if (former && former != tracee) {
        tracee->cpu_ns = former->cpu_ns;
        tracee->sampled_ns = former->sampled_ns;
        tracee->call_stops_left = 0;
        end(tracees, former);
    }
    count(tracees, tracee);
    set_awaited(tracees, tracee, false);
    tracee->awaits_exec = false;
    tracee->last_active = clock_now();
    struct thread_stat stat;
    procfs_stat(tracee->id, &stat);
    tell_name(tracees, tracee, EVENT_EXEC, &stat);
    tell_state(tracees, tracee, THREAD_RUNNING, clock_now());
    code_watch_deinit(&tracee->process->code);
}

/** The kernel takes requests only for a thread that is in its stop, with no SIGKILL pending. */
static bool is_still_stopped(const struct tracee *tracee)
{
    return !ptrace(PTRACE_GETEVENTMSG, tracee->id.tid, NULL, &(unsigned long){ 0 });
}

static void sample_if_due(struct tracees *tracees, struct tracee *tracee, struct trap *trap,
                          bool is_in_call)
{
    uint64_t period = tracees->period_ns;
    // One that had no CPU when it was asked stops where it was last preempted or woken, which is
    // often a system call, and says little about where it spends its time.
    uint64_t used = count(tracees, tracee);
    bool had_no_cpu = clock_now() - tracee->asked_at > PROMPT_STOP_NS && used < WAY_TO_STOP_NS;
    // Where threads outnumber CPUs, that is every stop. Then one in mid-computation has to do.
    bool is_starved = tracee->sampled_ns + MAX_BACKLOG / 2 * period < tracee->cpu_ns;
    if ((had_no_cpu && (is_in_call || !is_starved)) ||
        tracee->sampled_ns + period / 2 > tracee->cpu_ns)
        return;
    uint64_t backlog = MIN(tracee->cpu_ns, MAX_BACKLOG * period);
    tracee->sampled_ns = MAX(tracee->sampled_ns + period, tracee->cpu_ns - backlog);

    if (!tracees->stack)
        tracees->stack = xmalloc(tracees->stack_bytes);
    struct sample_event sample = { .weight = period };
    uint64_t sp = trap_describe(trap, &sample);
    snapshot_copy_stack(tracee->id.tid, sp, tracees->stack, tracees->stack_bytes, &sample);
    tell_mappings(tracees, tracee, sample.avma);
    // SIGKILL, or another thread's exit or exec, ends even a thread that is stopped. Then what was
    // read is nothing, or is of the next program.
    if (!is_still_stopped(tracee))
        return;
    struct event event = procfs_event(EVENT_SAMPLE, tracee->id, clock_now());
    event.sample = sample;
    queue_push(tracees->queue, &event);
}

static void on_interruption(struct tracees *tracees, struct tracee *tracee, bool was_awaited,
                            int signal)
{
    struct trap trap;
    if (!trap_read(&trap, tracee->id))
        return;
    const char *earlier_call = tracee->history.resumed_call;
    enum trap_call call = trap_mend_call(&trap, signal, &tracee->history);
    if (tracee->history.resumed_call != earlier_call && !tracee->awaits_exec)
        tell_state(tracees, tracee, tracee->state, clock_now()); // before a snapshot can need it
    struct thread_stat stat;
    if (tracee->is_renamed && procfs_stat(tracee->id, &stat))
        tell_name(tracees, tracee, EVENT_NAME, &stat);
    if (!was_awaited)
        return;
    change_state(tracees, tracee, THREAD_RUNNING);
    if (call != TRAP_CALL_WAITED)
        sample_if_due(tracees, tracee, &trap, call != TRAP_NO_CALL);
    if (call == TRAP_CALL_CUT_SHORT && trap_repeat_call(&trap))
        tracee->call_stops_left = 2;
}

void tracees_on_stop(struct tracees *tracees, pid_t tid, int status)
{
    int event = status >> 8;
    int signal = status & 0xff;
    if (event == PTRACE_EVENT_EXEC)
        on_exec(tracees, tid);
    struct tracee *tracee = map_get(&tracees->by_tid, (uint64_t)tid) ?: adopt(tracees, tid);
    bool was_awaited = tracee->is_awaited;
    set_awaited(tracees, tracee, false); // any stop fulfils the request

    tracee->is_suspended = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    if (tracee->is_suspended) {
        // Job control has stopped it. It stays so, and we hear when it is continued.
        on_interruption(tracees, tracee, false, 0);
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
        return;
    }
    long passed_on = 0;
    if (event == PTRACE_EVENT_STOP) {
        on_interruption(tracees, tracee, was_awaited, 0);
    } else if (signal == SYSCALL_STOP) {
        tracee->call_stops_left--;
    } else if (!event) {
        // Even a signal that it ignores interrupts a thread that is traced.
        on_interruption(tracees, tracee, false, signal);
        passed_on = signal;
    }
    // Should this fail, any stop but that of an exec is reported again.
    if (ptrace(tracee->call_stops_left ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL, passed_on) &&
        event == PTRACE_EVENT_EXEC)
        ptrace(PTRACE_CONT, tid, NULL, NULL);
}

void tracees_on_exit(struct tracees *tracees, pid_t tid)
{
    struct tracee *tracee = map_get(&tracees->by_tid, (uint64_t)tid);
    if (tracee)
        end(tracees, tracee);
}
