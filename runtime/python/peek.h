// Reads the memory of a thread that stands still, in as few system calls as it can: say what will
// be wanted, fetch it all at once, and then read it. What was not foreseen is fetched on its own.
//
// Failure is sticky, as with a cursor: a failed read gives zeros and sets `failed`.
#pragma once

#include "base/address.h"
#include "base/cursor.h"
#include "source/system/system.h"

#define PEEK_PARTS 128
#define PEEK_BYTES (192 * KIB)

/** Large, but peek_init() touches little of it. */
struct peek {
    pid_t tid;
    bool failed;
    /** What the sample has of the thread's stack. */
    uint64_t sp;
    struct span stack;

    // Private. The first `fetched` parts have their bytes.
    size_t count;
    size_t fetched;
    size_t last_found;
    size_t bytes_taken;
    struct memory_read parts[PEEK_PARTS];
    bool was_used[PEEK_PARTS];
    uint8_t bytes[PEEK_BYTES];
};

void peek_init(struct peek *peek, pid_t tid, uint64_t sp, struct span stack);
/** Makes room. */
void peek_forget(struct peek *peek);

/** Only a hint: it does nothing once there is no room. */
void peek_want(struct peek *peek, uint64_t avma, size_t size);
void peek_fetch(struct peek *peek);
/** Sees to it that a struct is at hand. If it is not, it comes with what lies `around` it. */
void peek_load(struct peek *peek, uint64_t avma, size_t size, struct address_range around);
/** Lists the parts that reads have used, and returns their number. */
size_t peek_list_used(const struct peek *peek, struct address_range *ret, size_t most);

void peek_copy(struct peek *peek, uint64_t avma, void *ret, size_t size);

static inline bool peek_is_on_stack(const struct peek *peek, uint64_t avma)
{
    return avma - peek->sp < peek->stack.size;
}

/** An integer of 1 to 8 bytes. */
static inline uint64_t peek_uint(struct peek *peek, uint64_t avma, size_t size)
{
    uint64_t value = 0;
    peek_copy(peek, avma, &value, size);
    return value;
}

static inline uint64_t peek_word(struct peek *peek, uint64_t avma)
{
    return peek_uint(peek, avma, sizeof(uint64_t));
}

static inline void peek_struct(struct peek *peek, uint64_t avma, size_t size)
{
    peek_load(peek, avma, size, (struct address_range){ avma, avma + size });
}
