#include "record/heap/ledger.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "record/heap/unseen.h"
#include "source/system/procfs.h"

/** A program that is younger may not have got to its libraries yet. */
#define LOADING_TIME NS_PER_SECOND
/** A heavy block counts as live from this age on. Before, one of them would look like a peak. */
#define PROBATION (100 * NS_PER_MS)

struct block {
    uint64_t address;
    /** On the source's clock. An address is used again, and its free may be told after that. */
    uint64_t time;
    /** While its change is BLOCK_PASSED, it is on probation. */
    struct profile_block row;
};

struct probation {
    uint32_t pid;
    uint64_t address;
    uint64_t time;
};

/** Of one program in one process. What it has from a parent is that parent's. */
struct account {
    /** struct block, by address. */
    struct map blocks;
    /** In order of address. */
    VECTOR(struct block) mappings;
    /** When it was started, until it is known whether its heap can be seen; else 0. */
    uint64_t exec_time;
    /** NULL until its first mapping. */
    char *program;
    /** A source that polls may tell of an exec after the program itself has. */
    bool has_joined_early;
    /** Its file `maps` as it was until then, or NULL. */
    char *early_maps;
};

struct heap_ledger {
    struct profile *profile;
    struct stacker *stacker;
    struct thread_table *threads;
    /** struct account, by pid. */
    struct map accounts;
    /** Oldest first. Most of their blocks are gone. */
    VECTOR(struct probation) probations;
    struct unseen_heaps unseen;
    uint64_t last_number;
    /** Rows never go back in time. */
    uint64_t time;
};

struct heap_ledger *heap_ledger_create(struct stacker *stacker, struct thread_table *threads)
{
    struct heap_ledger *ledger = xmalloc(sizeof *ledger);
    *ledger = (struct heap_ledger){
        stacker->profile, stacker, threads,
        .last_number = hash_combine(system_clock(CLOCK_REALTIME), (uint64_t)getpid()) / 2
    };
    return ledger;
}

static void account_destroy(struct account *account)
{
    map_free_all(&account->blocks);
    vector_deinit(&account->mappings);
    free(account->program);
    free(account->early_maps);
    free(account);
}

void heap_ledger_destroy(struct heap_ledger *ledger)
{
    if (!ledger)
        return;
    map_for_each (entry, &ledger->accounts)
        account_destroy(entry->value);
    map_deinit(&ledger->accounts);
    vector_deinit(&ledger->probations);
    unseen_heaps_deinit(&ledger->unseen);
    free(ledger);
}

static struct account *account_of(struct heap_ledger *ledger, uint32_t pid)
{
    struct account *account = map_get(&ledger->accounts, pid);
    if (!account)
        map_put(&ledger->accounts, pid, account = xcalloc(1, sizeof *account));
    return account;
}

static void add_row(struct heap_ledger *ledger, const struct block *block, enum block_change change)
{
    struct profile_block row = block->row;
    row.time = timeline_time(ledger->stacker->timeline, ledger->time);
    row.change = change;
    vector_push(&ledger->profile->blocks, row);
}

static void hold(struct heap_ledger *ledger, struct block *block)
{
    if (block->row.change == BLOCK_PASSED)
        add_row(ledger, block, block->row.change = BLOCK_HELD);
}

static void end_block(struct heap_ledger *ledger, const struct block *block,
                      enum block_change change)
{
    if (block->row.change != BLOCK_PASSED)
        add_row(ledger, block, change);
}

/** Of the blocks that are older than `time`. */
static void end_probations(struct heap_ledger *ledger, uint64_t time)
{
    size_t count = 0;
    for (; count < ledger->probations.count && ledger->probations.items[count].time < time;
         count++) {
        const struct probation *probation = &ledger->probations.items[count];
        const struct account *account = map_get(&ledger->accounts, probation->pid);
        struct block *block = account ? map_get(&account->blocks, probation->address) : NULL;
        if (block && block->time == probation->time)
            hold(ledger, block);
    }
    if (count)
        vector_erase(&ledger->probations, 0, count);
}

static void note_if_never_joined(struct heap_ledger *ledger, const struct account *account)
{
    if (account->exec_time && account->program && *account->program)
        note_unjoined(ledger->profile, account->program);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(((const struct profile_block *)left)->number,
                   ((const struct profile_block *)right)->number);
}

