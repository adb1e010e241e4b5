// Puts the records of a perf.data in order of time.
//
// perf writes ring after ring, and ends each round over them with a record. What a round holds is
// no earlier than the latest record of two rounds before.
#pragma once

#include "perf/data/data_header.h"

struct held_record {
    uint64_t time;
    uint64_t arrival;
    struct data_event *event;
    struct data_record record;
};

/** Zeroed, it is empty. */
struct data_order {
    VECTOR(struct held_record) held;
    size_t copied_bytes;
    uint64_t arrivals;
    /** The earliest that is not 0. perf gives 0 to what it tells about the start. */
    uint64_t first_time;
    uint64_t latest_time;
    uint64_t latest_of_last_round;
};

typedef void record_handler(const struct held_record *held, void *context);

/** Copies a record that doesn't last. */
void data_order_add(struct data_order *order, const struct data_record *record,
                    struct data_event *event, uint64_t time);
/** So much is held that the round had better be ended, whatever perf says. */
bool data_order_is_full(const struct data_order *order);
void data_order_end_round(struct data_order *order, record_handler *handle, void *context);
void data_order_flush(struct data_order *order, record_handler *handle, void *context);
void data_order_deinit(struct data_order *order);
