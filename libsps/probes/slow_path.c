// What a probe does when it can't just write: start its thread, have new code looked at, or wait.
// The time that this takes is told to sps, which takes it out of the calls.
#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "libsps/probes/probes.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/** A thread looks at the state of its ring after this many words. */
#define STEP_WORDS 2048
/** Past the limit, there is room for an event and for those of the slow path. */
#define SPARE_WORDS 64
#define RANGE_SIZE_BITS 28
/** How soon a waiting thread notices that sps has died. */
#define PATIENCE (50 * NS_PER_MS)

static bool knows_code(uintptr_t pc)
{
    struct probed_image *image = this_image;
    uint64_t page = pc >> CODE_PAGE_SHIFT;
    if (!pc || image->pages[page % KNOWN_PAGES] == page || range_contains(this_thread.own_code, pc))
        return true;
    for (uint32_t i = MIN(image->range_count, KNOWN_RANGES); i--;) {
        uint64_t range = image->ranges[i];
        if (page - (range >> RANGE_SIZE_BITS) < range % (1U << RANGE_SIZE_BITS)) {
            atomic_store_explicit(&image->pages[page % KNOWN_PAGES], page, memory_order_relaxed);
            return true;
        }
    }
    return false;
}

void forget_code(void)
{
    struct probed_image *image = this_image;
    this_thread.own_code = (struct address_range){ 0 };
    if (!image)
        return;
    for (uint32_t i = 0; i < KNOWN_RANGES; i++)
        atomic_store_explicit(&image->ranges[i], 0, memory_order_relaxed);
    image->range_count = 0;
    for (uint32_t i = 0; i < KNOWN_PAGES; i++)
        atomic_store_explicit(&image->pages[i], 0, memory_order_relaxed);
}

static uint64_t backlog(const struct trace_slot *slot)
{
    return slot->head - slot->tail;
}

static bool is_half_empty(const struct trace_slot *slot)
{
    return backlog(slot) <= this_thread.ring.mask / 2;
}

static bool is_answered(const struct trace_slot *slot)
{
    return !slot->question;
}

/** Returns false if sps has ended. */
static bool wait_until(struct trace_memory *memory, bool (*is_met)(const struct trace_slot *slot))
{
    struct trace_slot *slot = this_thread.slot;
    slot->is_waiting = true;
    for (;;) {
        uint32_t seen = slot->progress;
        if (is_met(slot))
            break;
        if (memory->is_closed || trace_life_is_over(&memory->recorder))
            return false;
        trace_wake(&memory->doorbell, &memory->recorder_sleeps);
        trace_sleep(&slot->progress, seen, PATIENCE);
    }
    slot->is_waiting = false;
    return true;
}

/** sps opens the file while it is sure to be mapped, and so never mistakes it for another. */
static bool ask_about_code(struct trace_memory *memory, uintptr_t pc)
{
    struct trace_slot *slot = this_thread.slot;
    slot->question = pc;
    if (!wait_until(memory, is_answered))
        return false;
    if (this_thread.closing) {
        this_thread.own_code = slot->answer;
        return true;
    }
    uint64_t first = slot->answer.start >> CODE_PAGE_SHIFT;
    uint64_t count = (slot->answer.end >> CODE_PAGE_SHIFT) - first;
    this_image->ranges[this_image->range_count++ % KNOWN_RANGES] =
        first << RANGE_SIZE_BITS | MIN(count, (1U << RANGE_SIZE_BITS) - 1);
    return true;
}

static bool is_in_first_lap(const struct trace_slot *slot)
{
    return slot->head - this_thread.first_head <= this_thread.ring.mask;
}

static bool is_full(const struct trace_slot *slot)
{
    return backlog(slot) + STEP_WORDS + SPARE_WORDS > this_thread.ring.mask;
}

static bool needs_recorder(const struct trace_slot *slot)
{
    return backlog(slot) > this_thread.ring.mask / 8;
}

/** Or page faults would count as the program's time. */
static void touch_next_step(const struct trace_slot *slot)
{
    struct trace_ring ring = this_thread.ring;
    uint64_t first = slot->head & ring.mask;
    char *start = (char *)&ring.words[first];
    char *end = (char *)&ring.words[MIN(first + STEP_WORDS, ring.mask)];
    start -= (uintptr_t)start % getauxval(AT_PAGESZ);
    madvise(start, (size_t)(end - start), MADV_POPULATE_WRITE);
}

static bool is_started(void)
{
    return this_thread.slot && this_thread.image == this_image->serial;
}

/** Returns false where it would take a system call. */
static bool prepare_quickly(uintptr_t pc)
{
    if (!is_started() || this_thread.pause != *this_thread.pause_now || !knows_code(pc))
        return false;
    struct trace_slot *slot = this_thread.slot;
    uint64_t head = slot->head;
    atomic_signal_fence(memory_order_seq_cst);
    if (head < this_thread.limit)
        return true;
    if (is_in_first_lap(slot) || is_full(slot) ||
        (needs_recorder(slot) && shared_memory->recorder_sleeps))
        return false;
    if (needs_recorder(slot))
        shared_memory->doorbell++;
    this_thread.limit = head + STEP_WORDS;
    return true;
}

static bool prepare_fully(uintptr_t pc)
{
    struct trace_memory *memory = attach();
    if (!memory || memory->is_closed)
        return false;
    uint64_t since = read_clock(memory->uses_ticks);
    if (!is_started() && !claim_slot(memory))
        return false;

    struct trace_slot *slot = this_thread.slot;
    bool is_at_limit = slot->head >= this_thread.limit;
    bool waits = is_at_limit && is_full(slot);
    if (waits && !wait_until(memory, is_half_empty))
        return false;
    if (is_at_limit) {
        if (is_in_first_lap(slot))
            touch_next_step(slot);
        if (needs_recorder(slot))
            trace_wake(&memory->doorbell, &memory->recorder_sleeps);
        this_thread.limit = slot->head + STEP_WORDS;
    }
    if (!knows_code(pc) && !ask_about_code(memory, pc))
        return false;
    uint64_t pause = memory->pause;
    if (pause != this_thread.pause)
        tell_now(TRACE_PAUSE, this_thread.pause = pause);
    tell_now(waits ? TRACE_WAIT : TRACE_GAP, since);
    return true;
}

bool prepare(uintptr_t pc)
{
    if (this_thread.is_off)
        return false;
    if (prepare_quickly(pc))
        return true;
    int saved_errno = errno;
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    // The program may have its own, instrumented, versions of what this calls.
    bool was_off = this_thread.is_off;
    this_thread.is_off = true;
    bool is_ready = !was_off && prepare_fully(pc);
    this_thread.is_off = !is_ready;
    if (!is_ready)
        this_thread.slot = NULL;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    errno = saved_errno;
    return is_ready;
}
