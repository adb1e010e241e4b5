#include "source/heap/heap.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "source/heap/entry.h"
#include "source/heap/mirror.h"
#include "source/heap/porter.h"
#include "source/live/preload.h"
#include "source/machine.h"
#include "source/system/procfs.h"
#include "source/system/system.h"

/** 100 MB give 1,500 samples, and so are known to 10% with four standard deviations to spare. */
#define USUAL_INTERVAL (64 * KIB)
/** A writer that takes longer may have been killed; and after the second time, it is given up. */
#define USUAL_WRITE (5 * NS_PER_MS)
#define LONGEST_WRITE (5 * NS_PER_SECOND)

/** A record that was not whole when its turn came. Later ones don't wait for it. */
struct straggler {
    /** Nothing from here on may be written over. */
    struct heap_position position;
    uint64_t since;
    uint64_t next_look;
};

struct heap_source {
    struct source source;
    struct preload preload;
    struct heap_memory *memory;
    /** Of the next record; its units are no later than that record's copy. */
    struct heap_position next;
    VECTOR(struct straggler) stragglers;
    /** As far as they have been told. */
    uint64_t lost_samples, lost_frees, left_out_samples;
    uint64_t losses_told_at;
    struct mirror mirrors[HEAP_SHADOWS];
    struct porter *porter;
    bool is_stopped;
};

struct reader {
    struct heap_source *heap;
    event_handler *handle;
    void *context;
};

static bool find_sample(struct heap_source *heap, const struct heap_entry *entry,
                        struct sample_event *ret)
{
    if (!heap_entry_sample(heap->memory, entry, ret))
        return false;
    size_t shadow = entry->tid % HEAP_SHADOWS;
    if (!entry->has_changes || mirror_restore(&heap->mirrors[shadow], &ret->stack))
        return true;
    heap->memory->shadows[shadow].is_wanted = true;
    return false;
}

static void hand_over(const struct reader *reader, uint32_t number, const struct heap_entry *entry)
{
    struct heap_source *heap = reader->heap;
    SCOPED(vector_guard) struct byte_vector findings = porter_take_findings(heap->porter, number);
    bool has_stack = entry->action == HEAP_ALLOCATE || entry->action == HEAP_MAP;
    struct sample_event sample;
    if (entry->action >= HEAP_ACTION_COUNT ||
        (entry->address | entry->size | entry->weight) >> 56 ||
        (has_stack && !find_sample(heap, entry, &sample))) {
        heap->memory->lost_samples++;
        return;
    }
    sample.pieces = (struct span){ findings.items, findings.count };
    struct event event = { EVENT_HEAP, entry->pid, entry->tid, entry->time,
                           .heap = { entry->action, entry->address, entry->size,
                                     has_stack ? &sample : NULL, entry->is_heavy } };
    reader->handle(&event, reader->context);
}

enum outcome {
    RECORD_READ,
    RECORD_UNFINISHED,
    RECORD_NOT_DUE,
};

/** Moves `position` past the record, if that was read. */
static enum outcome read_record(const struct reader *reader, struct heap_position *position)
{
    struct heap_record *record = &reader->heap->memory->records[position->record % HEAP_RECORDS];
    if (atomic_load_explicit(&record->written, memory_order_acquire) != position->record + 1)
        return RECORD_UNFINISHED;
    struct heap_entry entry = record->entry; // the target can write anything, at any time
    uint64_t limit = reader->heap->source.read_limit;
    if (entry.time > limit || limit == UINT64_MAX) {
        uint64_t now = clock_now();
        if (entry.time <= now && entry.time > limit)
            return RECORD_NOT_DUE;
        if (entry.time > now) // the writer's clock is not ours
            entry.time = MIN(limit, now);
    }
    hand_over(reader, position->record, &entry);
    if (entry.action == HEAP_INTRODUCE)
        record->written = 0;
    *position = (struct heap_position){ position->record + 1,
                                        { entry.units[HEAP_USUAL], entry.units[HEAP_SPARE] } };
    return RECORD_READ;
}

/** The allocation of a thread that has died has never returned, so nothing is lost with it. */
static bool is_given_up(struct heap_source *heap, struct straggler *straggler)
{
    uint64_t now = clock_now();
    if (now < straggler->next_look)
        return false;
    straggler->next_look = now + USUAL_WRITE;
    const struct heap_record *record =
        &heap->memory->records[straggler->position.record % HEAP_RECORDS];
    if (record->claimed == straggler->position.record + 1 &&
        !procfs_state_is_alive(
            procfs_state((struct thread_id){ (pid_t)record->entry.pid, (pid_t)record->entry.tid })))
        return record->written != record->claimed;
    bool is_lost = now > straggler->since + LONGEST_WRITE;
    heap->memory->lost_samples += is_lost;
    return is_lost;
}

static void read_stragglers(const struct reader *reader)
{
    struct heap_source *heap = reader->heap;
    size_t kept = 0;
    vector_for_each (straggler, &heap->stragglers) {
        enum outcome outcome = read_record(reader, &straggler->position);
        if (outcome == RECORD_NOT_DUE ||
            (outcome == RECORD_UNFINISHED && !is_given_up(heap, straggler)))
            heap->stragglers.items[kept++] = *straggler;
    }
    heap->stragglers.count = kept;
}

static void make_room(struct heap_source *heap, bool has_read)
{
    struct heap_memory *memory = heap->memory;
    memory->tail = heap->stragglers.count ? heap->stragglers.items->position : heap->next;
    memory->is_stalled = false;
    if (has_read && memory->is_awaited && atomic_exchange(&memory->is_awaited, false))
        heap_raise(&memory->progress);
}

