#include "source/queue.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "source/event_payload.h"
#include "source/stack_trim.h"

/** Any one event fits: the largest is a snapshot of a stack. */
#define BLOCK_BYTES (512 * KIB)
/** Enough for a reader who keeps up. What a stall took is given back. */
#define MAX_SPARE_BLOCKS 8

/** What the event points at follows it. */
struct entry {
    size_t size;
    struct event event;
};

struct block {
    struct block *next;
    size_t used;
    alignas(struct entry) uint8_t bytes[BLOCK_BYTES];
};

struct queue {
    int fd;
    size_t max_blocks;

    pthread_mutex_t lock;
    struct block *first;
    struct block *last;
    /** A stack, so that a reader who keeps up has the same few blocks in its cache. */
    struct block *spare;
    size_t spare_blocks;
    /** Filled, or being read. */
    size_t busy_blocks;
    uint64_t latest_time;
    bool has_news;
    /** The samples and switches that were shed and not yet reported. */
    struct event shed;
    struct progress progress;
    struct stack_trim trim;
};

struct error *queue_create(size_t max_bytes, struct queue **ret)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return error_os(errno, "cannot create an eventfd");
    struct queue *queue = xcalloc(1, sizeof *queue);
    queue->fd = fd;
    queue->max_blocks = MAX(max_bytes / BLOCK_BYTES, 1);
    queue->shed.type = EVENT_LOST;
    pthread_mutex_init(&queue->lock, NULL);
    *ret = queue;
    return NULL;
}

