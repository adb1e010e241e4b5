#include "record/waits/corrections.h"

/** A shorter delay gets no row, but waits until more has come together. */
#define SHORTEST_DELAY (100 * NS_PER_US)
/** A thread's time in the kernel is told in these steps, and is itself sampled by the tick. */
#define KERNEL_TIME_STEP (10 * NS_PER_MS)

void corrections_begin(struct corrections *corrections, struct thread_id thread,
                       const struct timesheet *sheet)
{
    struct run_counts counts = procfs_run_counts(thread);
    struct thread_stat stat;
    *corrections = (struct corrections){
        .start_cpu_ns = counts.cpu_ns - MIN(counts.cpu_ns, sheet->sampled_ns),
        .start_kernel_ns = procfs_stat(thread, &stat) ? stat.rough_kernel_ns : 0,
        .placed_delay_ns = (int64_t)(counts.delay_ns - sheet->runnable_ns),
    };
}

/** How much of an entry is a delay, if each wake-up is followed by one of up to `delay`. */
static uint64_t delay_in(const struct entry *entry, uint64_t delay)
{
    return portion(entry->weight, MIN(delay, entry->unseen_ns), entry->wait_ns);
}

static uint64_t delay_in_all(const struct entries *entries, uint64_t delay)
{
    uint64_t sum = 0;
    vector_for_each (entry, entries)
        sum += delay_in(entry, delay);
    return sum;
}

/** The longest delay for each wake-up with which they have no more than `total`. */
static uint64_t delay_of_each(const struct entries *entries, uint64_t total)
{
    uint64_t low = 0, high = total;
    while (low < high) {
        uint64_t middle = high - (high - low) / 2;
        if (delay_in_all(entries, middle) <= total)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/** Returns how much it has moved. An instant is not split, so the parts of several make one. */
static uint64_t move_delay(struct entries *entries, uint64_t delay)
{
    uint64_t moved = 0, of_instants = 0;
    for (size_t i = 0, count = entries->count; i < count; i++) {
        struct entry *entry = &entries->items[i];
        uint64_t part = delay_in(entry, delay);
        if (entry->is_instant && part && (of_instants += part) >= entry->weight) {
            of_instants -= entry->weight;
            moved += entry->weight;
            entry->kind = ENTRY_RUNNABLE;
        } else if (!entry->is_instant && part >= SHORTEST_DELAY) {
            entry->weight -= part;
            moved += part;
            vector_push(entries, { ENTRY_RUNNABLE, .time = entry->time + entry->weight, part,
                                   entry->place });
        }
    }
    return moved;
}

void correct_wake_ups(struct corrections *corrections, struct thread_id thread,
                      struct timesheet *sheet)
{
    if (!delay_in_all(&sheet->entries, UINT64_MAX))
        return;
    int64_t total = (int64_t)(procfs_run_counts(thread).delay_ns - sheet->runnable_ns) -
                    corrections->placed_delay_ns;
    if (total > 0)
        corrections->placed_delay_ns +=
            (int64_t)move_delay(&sheet->entries, delay_of_each(&sheet->entries, (uint64_t)total));
}

static uint64_t excess(uint64_t amount, uint64_t over)
{
    return amount - MIN(amount, over);
}

/**
 * A sample also stays away if it is lost, or if a hypervisor holds the CPU back. The thread's CPU
 * time leaves out the latter, and its time in the kernel both.
 */
static uint64_t most_kernel_time(const struct corrections *corrections, struct thread_id thread,
                                 uint64_t sampled_ns)
{
    struct thread_stat stat;
    if (!procfs_stat(thread, &stat)) // it has ended, and is taken to have gone on as before
        return corrections->kernel_ns ? UINT64_MAX : 0;
    uint64_t rough = excess(stat.rough_kernel_ns, corrections->start_kernel_ns);
    uint64_t most = rough ? rough + rough / 4 + KERNEL_TIME_STEP : 0;
    uint64_t cpu_ns = procfs_run_counts(thread).cpu_ns;
    return cpu_ns ? MIN(most, excess(cpu_ns, corrections->start_cpu_ns + sampled_ns)) : most;
}

void correct_silences(struct corrections *corrections, struct thread_id thread,
                      struct timesheet *sheet)
{
    uint64_t silent = entries_weight(&sheet->entries, ENTRY_SILENT);
    if (!silent)
        return;
    uint64_t most = most_kernel_time(corrections, thread, sheet->sampled_ns);
    uint64_t total = MIN(silent, excess(most, corrections->kernel_ns)), passed = 0, given = 0;
    vector_for_each (entry, &sheet->entries) {
        if (entry->kind != ENTRY_SILENT)
            continue;
        passed += entry->weight;
        if (given + entry->weight <= portion(total, passed, silent)) {
            given += entry->weight;
            entry->kind = ENTRY_KERNEL;
        }
    }
    corrections->kernel_ns += given;
}
