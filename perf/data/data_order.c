#include "perf/data/data_order.h"

#include "base/alloc.h"

#define MAX_COPIED_BYTES (1024 * MIB)
/** A sample's registers and innermost frames. */
#define PREFETCHED_BYTES (4 * KIB)

void data_order_add(struct data_order *order, const struct data_record *record,
                    struct data_event *event, uint64_t time)
{
    struct held_record held = { time, order->arrivals++, event, *record };
    if (!record->is_lasting) {
        held.record.bytes.data = xmemdup(record->bytes.data, record->bytes.size);
        order->copied_bytes += record->bytes.size;
    }
    vector_push(&order->held, held);
    order->latest_time = MAX(order->latest_time, time);
    if (time && (!order->first_time || time < order->first_time))
        order->first_time = time;
}

bool data_order_is_full(const struct data_order *order)
{
    return order->copied_bytes > MAX_COPIED_BYTES;
}

static int compare_held(const void *left, const void *right)
{
    const struct held_record *a = left;
    const struct held_record *b = right;
    return COMPARE(a->time, b->time) ?: COMPARE(a->arrival, b->arrival);
}

static void drop(struct data_order *order, const struct held_record *held)
{
    if (held->record.is_lasting)
        return;
    order->copied_bytes -= held->record.bytes.size;
    free((void *)held->record.bytes.data);
}

static void release_until(struct data_order *order, uint64_t limit, record_handler *handle,
                          void *context)
{
    vector_sort(&order->held, compare_held);
    size_t count = vector_count_up_to(&order->held, time, limit);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < order->held.count)
            span_prefetch(order->held.items[i + 1].record.bytes, PREFETCHED_BYTES);
        handle(&order->held.items[i], context);
        drop(order, &order->held.items[i]);
    }
    vector_erase(&order->held, 0, count);
}

void data_order_end_round(struct data_order *order, record_handler *handle, void *context)
{
    // What has no time waits for the first that has one, and then shares it.
    if (order->latest_of_last_round || data_order_is_full(order))
        release_until(order, order->latest_of_last_round, handle, context);
    order->latest_of_last_round = order->latest_time;
}

void data_order_flush(struct data_order *order, record_handler *handle, void *context)
{
    release_until(order, UINT64_MAX, handle, context);
}

void data_order_deinit(struct data_order *order)
{
    vector_for_each (held, &order->held)
        drop(order, held);
    vector_deinit(&order->held);
}
