#include "source/ptrace/tracee.h"

#include <sys/wait.h>

#include "base/alloc.h"
#include "source/ptrace/access.h"

/** While a program is being loaded, its mappings change from one moment to the next. */
#define YOUTH_NS (20 * NS_PER_MS)
/** Mappings tell of more than code, so a process that runs has them checked even with no sample. */
#define CODE_CHECK_INTERVAL_NS (20 * NS_PER_MS)
/** Fewer in a row can come from another sps, or from a thread's exit. */
#define REFUSALS_TO_TELL_OF 3
#define SPARINGS_TO_TELL_OF 20
/** A signal that falls into a stop is likely one of a stream. */
#define LEADER_SPARED_NS (10 * NS_PER_SECOND)

static bool is_told_of(const struct tracee *tracee)
{
    return !tracee->is_only_bystander && !tracee->process->awaits_exec;
}

static bool is_sampled(const struct tracing *tracing, const struct tracee *tracee)
{
    return tracing->is_sampling && is_told_of(tracee);
}

static void tell_note(struct tracing *tracing, struct thread_id thread, const char *cause,
                      const char *advice)
{
    struct event event = procfs_event(EVENT_NOTE, thread, 0);
    event.note.cause = cause;
    event.note.advice = advice;
    queue_push(tracing->queue, &event);
}

static void tell_name(struct tracing *tracing, struct tracee *tracee, enum event_type type)
{
    struct event event = procfs_event(type, tracee->id, tracing->now);
    event.name = tracee->stat.name;
    queue_push(tracing->queue, &event);
}

static void tell_state(struct tracing *tracing, struct tracee *tracee, enum thread_state state,
                       uint64_t time)
{
    struct event event = procfs_event(EVENT_SWITCH, tracee->id, time);
    event.state = tracee->state = state;
    if (tracing->tells_switches && is_sampled(tracing, tracee))
        queue_push(tracing->queue, &event);
}

static void change_state(struct tracing *tracing, struct tracee *tracee, enum thread_state state,
                         uint64_t time)
{
    if (tracee->state != state)
        tell_state(tracing, tracee, state, time);
}

static void tell_sample(struct tracing *tracing, struct tracee *tracee, struct sample_event sample,
                        uint64_t time)
{
    change_state(tracing, tracee, THREAD_RUNNING, time);
    struct event event = procfs_event(EVENT_SAMPLE, tracee->id, time);
    event.sample = sample;
    queue_push(tracing->queue, &event);
}

static void check_code(struct tracing *tracing, struct tracee *tracee,
                       const struct sample_event *sample, uint64_t time)
{
    tracee->process->code_checked_at = tracing->now;
    code_watch_check(&tracee->process->code, tracee->id, sample, time, tracing->queue);
}

static bool is_awake(char state)
{
    return state == 'R' || state == 't'; // the stops of a catcher are brief
}

static struct tracee *add(struct tracing *tracing, struct traced_process *process, pid_t tid,
                          const struct thread_stat *stat)
{
    struct tracee *tracee = xmalloc(sizeof *tracee);
    *tracee = (struct tracee){ .id = { process->pid, tid },
                               .process = process,
                               .index = process->threads.count,
                               .stat = *stat,
                               .risk = RISK_UNKNOWN };
    vector_push(&process->threads, tracee);
    map_put(&tracing->threads, (uint64_t)tid, tracee);
    return tracee;
}

static void be_young(struct tracing *tracing, struct traced_process *process)
{
    process->code.changing_until = tracing->now + YOUTH_NS;
    process->code_checked_at = tracing->now;
}

void tracee_add(struct tracing *tracing, struct traced_process *process, pid_t tid,
                const struct thread_stat *stat, enum tracee_origin origin)
{
    struct tracee *tracee = add(tracing, process, tid, stat);
    bool is_newborn = origin == TRACEE_NEWBORN;
    tracee->is_only_bystander = origin == TRACEE_BYSTANDER;
    if (is_newborn) {
        tracee->stat.rough_kernel_ns = 0;
        tracee->last_active = process->last_active = tracing->now;
    }
    if (is_newborn && tid == process->pid)
        be_young(tracing, process);
    if (!is_newborn)
        tracee->ledger.cpu_ns = procfs_cpu_ns(tracee->id);
    if (!is_told_of(tracee))
        return;
    tell_name(tracing, tracee, EVENT_NAME);
    tell_state(tracing, tracee, THREAD_RUNNING, tracing->now);
    if (!is_newborn && !process->code.known.count)
        check_code(tracing, tracee, NULL, tracing->now);
}

