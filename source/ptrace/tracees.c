#include "source/ptrace/tracees.h"

#include <signal.h>

#include "base/alloc.h"
#include "source/ptrace/access.h"

/** Of the threads of a process, and of idle processes, a look takes in this many, in turn. */
#define LOOKS_AT_ONCE 32
/** By then an inspector has attached, or it is none. */
#define INSPECTION_NS NS_PER_SECOND
/** A thread that was found in a call that comes to harm is expected to make another. */
#define HARMFUL_HABIT_NS NS_PER_SECOND

static struct traced_process *find_process(const struct tracees *tracees, pid_t pid)
{
    return map_get(&tracees->by_pid, (uint64_t)pid);
}

static struct traced_process *add_process(struct tracees *tracees, pid_t pid,
                                          const struct thread_stat *stat)
{
    struct traced_process *process = xmalloc(sizeof *process);
    *process = (struct traced_process){ .pid = pid, .stat = *stat, .image = stat->image };
    struct thread_stat leader = *stat;
    if (stat->exit_signal < 0)
        procfs_stat((struct thread_id){ pid, pid }, &leader);
    process->rough_birth = leader.rough_birth;
    vector_push(&tracees->processes, process);
    map_put(&tracees->by_pid, (uint64_t)pid, process);
    descent_remember(&tracees->descent, pid, stat);
    return process;
}

/** The caller takes it out of `processes`. */
static void drop_process(struct tracees *tracees, struct traced_process *process)
{
    while (process->threads.count)
        tracee_drop(&tracees->tracing, vector_last(&process->threads));
    vector_deinit(&process->threads);
    code_watch_deinit(&process->code);
    map_remove(&tracees->by_pid, (uint64_t)process->pid);
    free(process);
}

static void add_target(struct tracees *tracees, const struct targets *targets,
                       struct thread_id thread, bool awaits_exec)
{
    struct thread_stat stat;
    if (map_get(&tracees->tracing.threads, (uint64_t)thread.tid) || !procfs_stat(thread, &stat) ||
        !procfs_state_is_alive(stat.state))
        return;
    struct traced_process *process = find_process(tracees, thread.pid);
    if (!process) {
        process = add_process(tracees, thread.pid, &stat);
        process->is_partial = targets->chosen.count;
        process->awaits_exec = awaits_exec;
        process->reaped_ns = process->counted_reaped_ns = stat.rough_reaped_ns;
        process->last_active = awaits_exec ? tracees->tracing.now : 0;
    }
    tracee_add(&tracees->tracing, process, thread.tid, &stat,
               targets_is_sampled(targets, thread) ? TRACEE_ATTACHED : TRACEE_BYSTANDER);
}

void tracees_init(struct tracees *tracees, struct targets *targets, bool awaits_exec)
{
    tracees->tracing.now = clock_now();
    descent_watch_init(&tracees->descent);
    births_init(&tracees->births);
    targets_find_descendants(targets); // none falls between this look and the first for births
    targets_tell_omissions(targets, tracees->tracing.now, queue_handle, tracees->tracing.queue);
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    targets_list(targets, &threads);
    vector_for_each (thread, &threads)
        add_target(tracees, targets, *thread, awaits_exec);
}

void tracees_deinit(struct tracees *tracees)
{
    vector_for_each (process, &tracees->processes)
        drop_process(tracees, *process);
    vector_deinit(&tracees->processes);
    map_deinit(&tracees->by_pid);
    map_deinit(&tracees->tracing.threads);
    births_deinit(&tracees->births);
}

static void tell_fork(struct tracing *tracing, struct thread_id child, pid_t parent)
{
    struct event event = procfs_event(EVENT_FORK, child, tracing->now);
    event.fork.parent_pid = event.fork.parent_tid = (uint32_t)parent;
    queue_push(tracing->queue, &event);
}

