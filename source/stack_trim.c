#include "source/stack_trim.h"

#include "source/machine.h"

void stack_trim_learn(struct stack_trim *trim, struct stack_base base)
{
    trim->bases[base.tid % STACK_TRIM_SLOTS] = base;
}

/** Returns false where the sample doesn't tell. */
static bool find_sp(const struct sample_event *sample, uint64_t *ret)
{
    uint64_t earlier = sample->register_mask & (REGISTER_BIT(REGISTER_SP) - 1);
    struct cursor registers =
        cursor_at(sample->registers, sizeof *ret * (size_t)__builtin_popcountll(earlier));
    *ret = cursor_u64(&registers);
    return sample->register_mask & REGISTER_BIT(REGISTER_SP) && !registers.failed;
}

void stack_trim_apply(const struct stack_trim *trim, struct event *event)
{
    const struct stack_base *base = &trim->bases[event->tid % STACK_TRIM_SLOTS];
    struct sample_event *sample = &event->sample;
    uint64_t sp;
    if (base->tid != event->tid || !find_sp(sample, &sp) || sp >= base->end_avma ||
        base->end_avma - sp >= sample->stack.size)
        return;
    struct cursor mark = cursor_at(sample->stack, base->mark_avma - sp);
    if (cursor_u64(&mark) != base->mark || mark.failed)
        return;
    sample->trimmed_bytes = (uint32_t)(sample->stack.size - (base->end_avma - sp));
    sample->stack.size -= sample->trimmed_bytes;
}