static void close_account(struct heap_ledger *ledger, uint32_t pid, enum block_change change)
{
    struct account *account = map_remove(&ledger->accounts, pid);
    if (!account)
        return;
    map_for_each (entry, &account->blocks)
        if (change == BLOCK_ABANDONED)
            hold(ledger, entry->value);
    struct block_log *log = &ledger->profile->blocks;
    size_t first = log->count;
    map_for_each (entry, &account->blocks)
        end_block(ledger, entry->value, change);
    vector_for_each (mapping, &account->mappings)
        add_row(ledger, mapping, change);
    if (log->count > first) // in order, they take less room in a file
        qsort(log->items + first, log->count - first, sizeof *log->items, compare_numbers);
    note_if_never_joined(ledger, account);
    account_destroy(account);
}

static void free_block(struct heap_ledger *ledger, struct account *account,
                       const struct event *event)
{
    struct block *block = map_get(&account->blocks, event->heap.address);
    if (block && block->time <= event->time) {
        end_block(ledger, block, BLOCK_FREED);
        free(map_remove(&account->blocks, event->heap.address));
    }
}

/** The part of a mapping from `start` to `end`, as a block of its own. */
static struct block keep_part(struct heap_ledger *ledger, struct block mapping, uint64_t start,
                              uint64_t end)
{
    mapping.address = start;
    mapping.row.number = ++ledger->last_number;
    mapping.row.weight =
        (uint64_t)((__uint128_t)mapping.row.weight * (end - start) / mapping.row.size);
    mapping.row.size = end - start;
    add_row(ledger, &mapping, BLOCK_HELD);
    return mapping;
}

static void unmap(struct heap_ledger *ledger, struct account *account, const struct event *event)
{
    uint64_t start = event->heap.address, end = start + event->heap.size;
    for (size_t i = vector_count_up_to(&account->mappings, address, end - 1); i--;) {
        struct block old = account->mappings.items[i], parts[2];
        uint64_t old_end = old.address + old.row.size;
        if (old_end <= start)
            break;
        if (old.time > event->time)
            continue;
        add_row(ledger, &old, BLOCK_FREED);
        size_t count = 0;
        if (old.address < start)
            parts[count++] = keep_part(ledger, old, old.address, start);
        if (old_end > end)
            parts[count++] = keep_part(ledger, old, end, old_end);
        vector_replace(&account->mappings, i, 1, parts, count);
    }
}

static stack_id without_hooks(const struct profile *profile, stack_id stack)
{
    for (; stack >= STACK_BUILT_IN_COUNT; stack = profile->stacks.items[stack].parent) {
        module_id module = profile->frames.items[profile->stacks.items[stack].frame].module;
        if (strcmp(profile_module_name(profile, module), HEAP_LIBRARY) != 0)
            break;
    }
    return stack;
}

static void add_block(struct heap_ledger *ledger, struct account *account,
                      const struct event *event)
{
    struct thread *thread = thread_table_find(ledger->threads, event);
    struct event sample = { EVENT_SAMPLE, event->pid, event->tid, event->time,
                            .sample = *event->heap.sample };
    enum stack_kind kind;
    stack_id stack = stacker_copied_stack(ledger->stacker, thread->process, &sample, &kind);
    struct block block = { event->heap.address, event->time,
                           .row = { .number = ++ledger->last_number,
                                    .size = event->heap.size,
                                    .weight = sample.sample.weight,
                                    .stack = without_hooks(ledger->profile, stack),
                                    .thread = thread->id,
                                    .kind = kind,
                                    .change = BLOCK_ALLOCATED } };
    if (event->heap.is_heavy && event->heap.action == HEAP_ALLOCATE) {
        block.row.change = BLOCK_PASSED;
        vector_push(&ledger->probations, { event->pid, block.address, block.time });
    }
    add_row(ledger, &block, block.row.change);
    if (event->heap.action == HEAP_MAP)
        vector_replace(&account->mappings,
                       vector_count_up_to(&account->mappings, address, block.address), 0, &block,
                       1);
    else
        map_put(&account->blocks, block.address, xmemdup(&block, sizeof block));
}

