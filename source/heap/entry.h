// The sample in an entry of the heap's ring.
#pragma once

#include "libsps/heap/memory.h"
#include "source/event.h"

/** `entry` is a copy, out of the target's reach. Returns false if it makes no sense. */
static inline bool heap_entry_sample(struct heap_memory *memory, const struct heap_entry *entry,
                                     struct sample_event *ret)
{
    const uint8_t *copy = heap_copy_of(memory, entry);
    *ret = (struct sample_event){
        .weight = entry->weight,
        .address_size = sizeof(void *),
        .register_mask = HEAP_REGISTERS,
        .registers = { copy, HEAP_REGISTER_BYTES },
        .stack = { copy + HEAP_REGISTER_BYTES, entry->copy_size - HEAP_REGISTER_BYTES },
        .stack_is_cut = entry->is_cut,
    };
    return entry->weight && entry->copy_size >= HEAP_REGISTER_BYTES &&
           entry->copy_size <= HEAP_LONGEST_COPY;
}