void tracee_drop(struct tracing *tracing, struct tracee *tracee)
{
    struct traced_process *process = tracee->process;
    struct tracee *last = process->threads.items[--process->threads.count];
    process->threads.items[last->index = tracee->index] = last;
    map_remove(&tracing->threads, (uint64_t)tracee->id.tid);
    free(tracee);
}

void tracee_end(struct tracing *tracing, struct tracee *tracee)
{
    struct event event = procfs_event(EVENT_EXIT, tracee->id, tracing->now);
    if (!tracee->is_only_bystander)
        queue_push(tracing->queue, &event);
    tracee_drop(tracing, tracee);
}

static bool is_new_program(const struct traced_process *process, const struct thread_stat *stat)
{
    if (!stat->image.code_start) // a launched program can end before the first look
        return process->awaits_exec && stat->is_exiting;
    // A process can also hide itself with no exec, as by changing its user.
    if (stat->image.code_start == IMAGE_HIDDEN && process->image.code_start &&
        !process->awaits_exec)
        return stat->thread_count == 1 && process->stat.thread_count == 1 &&
               strcmp(stat->name, process->stat.name) != 0;
    return !is_same_image(&stat->image, &process->image);
}

static void start_program(struct tracing *tracing, struct traced_process *process,
                          const struct thread_stat *stat)
{
    // The look may have begun before the old program's last allocations.
    tracing->now = clock_now();
    // The thread that made the call has taken the leader's id.
    struct tracee *leader = map_get(&tracing->threads, (uint64_t)process->pid);
    bool was_alone = leader && process->threads.count == 1;
    struct ledger ledger = was_alone ? leader->ledger : (struct ledger){ 0 };
    if (leader)
        tracee_drop(tracing, leader);
    while (process->threads.count)
        tracee_end(tracing, vector_last(&process->threads));

    leader = add(tracing, process, process->pid, stat);
    procfs_stat(leader->id, &leader->stat);
    leader->ledger.cpu_ns = was_alone ? ledger.cpu_ns : procfs_cpu_ns(leader->id);
    leader->ledger.owed_ns = MIN(ledger.owed_ns, (int64_t)tracing->period_ns);
    leader->last_active = tracing->now;
    if (!leader->stat.state)
        leader->stat = *stat;
    process->stat = leader->stat;
    process->image = stat->image;
    process->image_since = clock_now();
    process->awaits_exec = process->is_partial = process->gets_ignored_signals = false;
    code_watch_deinit(&process->code);
    be_young(tracing, process);
    tell_name(tracing, leader, EVENT_EXEC);
    tell_state(tracing, leader, THREAD_RUNNING, tracing->now);
}

bool process_follow_exec(struct tracing *tracing, struct traced_process *process,
                         const struct thread_stat *stat)
{
    bool is_new = is_new_program(process, stat);
    if (is_new)
        start_program(tracing, process, stat);
    bool was_hidden = process->is_hidden;
    if (stat->image.code_start)
        process->is_hidden = stat->image.code_start == IMAGE_HIDDEN;
    if (process->is_hidden && !was_hidden)
        tell_note(tracing, (struct thread_id){ process->pid, process->pid },
                  "a process ran a setuid or otherwise protected program, and sps let go of it",
                  "Attach to it once it runs: sudo sps record -p PID");
    return is_new;
}

void process_tally_ticks(struct tracing *tracing, struct traced_process *process,
                         struct tick_tally more)
{
    if (tick_tally_add(&process->tally, more, tick_length()) && tracing->is_sampling)
        tell_note(tracing, (struct thread_id){ process->pid, process->pid },
                  "a process ran in step with the kernel's ticks, so its samples show only some "
                  "points of its cycle",
                  "For its true shares, allow perf events: see 'sps doctor'.");
}

/** Takes its total, and returns how much CPU time it has used since the last call. */
static uint64_t count(struct tracing *tracing, struct tracee *tracee, uint64_t cpu_ns,
                      uint64_t time)
{
    uint64_t used = ledger_add_cpu(&tracee->ledger, cpu_ns);
    if (!is_sampled(tracing, tracee)) {
        ledger_clear(&tracee->ledger);
        return used;
    }
    tracing->cpu_ns += tracee->process->is_partial ? used : 0;
    struct event event = procfs_event(EVENT_CPU_TIME, tracee->id, time);
    event.cpu_ns = used;
    if (used && tracing->tells_switches)
        queue_push(tracing->queue, &event);
    return used;
}

