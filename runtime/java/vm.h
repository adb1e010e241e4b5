// Reads a running HotSpot, and tells for how long what was read stays true.
//
// The reads come some milliseconds after their sample. Methods and their code hardly ever change,
// but once they are unloaded, others may take their addresses.
#pragma once

#include "base/vector.h"
#include "runtime/java/layout.h"

struct vm {
    struct jvm_layout layout;
    // Of the sample in hand.
    pid_t tid;
    uint64_t time;
    /** Counts the batches of events, from 1. */
    uint64_t batch;
    /** The process has ended, so what is known stays as it is. */
    bool is_gone;
    uint64_t collections;
    /** The last collection of garbage began before this. */
    uint64_t collected_by;
    /** The memory that sps holds for what it has read. */
    size_t cached_bytes;
};

void vm_begin_batch(struct vm *vm);

static inline bool vm_has(const struct vm *vm, enum jvm_item item)
{
    return vm->layout.items[item].is_known;
}

static inline uint64_t vm_value(const struct vm *vm, enum jvm_item item)
{
    return vm->layout.items[item].value;
}

/** All of it or nothing. */
bool vm_read(struct vm *vm, uint64_t avma, void *buffer, size_t size);
/** Into an empty vector. It refuses sizes that no method's tables have. */
bool vm_read_range(struct vm *vm, uint64_t start, uint64_t end, struct byte_vector *ret);

// These give 0 for what can't be read.
uint64_t vm_word(struct vm *vm, uint64_t avma);
uint64_t vm_field(struct vm *vm, uint64_t object, enum jvm_item field);
uint64_t vm_static(struct vm *vm, enum jvm_item field);
/** Of an object that has been read. */
uint64_t vm_field_in(const struct vm *vm, struct span object, enum jvm_item field);

// These give NULL for what is no text. The caller frees the result.
char *vm_text(struct vm *vm, uint64_t avma);
char *vm_symbol(struct vm *vm, uint64_t symbol);
char *vm_pool_symbol(struct vm *vm, uint64_t pool, uint64_t index);

/** A number in HotSpot's packed streams, which it calls UNSIGNED5. */
uint32_t vm_unpack(const struct vm *vm, struct cursor *stream);

/** When something that was read was last found to be still there. */
struct sighting {
    uint64_t batch;
    /** Of the sample that it was read for. */
    uint64_t time;
    /** It took the place of something else, and earlier samples may be of either. */
    uint64_t sure_from;
};

/** A class that ran after a collection began is not unloaded before the next one. */
static inline bool vm_trusts(const struct vm *vm, struct sighting sighting)
{
    return sighting.time > vm->collected_by || sighting.batch == vm->batch || vm->is_gone;
}

static inline void vm_confirm(const struct vm *vm, struct sighting *sighting)
{
    sighting->batch = vm->batch;
    sighting->time = vm->time;
}

/** Call it for each thing that a new one has been found to replace. */
void vm_replace(const struct vm *vm, struct sighting old, struct sighting *new);