/** Returns false if the process is gone, even if a stranger has its id by now. */
static bool read_leader(const struct traced_process *process, struct thread_stat *ret)
{
    return procfs_stat((struct thread_id){ process->pid, process->pid }, ret) &&
           ret->rough_birth == process->rough_birth;
}

static void adopt_thread(struct tracing *tracing, struct traced_process *process, pid_t tid,
                         const struct thread_stat *stat)
{
    if (!procfs_state_is_alive(stat->state) || !read_leader(process, &(struct thread_stat){ 0 }))
        return;
    process_follow_exec(tracing, process, stat);
    if (map_get(&tracing->threads, (uint64_t)tid))
        return;
    if (!process->is_partial)
        tell_fork(tracing, (struct thread_id){ process->pid, tid }, process->pid);
    tracee_add(tracing, process, tid, stat,
               process->is_partial ? TRACEE_BYSTANDER : TRACEE_NEWBORN);
}

static void adopt_all_threads(struct tracing *tracing, struct traced_process *process)
{
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    procfs_list_threads(process->pid, &threads);
    vector_for_each (thread, &threads) {
        struct thread_stat stat;
        if (!map_get(&tracing->threads, (uint64_t)thread->tid) && procfs_stat(*thread, &stat))
            adopt_thread(tracing, process, thread->tid, &stat);
    }
}

static bool is_child_of_tracee(const struct traced_process *parent, pid_t pid)
{
    SCOPED(vector_guard) struct u32_vector children = { 0 };
    vector_for_each (tracee, &parent->threads)
        if (!(*tracee)->is_only_bystander)
            procfs_list_children((*tracee)->id, &children);
    vector_for_each (child, &children)
        if (*child == (uint32_t)pid)
            return true;
    return false;
}

static void adopt_process(struct tracees *tracees, const struct birth *birth)
{
    struct tracing *tracing = &tracees->tracing;
    pid_t pid = birth->id.pid, ancestor = birth->stat.parent_pid;
    struct traced_process *parent = find_process(tracees, ancestor);
    if (parent && is_inspector(&birth->stat))
        parent->spared_until = tracing->now + INSPECTION_NS;
    if (parent ? parent->is_partial && !is_child_of_tracee(parent, pid)
               : !(ancestor = descent_find_ancestor(&tracees->descent, &birth->stat)))
        return;
    // The parent's own exec has to be told first.
    if (parent && parent->threads.count)
        tracee_look(tracing, parent->threads.items[0]);
    tell_fork(tracing, birth->id, ancestor);
    struct traced_process *process = add_process(tracees, pid, &birth->stat);
    tracee_add(tracing, process, pid, &birth->stat, TRACEE_NEWBORN);
    if (birth->stat.has_run_exec)
        process->image = (struct program_image){ 0 };
}

static void look_for_births(struct tracees *tracees, uint64_t interval_ns)
{
    struct births *births = &tracees->births;
    descent_watch_init(&tracees->descent);
    births_look(births);
    tracees->unseen_allowance_ns += (births->missed + births->found.count) * interval_ns;
    vector_for_each (birth, &births->found) {
        struct traced_process *process = find_process(tracees, birth->id.pid);
        if (process && birth->id.tid != birth->id.pid)
            adopt_thread(&tracees->tracing, process, birth->id.tid, &birth->stat);
        else if (!process && birth->id.tid == birth->id.pid)
            adopt_process(tracees, birth);
    }
}

static void stir(const struct tracing *tracing, struct traced_process *process)
{
    process->stirred_at = tracing->now;
    process->has_looks_due = true;
}