/** No thread is ever stopped in the kernel, so these samples have no stack. */
static void sample_kernel_time(struct tracing *tracing, struct tracee *tracee,
                               const struct thread_stat *stat, uint64_t used)
{
    // The process's figure has every tick, and a thread's only steps of 10 ms.
    struct traced_process *process = tracee->process;
    uint64_t rough_ns =
        stat->rough_kernel_ns - MIN(stat->rough_kernel_ns, tracee->stat.rough_kernel_ns);
    uint64_t ns = stat->thread_count == 1 ? process->unbooked_kernel_ns : rough_ns;
    process->unbooked_kernel_ns = 0;
    if (rough_ns) // it may be in a long call whenever it runs
        tracee->at_risk_at = tracing->now;
    if (!is_sampled(tracing, tracee))
        return;
    tracee->ledger.kernel_owed_ns += (int64_t)ns;
    if (stat->thread_count > 1)
        ledger_forgo(&tracee->ledger, MIN(used, process->spoiled_ns), rough_ns);
    for (uint64_t periods = ledger_take_kernel(&tracee->ledger, tracing->period_ns); periods--;)
        tell_sample(tracing, tracee,
                    (struct sample_event){ .weight = tracing->period_ns, .in_kernel = true },
                    tracing->now);
}

static void assess_risk(struct tracing *tracing, struct tracee *tracee)
{
    tracee->risk = is_awake(tracee->stat.state)
                       ? RISK_UNKNOWN
                       : wake_risk_of(tracee->id, &(struct blocked_call){ 0 });
    if (tracee->risk == RISK_MENDABLE || tracee->risk == RISK_HARM)
        tracee->at_risk_at = tracing->now;
    if (tracee->risk == RISK_HARM)
        tracee->in_harm_at = tracing->now;
}

static void follow_state(struct tracing *tracing, struct tracee *tracee, uint64_t used)
{
    bool runs = is_awake(tracee->stat.state);
    // It ran between two looks, so it may now wait somewhere else, and in new code.
    if (used || runs)
        change_state(tracing, tracee, THREAD_RUNNING, tracing->now);
    bool has_blocked = !runs && tracee->state != THREAD_BLOCKED;
    if (is_told_of(tracee) && tracee->stat.image.code_start > IMAGE_HIDDEN &&
        ((has_blocked && tracing->tells_switches) ||
         (used && tracing->now > tracee->process->code_checked_at + CODE_CHECK_INTERVAL_NS)))
        check_code(tracing, tracee, NULL, tracing->now);
    if (has_blocked)
        tell_state(tracing, tracee, THREAD_BLOCKED, tracing->now);
    if (tracee->stat.thread_count > 1 && (used || tracee->risk == RISK_UNKNOWN))
        assess_risk(tracing, tracee);
}

static void take_stat(struct tracing *tracing, struct tracee *tracee, struct thread_stat *stat)
{
    // An exec renames a thread before its program shows.
    if (!stat->image.code_start && !stat->is_exiting)
        memcpy(stat->name, tracee->stat.name, sizeof stat->name);
    bool is_renamed = strcmp(stat->name, tracee->stat.name) != 0;
    tracee->stat = tracee->process->stat = *stat;
    if (is_renamed && is_told_of(tracee))
        tell_name(tracing, tracee, EVENT_NAME);
}

uint64_t tracee_look(struct tracing *tracing, struct tracee *tracee)
{
    struct traced_process *process = tracee->process;
    struct thread_stat stat;
    if (!procfs_stat(tracee->id, &stat) || stat.rough_birth != tracee->stat.rough_birth) {
        tracee_end(tracing, tracee);
        return 0;
    }
    if (process_follow_exec(tracing, process, &stat)) {
        tracee = process->threads.items[0];
        stat = tracee->stat;
    }
    uint64_t used = count(tracing, tracee, procfs_run_counts(tracee->id).cpu_ns, tracing->now);
    sample_kernel_time(tracing, tracee, &stat, used);
    if (!is_lately(tracing, tracee->last_active))
        ledger_write_off(&tracee->ledger, tracing->period_ns);
    if (used || is_awake(stat.state))
        tracee->last_active = process->last_active = tracing->now;
    take_stat(tracing, tracee, &stat);
    if (procfs_state_is_alive(stat.state)) {
        follow_state(tracing, tracee, used);
        return used;
    }
    // An exec waits for a dead thread that a catcher traces, and the catcher may wait for the exec.
    if (tracee->id.tid != process->pid)
        waitpid(tracee->id.tid, NULL, WNOHANG | __WALL);
    tracee_end(tracing, tracee);
    return used;
}

