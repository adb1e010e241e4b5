#include "source/queue.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "source/blocks.h"
#include "source/event_payload.h"
#include "source/thinner.h"

#define BLOCK_BYTES (512 * KIB)
#define MAX_SPARE_BLOCKS 8

struct queue {
    int fd;
    size_t max_bytes;

    pthread_mutex_t lock;
    /** Each entry is an event, and then what it points at. */
    struct blocks blocks;
    /** By `further` of the event, as is `shed`. */
    struct thinner thinners[1 + MAX_FURTHER_EVENTS];
    uint64_t latest_time;
    bool has_news;
    /** The samples and switches that were shed and not yet reported. */
    struct event shed[1 + MAX_FURTHER_EVENTS];
    bool has_shed;
    struct progress progress;
};

struct error *queue_create(size_t max_bytes, struct queue **ret)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return error_os(errno, "cannot create an eventfd");
    struct queue *queue = xcalloc(1, sizeof *queue);
    queue->fd = fd;
    queue->max_bytes = MAX(max_bytes, BLOCK_BYTES);
    queue->blocks = (struct blocks){ BLOCK_BYTES, .max_spare = MAX_SPARE_BLOCKS };
    pthread_mutex_init(&queue->lock, NULL);
    *ret = queue;
    return NULL;
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    blocks_deinit(&queue->blocks);
    pthread_mutex_destroy(&queue->lock);
    close(queue->fd);
    free(queue);
}

void queue_widen(struct queue *queue, size_t max_bytes)
{
    queue->max_bytes = MAX(queue->max_bytes, max_bytes);
}

int queue_fd(const struct queue *queue)
{
    return queue->fd;
}

static size_t entry_size(const struct event *event)
{
    return sizeof *event + event_payload_size(event);
}

static struct event *append(struct queue *queue, const struct event *event)
{
    struct event *copy = blocks_append(&queue->blocks, entry_size(event));
    *copy = *event;
    copy->time = queue->latest_time;
    event_stow_payload(copy, (uint8_t *)(copy + 1));
    return copy;
}

static void shed(struct queue *queue, const struct event *event, uint64_t count)
{
    struct event *loss = &queue->shed[event->further];
    if (loss->type != EVENT_LOST)
        *loss = (struct event){ EVENT_LOST, .further = event->further,
                                .lost.since = queue->latest_time };
    *(event->type == EVENT_SAMPLE ? &loss->lost.samples : &loss->lost.switches) += count;
    queue->has_shed = true;
}

static void report_shed(struct queue *queue)
{
    for (size_t i = 0; queue->has_shed && i < ARRAY_SIZE(queue->shed); i++) {
        if (queue->shed[i].lost.samples || queue->shed[i].lost.switches)
            append(queue, &queue->shed[i]);
        queue->shed[i] = (struct event){ 0 };
    }
    queue->has_shed = false;
}

static void push_sample(struct queue *queue, const struct event *event)
{
    size_t busy_bytes = queue->blocks.busy_bytes;
    // The last block is counted as busy from its first byte on.
    uint64_t stride = thinner_stride(busy_bytes - MIN(busy_bytes, BLOCK_BYTES), queue->max_bytes);
    bool is_full = busy_bytes + blocks_growth(&queue->blocks, entry_size(event)) > queue->max_bytes;
    uint64_t count = thinner_take(&queue->thinners[event->further], 1, is_full ? 1 : stride);
    if (count && !is_full)
        report_shed(queue);
    queue->latest_time = MAX(queue->latest_time, event->time);
    if (is_full) {
        shed(queue, event, count * (1 + event->sample.left_out));
    } else if (count) {
        struct sample_event *sample = &append(queue, event)->sample;
        sample->weight *= count;
        sample->left_out = (uint32_t)(count * (1 + sample->left_out) - 1);
    }
}

void queue_push(struct queue *queue, const struct event *event)
{
    LOCK_SCOPE(&queue->lock);
    if (event->type == EVENT_SAMPLE) {
        push_sample(queue, event);
        return;
    }
    queue->has_news |= event->type != EVENT_COUNT;
    queue->latest_time = MAX(queue->latest_time, event->time);
    // Switches can flood too. They get a share of their own, as a missed one misleads for longer.
    if (event->type == EVENT_SWITCH && queue->blocks.busy_bytes > 2 * queue->max_bytes)
        shed(queue, event, 1);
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

bool queue_is_behind(struct queue *queue)
{
    LOCK_SCOPE(&queue->lock);
    return queue->blocks.busy_bytes > queue->max_bytes / 8;
}

bool queue_is_pressing(struct queue *queue)
{
    LOCK_SCOPE(&queue->lock);
    return queue->has_news ||
           queue->blocks.busy_bytes > MIN(queue->max_bytes, QUEUE_DEFAULT_BYTES) / 8;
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

static struct block *take_blocks(struct queue *queue, struct progress *progress_ret)
{
    LOCK_SCOPE(&queue->lock);
    *progress_ret = queue->progress;
    return blocks_take(&queue->blocks);
}

/** Returns the block that followed it. */
static struct block *recycle(struct queue *queue, struct block *block)
{
    pthread_mutex_lock(&queue->lock);
    struct block *surplus = blocks_recycle(&queue->blocks, &block);
    pthread_mutex_unlock(&queue->lock);
    free(surplus);
    return block;
}

static void preview(struct block *first, const struct source *source, void *context)
{
    struct backlog backlog = { 0 };
    for (const struct block *block = first; block; block = block->next)
        backlog.bytes += block->used;
    if (backlog.bytes < QUEUE_BACKLOG_BYTES)
        return;
    for (struct block *block = first; block; block = block->next) {
        size_t offset = 0;
        for (const struct event *event; (event = block_next(block, &offset));)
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
        for (const struct event *event; (event = block_next(block, &offset));)
            handle(event, context);
    }
    source->read_until = progress.read_until;
    source->cpu_ns = progress.cpu_ns;
    source->ended = progress.ended;
}