/** Takes in at most that many, in turn. `used` is the process's CPU time since the last look. */
static void look_at_threads(struct tracing *tracing, struct traced_process *process, uint64_t used,
                            size_t most)
{
    uint64_t explained = 0;
    size_t left = process->threads.count;
    for (; left && most && process->threads.count; left--) {
        // Backwards, as a look can drop the thread.
        process->next_thread =
            (MIN(process->next_thread, process->threads.count) ?: process->threads.count) - 1;
        struct tracee *tracee = process->threads.items[process->next_thread];
        if (tracee->looked_at < process->stirred_at ||
            ((used || tracing->tells_switches) && is_lately(tracing, tracee->last_active))) {
            tracee->looked_at = tracing->now;
            explained += tracee_look(tracing, tracee);
            most--;
        }
    }
    process->has_looks_due = left && process->threads.count;
    if (explained < used || process->stat.thread_count < process->threads.count)
        stir(tracing, process);
}

/** The scheduler can favour a process with more ticks than its time is worth, or with fewer. */
static void split_as_ticks(struct tracing *tracing, struct traced_process *process, uint64_t used)
{
    struct tick_charges before = process->charges;
    process->uncharged_ns += used;
    if (!tick_read_charges(process->pid, &process->charges))
        return;
    uint64_t user = process->charges.user_ns - MIN(process->charges.user_ns, before.user_ns);
    uint64_t kernel =
        process->charges.kernel_ns - MIN(process->charges.kernel_ns, before.kernel_ns);
    process->spoiled_ns = kernel;
    process_tally_ticks(tracing, process, (struct tick_tally){ used, user + kernel });
    if (!user && !kernel)
        return;
    uint64_t ns = MIN(process->uncharged_ns, MAX_PERIODS_A_SAMPLE * (user + kernel));
    uint64_t kernel_ns = (uint64_t)((__uint128_t)ns * kernel / (user + kernel));
    process->unbooked_kernel_ns += kernel_ns;
    int64_t most_ns = (int64_t)(MAX_PERIODS_A_SAMPLE * tracing->period_ns * process->threads.count);
    process->unbooked_user_ns = MIN(process->unbooked_user_ns + (int64_t)(ns - kernel_ns), most_ns);
    process->uncharged_ns = 0;
}

/** Children that came and went between two looks show only in what their parent has reaped. */
static uint64_t find_unseen_ns(struct tracees *tracees, struct traced_process *process)
{
    // A look late, so that the children that we did see have ended for us too.
    uint64_t extra = process->reaped_ns - MIN(process->reaped_ns, process->counted_reaped_ns);
    process->counted_reaped_ns += extra;
    process->reaped_ns = process->stat.rough_reaped_ns;
    extra = MIN(extra, tracees->unseen_allowance_ns); // it may be of a child from before the attach
    tracees->unseen_allowance_ns -= extra;
    return extra;
}

/** An exec by another thread can look like the end of all. */
static bool has_ended(struct tracing *tracing, struct traced_process *process)
{
    struct thread_stat leader;
    vector_for_each (tracee, &process->threads)
        if (!(*tracee)->is_only_bystander)
            return false;
    if (!read_leader(process, &leader))
        return true;
    if (procfs_state_is_alive(leader.state) && process_follow_exec(tracing, process, &leader))
        return false;
    if (process->is_partial || (!procfs_state_is_alive(leader.state) && leader.thread_count <= 1))
        return true;
    if (leader.image.code_start || leader.is_exiting)
        adopt_all_threads(tracing, process);
    return false;
}