static void free_blocks(struct block *block)
{
    for (struct block *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    free_blocks(queue->first);
    free_blocks(queue->spare);
    pthread_mutex_destroy(&queue->lock);
    close(queue->fd);
    free(queue);
}

void queue_widen(struct queue *queue, size_t max_bytes)
{
    queue->max_blocks = MAX(queue->max_blocks, max_bytes / BLOCK_BYTES);
}

int queue_fd(const struct queue *queue)
{
    return queue->fd;
}

static size_t padded(size_t size)
{
    return (size + alignof(struct entry) - 1) & -alignof(struct entry);
}

static void add_block(struct queue *queue)
{
    struct block *block = queue->spare;
    if (block) {
        queue->spare = block->next;
        queue->spare_blocks--;
    } else {
        block = xmalloc(sizeof *block);
    }
    block->next = NULL;
    block->used = 0;
    *(queue->last ? &queue->last->next : &queue->first) = block;
    queue->last = block;
    queue->busy_blocks++;
}

static size_t entry_size(const struct event *event)
{
    return padded(sizeof(struct entry) + event_payload_size(event));
}

static bool fits_last_block(const struct queue *queue, size_t size)
{
    return queue->last && size <= BLOCK_BYTES - queue->last->used;
}

static void append(struct queue *queue, const struct event *event)
{
    size_t size = entry_size(event);
    if (!fits_last_block(queue, size))
        add_block(queue);
    struct entry *entry = (struct entry *)(queue->last->bytes + queue->last->used);
    queue->last->used += size;
    *entry = (struct entry){ size, *event };
    entry->event.time = queue->latest_time;
    event_stow_payload(&entry->event, (uint8_t *)(entry + 1));
}

static bool has_shed(const struct queue *queue)
{
    return queue->shed.lost.samples || queue->shed.lost.switches;
}

static void shed(struct queue *queue, enum event_type type)
{
    if (!has_shed(queue))
        queue->shed.lost.since = queue->latest_time;
    queue->shed.lost.samples += type == EVENT_SAMPLE;
    queue->shed.lost.switches += type == EVENT_SWITCH;
}

static void report_shed(struct queue *queue)
{
    if (has_shed(queue))
        append(queue, &queue->shed);
    queue->shed.lost.samples = queue->shed.lost.switches = 0;
}

static bool must_shed(const struct queue *queue, const struct event *event)
{
    // Switches can flood too. They get a share of their own, as a missed one misleads for longer.
    if (event->type == EVENT_SWITCH)
        return queue->busy_blocks > 2 * queue->max_blocks;
    if (event->type != EVENT_SAMPLE)
        return false;
    return queue->busy_blocks + !fits_last_block(queue, entry_size(event)) > queue->max_blocks;
}

void queue_push(struct queue *queue, const struct event *event)
{
    LOCK_SCOPE(&queue->lock);
    struct event trimmed;
    if (event->type == EVENT_SAMPLE) {
        trimmed = *event;
        stack_trim_apply(&queue->trim, &trimmed);
        event = &trimmed;
    }
    bool sheds = must_shed(queue, event);
    queue->has_news |= event->type != EVENT_SAMPLE && event->type != EVENT_COUNT;
    if (!sheds && event->type == EVENT_SAMPLE)
        report_shed(queue);
    queue->latest_time = MAX(queue->latest_time, event->time);
    if (sheds)
        shed(queue, event->type);
    else
        append(queue, event);
}

void queue_handle(const struct event *event, void *queue)
{
    queue_push(queue, event);
}

void queue_push_count(struct queue *queue, uint64_t time, uint64_t cpu_ns)
{
    queue_push(queue, &(struct event){ .type = EVENT_COUNT, .time = time, .cpu_ns = cpu_ns });
}

bool queue_is_pressing(struct queue *queue)
{
    LOCK_SCOPE(&queue->lock);
    return queue->has_news || queue->busy_blocks > queue->max_blocks / 8;
}

void queue_publish(struct queue *queue, struct progress progress)
{
    pthread_mutex_lock(&queue->lock);
    report_shed(queue);
    queue->latest_time = MAX(queue->latest_time, progress.read_until);
    queue->progress = progress;
    queue->has_news = false;
    pthread_mutex_unlock(&queue->lock);
    eventfd_write(queue->fd, 1);
}

void queue_trim_stacks(struct queue *queue, struct stack_base base)
{
    LOCK_SCOPE(&queue->lock);
    stack_trim_learn(&queue->trim, base);
}

static struct block *take_blocks(struct queue *queue, struct progress *progress_ret)
{
    LOCK_SCOPE(&queue->lock);
    *progress_ret = queue->progress;
    queue->last = NULL;
    return TAKE(queue->first);
}

/** Returns the block that followed it. */
static struct block *recycle(struct queue *queue, struct block *block)
{
    LOCK_SCOPE(&queue->lock);
    struct block *next = block->next;
    queue->busy_blocks--;
    if (queue->spare_blocks == MAX_SPARE_BLOCKS) {
        free(block);
        return next;
    }
    block->next = queue->spare;
    queue->spare = block;
    queue->spare_blocks++;
    return next;
}

/** Returns the event at `offset`, and moves that on; NULL at the end of the block. */
static const struct event *next_event(const struct block *block, size_t *offset)
{
    if (*offset == block->used)
        return NULL;
    const struct entry *entry = (const struct entry *)(block->bytes + *offset);
    *offset += entry->size;
    return &entry->event;
}

static void preview(const struct block *first, const struct source *source, void *context)
{
    struct backlog backlog = { 0 };
    for (const struct block *block = first; block; block = block->next)
        backlog.bytes += block->used;
    if (backlog.bytes < QUEUE_BACKLOG_BYTES)
        return;
    for (const struct block *block = first; block; block = block->next) {
        size_t offset = 0;
        for (const struct event *event; (event = next_event(block, &offset));)
            if (event->type == EVENT_SAMPLE)
                vector_push(&backlog.samples, event);
    }
    source->preview(&backlog, context);
    vector_deinit(&backlog.samples);
}

void queue_read(struct queue *queue, struct source *source, event_handler *handle, void *context)
{
    eventfd_t wake_ups;
    eventfd_read(queue->fd, &wake_ups);
    struct progress progress;
    struct block *block = take_blocks(queue, &progress);
    if (source->preview)
        preview(block, source, context);
    for (; block; block = recycle(queue, block)) {
        size_t offset = 0;
        for (const struct event *event; (event = next_event(block, &offset));)
            handle(event, context);
    }
    source->read_until = progress.read_until;
    source->cpu_ns = progress.cpu_ns;
    source->ended = progress.ended;
}
