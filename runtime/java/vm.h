// Bounded reads of a running HotSpot.
#pragma once

#include "base/vector.h"
#include "runtime/java/layout.h"
#include "source/system/remote_memory.h"

enum perishable {
    CLASSES,
    CODE,
};

/** Where each kind starts among those of the JVM's counters that tell of unloading. */
enum {
    COUNTER_OCCASIONS = 0,
    COUNTER_TIMES = 4,
    COUNTER_START = 7,
    COUNTER_COUNT
};

struct vm {
    struct jvm_layout layout;
    /** The first thread waits for all others, unless the JVM is embedded. Else `tid` is read. */
    pid_t pid;
    pid_t tid;
    /** The process has ended, so what is known stays as it is. */
    bool is_gone;
    /** The memory that sps holds for what it has read. */
    size_t cached_bytes;
    /** Counts the looks at the JVM, from 1. During one, a page is read once. */
    uint32_t look;
    struct remote_cache pages;

    // For unloading.h.
    uint64_t time;
    bool is_still;
    uint64_t looked_at;
    uint64_t checked_at;
    uint64_t java_heap;
    /** What has run since then is still there. */
    uint64_t freed_by[CODE + 1];
    bool has_counters;
    uint64_t counters[COUNTER_COUNT];
    uint64_t occasions;
    uint64_t unloaded;
    uint64_t unloaded_by;
    uint64_t sweeps;
    uint64_t swept_by;
};

/** Begins the next look. */
void vm_forget_pages(struct vm *vm);
/** For when a read fails. Returns whether it has turned to another thread. */
bool vm_find_reader(struct vm *vm);

static inline bool vm_has(const struct vm *vm, enum jvm_item item)
{
    return vm->layout.items[item].is_known;
}

static inline uint64_t vm_value(const struct vm *vm, enum jvm_item item)
{
    return vm->layout.items[item].value;
}

/** From `avma` to the end of its page, or nothing. Valid until the next read. */
struct span vm_page_at(struct vm *vm, uint64_t avma);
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
