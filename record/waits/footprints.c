#include "record/waits/footprints.h"

#include "source/system/snapshot.h"

#define MAX_FOOTPRINTS 16
/** These bits of an address are the same in its file and in the process. */
#define WITHIN_PAGE 0xfff

void footprints_deinit(struct footprints *prints)
{
    vector_for_each (print, prints)
        vector_deinit(&print->slots);
    vector_deinit(prints);
}

static bool read_low_half(const struct wait_site *site, uint64_t avma, uint32_t *ret)
{
    struct cursor stack = cursor_over(site->sample.stack);
    cursor_skip(&stack, avma - site->stack_avma);
    *ret = cursor_u32(&stack);
    return !stack.failed;
}

/** Looks through a frame from its top down, for the address to which it returns. */
static bool find_slot(const struct wait_site *site, struct address_range frame,
                      const struct profile_frame *caller, struct return_slot *ret)
{
    uint8_t step = site->sample.address_size;
    for (ret->avma = frame.end - step;
         ret->avma >= frame.start && read_low_half(site, ret->avma, &ret->low_half);
         ret->avma -= step)
        if (!((ret->low_half ^ (caller->svma + 1)) & WITHIN_PAGE))
            return true;
    return false;
}

static bool find_slots(struct footprint *print, const struct wait_site *site,
                       const struct unwind_stack *walk, const struct profile *profile)
{
    struct address_range frame = { .end = site->stack_avma };
    for (size_t i = 0; i + 1 < walk->frames.count; i++) {
        frame = (struct address_range){ frame.end, walk->frames.items[i].cfa };
        struct return_slot slot;
        if (!find_slot(site, frame, &profile->frames.items[walk->frames.items[i + 1].tag], &slot))
            return false;
        vector_push(&print->slots, slot);
    }
    return print->slots.count;
}

static void forget(struct footprints *prints, size_t index)
{
    vector_deinit(&prints->items[index].slots);
    vector_erase(prints, index, 1);
}

void footprints_learn(struct footprints *prints, const struct wait_site *site,
                      const struct unwind_stack *walk, const struct profile *profile,
                      struct wait_place place)
{
    for (size_t i = prints->count; i--;)
        if (prints->items[i].place.user_stack == place.user_stack &&
            prints->items[i].place.call == place.call)
            forget(prints, i);
    struct footprint print = { .place = place };
    if (walk->end != UNWIND_ROOT || !find_slots(&print, site, walk, profile)) {
        vector_deinit(&print.slots);
        return;
    }
    if (prints->count == MAX_FOOTPRINTS)
        forget(prints, 0);
    vector_push(prints, print);
}

uint64_t footprints_lowest(const struct footprints *prints)
{
    uint64_t lowest = 0;
    vector_for_each (print, prints)
        lowest = snapshot_lower_sp(lowest, print->slots.items->avma);
    return lowest;
}

static bool is_on_stack(const struct footprint *print, const struct wait_site *site)
{
    uint32_t found;
    vector_for_each (slot, &print->slots)
        if (!read_low_half(site, slot->avma, &found) || found != slot->low_half)
            return false;
    return true;
}

struct wait_place footprints_find(const struct footprints *prints, const struct wait_site *site)
{
    struct wait_place place = { 0 };
    size_t matches = 0;
    vector_for_each (print, prints) {
        if (is_on_stack(print, site)) {
            matches++;
            place = print->place;
            place.kind = STACK_KIND_GUESSED;
            place.is_recalled = true;
        }
    }
    return matches == 1 ? place : (struct wait_place){ 0 };
}