void tracee_start(struct tracing *tracing, struct tracee *tracee)
{
    ledger_clear(&tracee->ledger);
    tracee->process->unbooked_user_ns = 0;
    tracee->process->uncharged_ns = 0;
    tell_state(tracing, tracee, tracee->state, tracing->now);
}

static void on_refusal(struct tracing *tracing, struct tracee *tracee)
{
    if (++tracee->refusals != REFUSALS_TO_TELL_OF)
        return;
    if (access_has_other_tracer(tracee->id))
        tell_note(tracing, tracee->id,
                  "a debugger or another tracer had a process, and sps let go of it",
                  "Record it without that, or allow perf events: see 'sps doctor'.");
    else
        tell_note(tracing, tracee->id, "the kernel would not let sps trace a process",
                  "See 'sps doctor' on tracing.");
}

/** Returns NULL unless the process's mappings, as now told, were those at the sample. */
static struct tracee *follow_code(struct tracing *tracing, struct tracee *tracee,
                                  struct catch *catch)
{
    struct traced_process *process = tracee->process;
    if (!catch->maps)
        procfs_stat(tracee->id, &catch->stat);
    if (catch->stat.state && catch->stat.rough_birth != tracee->stat.rough_birth)
        return NULL;
    if (process_follow_exec(tracing, process, &catch->stat))
        tracee = catch->maps ? map_get(&tracing->threads, (uint64_t) catch->thread.tid) : NULL;
    if (!tracee || process->awaits_exec)
        return NULL;
    if (catch->maps)
        code_watch_compare(&process->code, tracee->id, catch->maps, catch->time, tracing->queue);
    else
        check_code(tracing, tracee, &catch->sample, catch->time);
    return catch->maps || catch->time >= process->code.replacing_until ? tracee : NULL;
}

static void on_sample(struct tracing *tracing, struct tracee *tracee, struct catch *catch)
{
    tracee->refusals = 0;
    if (!(tracee = follow_code(tracing, tracee, catch)))
        return;
    // Time in the kernel that the thread's rough figure lacks must not pass for time in user code.
    struct traced_process *process = tracee->process;
    int64_t most_ns = MAX(process->unbooked_user_ns, 0) + (int64_t)tracing->period_ns;
    count(tracing, tracee, catch->cpu_ns, catch->time);
    catch->sample.weight =
        ledger_take_user(&tracee->ledger, tracing->period_ns, most_ns) * tracing->period_ns;
    process->unbooked_user_ns -= (int64_t) catch->sample.weight;
    if (catch->sample.weight)
        tell_sample(tracing, tracee, catch->sample, catch->time);
}

void tracee_on_catch(struct tracing *tracing, struct tracee *tracee, struct catch *catch)
{
    tracee->process->gets_ignored_signals |= catch->met_ignored_signal;
    if (catch->met_handled_signal)
        tracee->process->leader_spared_until = catch->time + LEADER_SPARED_NS;
    // What a catcher saw just before an exec that we know of would pass for another one.
    if (catch->time < tracee->process->image_since)
        return;
    if (catch->result == CATCH_SAMPLED) {
        on_sample(tracing, tracee, catch);
    } else if (catch->result == CATCH_REFUSED) {
        ledger_write_off(&tracee->ledger, 0);
        on_refusal(tracing, tracee);
    } else if (catch->result == CATCH_SPARED) {
        count(tracing, tracee, catch->cpu_ns, catch->time);
        ledger_write_off(&tracee->ledger, 0);
        if (++tracee->times_spared == SPARINGS_TO_TELL_OF)
            tell_note(
                tracing, tracee->id,
                "sps left a thread alone for a while, as its stop could have disturbed another "
                "thread's system call",
                "Allow perf events: see 'sps doctor'.");
    }
}
