// Carries events from the thread that collects them to the reader of a live source. The writer
// never waits for the reader: as the queue fills it keeps fewer samples (thinner.h), and when that
// is full it sheds them, and says so.
#pragma once

#include <pthread.h>

#include "source/source.h"

#define QUEUE_DEFAULT_BYTES (24 * MIB)

/** From here on, what waits is a backlog. */
#define QUEUE_BACKLOG_BYTES (4 * MIB)

/** How far the writer has come. See the fields of the same names in `struct source`. */
struct progress {
    uint64_t read_until;
    uint64_t cpu_ns;
    bool ended;
};

struct queue;

MUST_CHECK struct error *queue_create(size_t max_bytes, struct queue **ret);
void queue_destroy(struct queue *queue);
/** Raises its limit to `max_bytes`, if that is more. Call it before the writer starts. */
void queue_widen(struct queue *queue, size_t max_bytes);

/** Readable after queue_publish(), until queue_read(). */
int queue_fd(const struct queue *queue);

/** Copies `event` and all that it points at. A time that would run backwards is moved up. */
void queue_push(struct queue *queue, const struct event *event);
/** The same, as an event_handler whose context is the queue. */
void queue_handle(const struct event *event, void *queue);
void queue_push_count(struct queue *queue, uint64_t time, uint64_t cpu_ns);
/** Whether its reader is so far behind that samples may soon have to be left out. */
bool queue_is_behind(struct queue *queue);
/** Whether it has more than samples since the reader was last woken, or many of those. */
bool queue_is_pressing(struct queue *queue);
/** Wakes the reader. */
void queue_publish(struct queue *queue, struct progress progress);

/** Hands over what was pushed, and brings the progress of `source` up to date. */
void queue_read(struct queue *queue, struct source *source, event_handler *handle, void *context);