/** A block's free is reserved after its allocation is whole, so with one `head` it is read after.
 */
static void read_records(const struct reader *reader, struct heap_position head)
{
    struct heap_source *heap = reader->heap;
    if (head.record - heap->next.record > HEAP_RECORDS) // a stray write of the program's
        heap->next = head;
    uint32_t first = heap->next.record;
    size_t stragglers = heap->stragglers.count;
    read_stragglers(reader);
    while (heap->next.record != head.record) {
        enum outcome outcome = read_record(reader, &heap->next);
        if (outcome == RECORD_NOT_DUE)
            break;
        if (outcome == RECORD_UNFINISHED) {
            uint64_t now = clock_now();
            if (heap->stragglers.count < HEAP_RECORDS)
                vector_push(&heap->stragglers, { heap->next, now, now + USUAL_WRITE });
            heap->next.record++;
        }
    }
    if (heap->next.record == head.record)
        heap->next = head;
    make_room(heap, heap->next.record != first || heap->stragglers.count != stragglers);
}

static uint64_t take_growth(uint64_t *told, uint64_t count)
{
    uint64_t growth = MIN(count - *told, UINT32_MAX);
    *told = count;
    return growth;
}

static void tell_losses(const struct reader *reader, uint64_t time)
{
    struct heap_source *heap = reader->heap;
    struct event event = {
        EVENT_LOST, .time = time,
        .lost = { .is_of_heap = true,
                  .since = heap->losses_told_at ?: time,
                  .samples = take_growth(&heap->lost_samples, heap->memory->lost_samples),
                  .frees = take_growth(&heap->lost_frees, heap->memory->lost_frees),
                  .left_out = take_growth(&heap->left_out_samples, heap->memory->left_out_samples) }
    };
    heap->losses_told_at = time;
    if (event.lost.samples || event.lost.frees || event.lost.left_out)
        reader->handle(&event, reader->context);
}

static struct error *read_events(struct source *source, event_handler *handle, void *context)
{
    struct heap_source *heap = (struct heap_source *)source;
    struct heap_memory *memory = heap->memory;
    porter_acknowledge(heap->porter);
    struct reader reader = { heap, handle, context };
    struct heap_position head = memory->head;
    if (head.record != heap->next.record || heap->stragglers.count)
        read_records(&reader, head);
    source->is_pressed =
        heap_load(memory->head, heap->next) >= HEAP_PRESSING ||
        memory->introduction - 1 - heap->next.record < head.record - heap->next.record;
    if (!source->is_pressed && memory->has_rung)
        memory->has_rung = false;
    source->read_until = source->read_limit == UINT64_MAX ? clock_now() : source->read_limit;
    tell_losses(&reader, source->read_until);
    source->ended = heap->is_stopped && source->read_limit == UINT64_MAX;
    return NULL;
}

static void set_sampling(struct source *source, bool on)
{
    ((struct heap_source *)source)->memory->is_paused = !on;
}

/** Lets every thread go on without sps. */
static void stop(struct source *source)
{
    struct heap_source *heap = (struct heap_source *)source;
    heap->memory->is_closed = heap->is_stopped = true;
    heap_raise(&heap->memory->progress);
}

static void destroy(struct source *source)
{
    struct heap_source *heap = (struct heap_source *)source;
    if (heap->memory)
        stop(source);
    porter_destroy(heap->porter);
    preload_deinit(&heap->preload);
    vector_deinit(&heap->stragglers);
    for (size_t i = 0; i < HEAP_SHADOWS; i++)
        mirror_deinit(&heap->mirrors[i]);
    free(heap);
}

struct error *heap_source_open(uint64_t interval, struct source **ret)
{
    static const struct source_ops ops = {
        .read = read_events, .set_sampling = set_sampling, .stop = stop, .destroy = destroy
    };
    struct heap_source *heap = xcalloc(1, sizeof *heap);
    heap->source = (struct source){ &ops,
                                    "heap",
                                    "allocated",
                                    "bytes",
                                    .period = interval ?: USUAL_INTERVAL,
                                    .machine = HOST_MACHINE,
                                    .is_live = true,
                                    .samples_heap = true,
                                    .fd = -1 };
    SCOPED(source_guard) struct source *source = &heap->source;
    struct error *error =
        preload_init(&heap->preload, (struct preload_request){ HEAP_LIBRARY, "heap", HEAP_VARIABLE,
                                                               sizeof *heap->memory });
    if (error)
        return error;
    heap->memory = heap->preload.memory;
    heap->memory->magic = HEAP_MAGIC;
    heap->memory->interval = source->period;
    heap->memory->thins_hot_stacks = !interval;
    if ((error = porter_create(heap->memory, &heap->porter)))
        return error;
    source->fd = porter_fd(heap->porter);
    *ret = TAKE(source);
    return NULL;
}

void heap_source_follow(struct source *source, const struct source *first)
{
    struct heap_source *heap = (struct heap_source *)source;
    porter_lend_reach(heap->porter, first->reach);
    heap->memory->is_polling = source_polls_mappings(first);
}

uint64_t heap_source_shared_bytes(const struct source *source)
{
    struct stat status;
    int fd = ((const struct heap_source *)source)->preload.memory_fd;
    return system_stat_open(fd, &status) ? (uint64_t)status.st_blocks * S_BLKSIZE : 0;
}
