#include "source/ptrace/lineup.h"

#include "base/hash.h"

/** The thread waits while we search. Each of these takes some microseconds. */
#define MAX_THREAD_READS 48
#define MAX_PROCESS_READS 256

/** Charges are known only for whole processes, so one thread in the kernel spoils the tick. */
static bool was_only_in_user_code(const struct lined_process *process,
                                  const struct preemption *preemption, bool is_fresh)
{
    // Unless the user time can only be this tick's, it doesn't show that the tick was charged.
    struct tick_charges now;
    return ((process->has_one_thread && is_fresh) || !preemption->tick_may_be_uncharged) &&
           tick_read_charges(process->pid, &now) && now.user_ns > process->charges.user_ns &&
           now.kernel_ns == process->charges.kernel_ns;
}

bool lineup_find(const struct lineup *lineup, struct preemption *preemption, uint32_t cpu,
                 uint64_t tick_time, struct quarry *ret)
{
    size_t thread_reads = 0, process_reads = 0, count = lineup->threads.count;
    size_t first = hash_u64(tick_time); // among more than can be read, each gets its chance
    bool is_fresh = lineup->read_from > tick_time - tick_length() * 3 / 4;
    // Most threads are still where they were last seen.
    for (int has_moved = 0; has_moved <= 1; has_moved++) {
        const struct lined_process *process = NULL;
        bool is_possible = false;
        for (size_t i = 0; i < count; i++) {
            const struct lined_thread *thread = &lineup->threads.items[(first % count + i) % count];
            if ((thread->last_cpu != cpu) != has_moved)
                continue;
            if (process != &lineup->processes.items[thread->process]) {
                process = &lineup->processes.items[thread->process];
                is_possible = was_only_in_user_code(process, preemption, is_fresh);
                process_reads++;
            }
            thread_reads += is_possible;
            if (thread_reads > MAX_THREAD_READS || process_reads > MAX_PROCESS_READS)
                return false;
            struct preempted preempted;
            if (is_possible && preemption_was_of(preemption, thread->id, &preempted)) {
                *ret = (struct quarry){ *thread, *process, preempted, .newest = lineup->newest };
                vector_append(&ret->mappings, lineup->mappings.items + process->first_mapping,
                              process->mapping_count);
                return true;
            }
        }
    }
    return false;
}

void lineup_deinit(struct lineup *lineup)
{
    vector_deinit(&lineup->processes);
    vector_deinit(&lineup->threads);
    vector_deinit(&lineup->mappings);
}
