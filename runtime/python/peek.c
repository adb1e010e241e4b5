#include "runtime/python/peek.h"

void peek_init(struct peek *peek, pid_t tid, uint64_t sp, struct span stack)
{
    peek->tid = tid;
    peek->failed = false;
    peek->sp = sp;
    peek->stack = stack;
    peek_forget(peek);
}

void peek_forget(struct peek *peek)
{
    peek->count = peek->fetched = peek->last_found = peek->bytes_taken = 0;
}

static bool covers(uint64_t start, size_t length, uint64_t avma, size_t size)
{
    return avma - start < length && size <= length - (avma - start);
}

/** The number of a part among the first `count` that has those bytes; else `count`. */
static size_t find_part(const struct peek *peek, size_t count, uint64_t avma, size_t size)
{
    // Reads mostly come in the order in which they were wanted.
    for (size_t left = count, i = peek->last_found; left; left--, i++) {
        i = i < count ? i : 0;
        if (covers(peek->parts[i].avma, peek->parts[i].size, avma, size))
            return i;
    }
    return count;
}

static const uint8_t *find_bytes(struct peek *peek, uint64_t avma, size_t size)
{
    if (covers(peek->sp, peek->stack.size, avma, size))
        return peek->stack.data + (avma - peek->sp);
    size_t found = find_part(peek, peek->fetched, avma, size);
    if (found == peek->fetched)
        return NULL;
    peek->last_found = found;
    peek->was_used[found] = true;
    return (uint8_t *)peek->parts[found].buffer + (avma - peek->parts[found].avma);
}

static bool has_room(const struct peek *peek, size_t size)
{
    return peek->count < PEEK_PARTS && size <= PEEK_BYTES - peek->bytes_taken;
}

void peek_want(struct peek *peek, uint64_t avma, size_t size)
{
    if (!has_room(peek, size) || find_part(peek, peek->count, avma, size) < peek->count)
        return;
    peek->was_used[peek->count] = false;
    peek->parts[peek->count++] =
        (struct memory_read){ avma, peek->bytes + peek->bytes_taken, size };
    peek->bytes_taken += size;
}

void peek_fetch(struct peek *peek)
{
    system_read_scattered(peek->tid, peek->parts + peek->fetched, peek->count - peek->fetched);
    peek->fetched = peek->count;
}

void peek_load(struct peek *peek, uint64_t avma, size_t size, struct address_range around)
{
    if (peek->failed || find_bytes(peek, avma, size))
        return;
    if (!has_room(peek, around.end - around.start))
        peek_forget(peek);
    peek_want(peek, around.start, around.end - around.start);
    peek_fetch(peek);
}

size_t peek_list_used(const struct peek *peek, struct address_range *ret, size_t most)
{
    size_t listed = 0;
    for (size_t i = 0; i < peek->fetched && listed < most; i++) {
        const struct memory_read *part = &peek->parts[i];
        if (peek->was_used[i])
            ret[listed++] = (struct address_range){ part->avma, part->avma + part->size };
    }
    return listed;
}

void peek_copy(struct peek *peek, uint64_t avma, void *ret, size_t size)
{
    if (!size)
        return;
    const uint8_t *bytes = find_bytes(peek, avma, size);
    if (!bytes) {
        peek_struct(peek, avma, size);
        bytes = find_bytes(peek, avma, size);
    }
    peek->failed |= !bytes;
    if (peek->failed)
        memset(ret, 0, size);
    else
        memcpy(ret, bytes, size);
}