/** With `is_thorough` it takes in every thread. Returns false if the process has ended. */
static bool look_at_process(struct tracees *tracees, struct traced_process *process,
                            bool is_thorough)
{
    struct tracing *tracing = &tracees->tracing;
    uint64_t cpu_ns = 0;
    bool is_gone = !procfs_process_clock(process->pid, &cpu_ns) || cpu_ns < process->cpu_ns;
    while (is_gone && process->threads.count)
        tracee_end(tracing, vector_last(&process->threads));
    if (is_gone)
        return false;
    uint64_t used = cpu_ns - process->cpu_ns;
    process->cpu_ns = cpu_ns;
    process->spoiled_ns = 0;
    if (used)
        split_as_ticks(tracing, process, used);
    if (is_thorough || (used && process->threads.count == 1))
        stir(tracing, process);
    if (used || process->has_looks_due || tracing->tells_switches) {
        look_at_threads(tracing, process, used,
                        is_thorough || tracing->tells_switches ? SIZE_MAX : LOOKS_AT_ONCE);
        descent_remember(&tracees->descent, process->pid, &process->stat);
    }
    if (used && process->stat.thread_count > process->threads.count && !process->stat.is_exiting &&
        process->stat.image.code_start)
        adopt_all_threads(tracing, process);
    used += find_unseen_ns(tracees, process);
    if (tracing->is_sampling && !process->awaits_exec && !process->is_partial)
        tracing->cpu_ns += used;
    return !has_ended(tracing, process);
}

static void look_at_processes(struct tracees *tracees, bool is_thorough)
{
    size_t count = tracees->processes.count, kept = 0;
    bool is_dormant = tracees_are_dormant(tracees);
    for (size_t i = 0; i < count; i++) {
        struct traced_process *process = tracees->processes.items[i];
        bool has_turn = is_dormant || process->has_looks_due ||
                        (i + tracees->next_idle) % count < LOOKS_AT_ONCE;
        if (!(is_thorough || has_turn || is_lately(&tracees->tracing, process->last_active)) ||
            look_at_process(tracees, process, is_thorough)) {
            tracees->processes.items[kept++] = process;
            continue;
        }
        struct traced_process *parent = find_process(tracees, process->stat.parent_pid);
        if (parent)
            parent->counted_reaped_ns += process->cpu_ns + process->counted_reaped_ns;
        drop_process(tracees, process);
    }
    tracees->processes.count = kept;
    tracees->next_idle += LOOKS_AT_ONCE;
}

void tracees_look(struct tracees *tracees, struct catch *const *catches, size_t count)
{
    struct tracing *tracing = &tracees->tracing;
    uint64_t now = clock_now(), interval = now - tracing->now;
    for (size_t i = 0; i < count; i++) {
        struct tracee *tracee = map_get(&tracing->threads, (uint64_t)catches[i]->thread.tid);
        tracing->now = catches[i]->time;
        if (tracee)
            tracee_on_catch(tracing, tracee, catches[i]);
    }
    tracing->now = now;
    look_for_births(tracees, interval);
    look_at_processes(tracees, false);
    if (!tracees->processes.count) // the last one may have forked just now
        look_for_births(tracees, 0);
}

void tracees_set_sampling(struct tracees *tracees, bool on)
{
    struct tracing *tracing = &tracees->tracing;
    tracing->now = clock_now();
    look_at_processes(tracees, true);
    tracing->is_sampling = on;
    map_for_each (entry, &tracing->threads)
        tracee_start(tracing, entry->value);
}

int tracees_adopt(struct tracees *tracees, pid_t pid, bool is_newborn)
{
    struct tracing *tracing = &tracees->tracing;
    if (find_process(tracees, pid))
        return EEXIST;
    SCOPED(vector_guard) struct thread_ids threads = { 0 };
    int number = procfs_list_threads(pid, &threads) ?: access_refusal_of(&threads);
    if (number)
        return number;
    // As at an attach, what it has done so far must not go to its first samples.
    bool was_sampling = tracing->is_sampling;
    tracing->is_sampling = false;
    vector_for_each (thread, &threads)
        add_target(tracees, &(struct targets){ 0 }, *thread, false);
    struct traced_process *process = find_process(tracees, pid);
    bool is_alive = process && look_at_process(tracees, process, true);
    tracing->is_sampling = was_sampling;
    if (!is_alive)
        return ESRCH;
    vector_for_each (tracee, &process->threads)
        tracee_start(tracing, *tracee);
    if (is_newborn && was_sampling)
        tracing->cpu_ns += process->cpu_ns;
    return 0;
}

