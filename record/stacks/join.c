#include "record/stacks/join.h"

#include "base/hash.h"

/** Hashes the last `size` bytes of `window`, with no branch: this runs for every frame. */
static uint64_t hash_saved_bytes(const uint8_t window[MAX_SAVED_SIZE], size_t size)
{
    typedef uint64_t part __attribute__((vector_size(16), aligned(1), may_alias));
    static const uint64_t masks[] = { [MAX_SAVED_SIZE / 8 ... MAX_SAVED_SIZE / 4 - 1] =
                                          UINT64_MAX };
    const part *mask = (const part *)((const uint8_t *)masks + size);
    part sum = { 0 };
#pragma GCC unroll 4
    for (size_t i = 0; i < MAX_SAVED_SIZE / sizeof sum; i++)
        sum = (sum << 10) - sum + (((const part *)window)[i] & mask[i]);
    return sum[0] * 31 + sum[1];
}

/** Of the caller of `callee`: its registers at the call, which stay put while the callee runs. */
static uint32_t fingerprint(const struct unwind_input *input, const struct unwind_frame *callee)
{
    const struct stack_memory *memory = &input->memory;
    size_t word = input->arch->address_size;
    size_t size = MAX(callee->saved_size, word);
    uint64_t top = callee->cfa - callee->saved_gap;
    uint64_t end = top - memory->avma;
    if (!callee->saved_size && input->arch->link)
        return 0; // even the return address may be in a register
    uint8_t fetched[MAX_SAVED_SIZE];
    const uint8_t *window = fetched;
    if (LIKELY(end >= MAX_SAVED_SIZE && end <= memory->bytes.size)) {
        window = memory->bytes.data + end - MAX_SAVED_SIZE;
    } else {
        memset(fetched, 0, sizeof fetched);
        for (uint64_t below = word, value; below <= size; below += word) {
            if (!stack_read(memory, top - below, word, &value))
                return 0;
            memcpy(fetched + sizeof fetched - below, &value, word);
        }
    }
    return (uint32_t)hash_u64(hash_saved_bytes(window, size) * 31 + callee->cfa) | 1;
}

static void take_fingerprints(struct stack_chain *chain, size_t from,
                              const struct unwind_input *input)
{
    for (size_t i = from; i < chain->links.count; i++) {
        struct stack_link *link = &chain->links.items[i];
        link->fingerprint = i + 1 < chain->links.count ? fingerprint(input, &link[1].frame) : 0;
    }
}

void join_take_fingerprints(struct stack_chain *last, const struct unwind_input *input)
{
    take_fingerprints(last, 0, input);
}

/** One more than the position of the link that is `frame`, or 0. */
static size_t links_up_to(const struct stack_chain *chain, const struct unwind_frame *frame)
{
    // Addresses fall from link to link, except at the root, which has none.
    size_t low = 0;
    for (size_t high = chain->links.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        uint64_t cfa = chain->links.items[middle].frame.cfa;
        if (!cfa || cfa >= frame->cfa)
            low = middle + 1;
        else
            high = middle;
    }
    const struct unwind_frame *found = low ? &chain->links.items[low - 1].frame : NULL;
    return found && frame->cfa && found->cfa == frame->cfa && found->function == frame->function
               ? low
               : 0;
}

bool join_to_last(struct stack_chain *last, struct callees *callees,
                  const struct unwind_input *input, const struct unwind_stack *stack)
{
    const struct unwind_frame *frames = stack->frames.items;
    size_t placed = stack->frames.count;
    while (placed && !frames[placed - 1].cfa)
        placed--;
    size_t count = placed > 1 ? links_up_to(last, &frames[placed - 1]) : 0;
    if (!count || !last->links.items[count - 1].fingerprint ||
        last->links.items[count - 1].fingerprint != fingerprint(input, &frames[placed - 2]))
        return false;
    stack_chain_replace(last, callees, count, frames, placed - 1);
    take_fingerprints(last, count - 1, input);
    return true;
}