static void join(struct heap_ledger *ledger, uint32_t pid)
{
    struct account *account = account_of(ledger, pid);
    if (account->exec_time) {
        account->exec_time = 0;
        return;
    }
    close_account(ledger, pid, BLOCK_FREED);
    account_of(ledger, pid)->has_joined_early = true;
}

/** The process waits for us now, but may be gone by the time that its exec is told. */
static void keep_early_maps(struct account *account, const struct event *event)
{
    if (!account->has_joined_early)
        return;
    free(account->early_maps);
    account->early_maps =
        procfs_thread_text((struct thread_id){ (pid_t)event->pid, (pid_t)event->tid }, "maps");
}

char *heap_ledger_take_early_maps(struct heap_ledger *ledger, uint32_t pid)
{
    struct account *account = map_get(&ledger->accounts, pid);
    return account ? TAKE(account->early_maps) : NULL;
}

static void on_heap_event(struct heap_ledger *ledger, const struct event *event, bool is_paused)
{
    enum heap_action action = event->heap.action;
    if (action == HEAP_JOIN) {
        join(ledger, event->pid);
        return;
    }
    struct account *account = account_of(ledger, event->pid);
    if (action == HEAP_INTRODUCE) {
        keep_early_maps(account, event);
        return;
    }
    // A new block ends one at its place, whose free is late, lost, or by a function we don't see.
    if (action == HEAP_ALLOCATE || action == HEAP_FREE)
        free_block(ledger, account, event);
    else if (event->heap.size)
        unmap(ledger, account, event);
    else
        return;
    if (action == HEAP_ALLOCATE && map_get(&account->blocks, event->heap.address))
        return;
    if (event->heap.sample && !is_paused)
        add_block(ledger, account, event);
}

static void on_exec(struct heap_ledger *ledger, const struct event *event)
{
    struct account *account = account_of(ledger, event->pid);
    if (account->has_joined_early) {
        account->has_joined_early = false;
        return;
    }
    close_account(ledger, event->pid, BLOCK_FREED);
    account_of(ledger, event->pid)->exec_time = event->time;
}

static void on_mapping(struct heap_ledger *ledger, const struct event *event)
{
    struct account *account = map_get(&ledger->accounts, event->pid);
    if (!account || account->program || !account->exec_time || event->mapping.path[0] != '/')
        return;
    // If there is a note already, no second one is needed.
    bool is_noted = unseen_heaps_check(&ledger->unseen, ledger->profile, event->mapping.path);
    account->program = xstrdup(is_noted ? "" : event->mapping.path);
}

void heap_ledger_on_event(struct heap_ledger *ledger, const struct event *event, bool is_paused)
{
    ledger->time = MAX(ledger->time, event->time);
    if (event->type == EVENT_HEAP) {
        on_heap_event(ledger, event, is_paused);
    } else if (event->type == EVENT_EXEC) {
        on_exec(ledger, event);
    } else if (event->type == EVENT_MAPPING) {
        on_mapping(ledger, event);
    } else if (event->type == EVENT_EXIT) {
        const struct process *process = map_get(&ledger->threads->processes->by_pid, event->pid);
        if (!process || !process->running_threads)
            close_account(ledger, event->pid, BLOCK_ABANDONED);
    }
}

void heap_ledger_end_batch(struct heap_ledger *ledger, uint64_t time)
{
    ledger->time = MAX(ledger->time, time);
    end_probations(ledger, time - MIN(time, PROBATION));
}

void heap_ledger_finish(struct heap_ledger *ledger, uint64_t time)
{
    end_probations(ledger, UINT64_MAX);
    map_for_each (entry, &ledger->accounts)
        if (((struct account *)entry->value)->exec_time + LOADING_TIME < time)
            note_if_never_joined(ledger, entry->value);
}

void heap_ledger_copy_rows(struct heap_ledger *ledger, struct copier *copier)
{
    map_for_each (entry, &ledger->accounts) {
        struct account *account = entry->value;
        map_for_each (block, &account->blocks)
            copy_references(copier, ROWS(blocks), &((struct block *)block->value)->row);
        vector_for_each (mapping, &account->mappings)
            copy_references(copier, ROWS(blocks), &mapping->row);
    }
}