static enum wake_risk habit_of(const struct tracing *tracing, const struct tracee *tracee)
{
    if (tracee->risk == RISK_HARM ||
        (tracee->in_harm_at && tracing->now < tracee->in_harm_at + HARMFUL_HABIT_NS))
        return RISK_HARM;
    return tracee->risk == RISK_MENDABLE || is_lately(tracing, tracee->at_risk_at) ? RISK_MENDABLE
                                                                                   : RISK_NONE;
}

static void list_bystanders(const struct tracing *tracing, const struct traced_process *process,
                            struct bystanders *ret)
{
    *ret = (struct bystanders){ .rule_out_stops = process->gets_ignored_signals,
                                .spare_leader = tracing->now < process->leader_spared_until };
    // Those at risk get room first.
    for (int is_at_risk = 1; is_at_risk >= 0 && process->threads.count > 1; is_at_risk--)
        vector_for_each (each, &process->threads) {
            const struct tracee *tracee = *each;
            struct bystander bystander = { tracee->id.tid, tracee->at_risk_at,
                                           tracee->ledger.cpu_ns, habit_of(tracing, tracee) };
            bool blocks_all = !(tracee->stat.dropped_signals & ~SIGNAL_BIT(SIGPIPE));
            if (blocks_all || (bystander.habit != RISK_NONE) != is_at_risk ||
                (!is_at_risk && !is_lately(tracing, tracee->last_active)))
                continue;
            if (ret->count < MAX_BYSTANDERS)
                ret->items[ret->count++] = bystander;
            else
                ret->rule_out_stops |= is_at_risk;
        }
}

static void line_up_process(const struct tracing *tracing, const struct traced_process *process,
                            struct lineup *lineup)
{
    struct lined_process lined = { .pid = process->pid,
                                   .charges = process->charges,
                                   .has_one_thread = process->stat.thread_count == 1,
                                   .first_mapping = lineup->mappings.count };
    if (tracing->now >= process->code.changing_until)
        lined.mapping_count = process->code.known.count;
    vector_append(&lineup->mappings, process->code.known.items, lined.mapping_count);
    list_bystanders(tracing, process, &lined.bystanders);
    vector_for_each (each, &process->threads) {
        const struct tracee *tracee = *each;
        // A virtual machine's time passes for user time, though its thread is in a system call.
        if (is_lately(tracing, tracee->last_active) && !tracee->is_only_bystander &&
            !tracee->stat.has_guest_time)
            vector_push(&lineup->threads,
                        { tracee->id, tracee->stat.last_cpu, tracee->stat.dropped_signals,
                          tracee->stat.handled_signals, lineup->processes.count });
    }
    vector_push(&lineup->processes, lined);
}

void tracees_line_up(const struct tracees *tracees, struct lineup *lineup)
{
    const struct tracing *tracing = &tracees->tracing;
    lineup->processes.count = lineup->threads.count = lineup->mappings.count = 0;
    lineup->read_from = tracing->now;
    lineup->read_by = clock_now();
    lineup->newest = tracees->births.newest;
    vector_for_each (each, &tracees->processes) {
        const struct traced_process *process = *each;
        if (tracing->is_sampling && is_lately(tracing, process->last_active) &&
            tracing->now >= process->spared_until && !process->is_hidden)
            line_up_process(tracing, process, lineup);
    }
}

bool tracees_has_process(const struct tracees *tracees, pid_t pid)
{
    return find_process(tracees, pid);
}

bool tracees_have_ended(const struct tracees *tracees)
{
    return !tracees->processes.count;
}

bool tracees_are_dormant(const struct tracees *tracees)
{
    vector_for_each (process, &tracees->processes)
        if (is_lately(&tracees->tracing, (*process)->last_active) || (*process)->has_looks_due)
            return false;
    return tracees_have_ended(tracees) || tracees->tracing.threads.count > LOOKS_AT_ONCE;
}
