// What a link register makes harder. A return address may be in no stack at all, and a frame
// record may lie anywhere in its frame, so it tells nothing of the caller's stack pointer.
#include "unwind/step.h"

#define WORD UINT64_C(8)
#define STACK_ALIGNMENT 16
/** How far above a frame record its frame may end. */
#define MAX_FRAME_WORDS 2048
/** How many functions are searched for the call of a leaf, and how many calls in each. */
#define MAX_SEARCHED_CALLERS 8
#define MAX_CALLS 128
/** How far above a frame record a pointer to its function is looked for. */
#define MAX_POINTER_WORDS 64

static bool read_return_address(const struct unwind_input *input, uint64_t slot, uint64_t *ret)
{
    bool is_read = stack_read(&input->memory, slot, WORD, ret);
    *ret = is_read ? *ret & code_mask(input) : 0;
    return is_read;
}

static bool holds_return_address(const struct unwind_input *input, uint64_t slot)
{
    uint64_t avma;
    return read_return_address(input, slot, &avma) && can_return_to(input, avma);
}

static uint64_t return_slot(struct frame_layout layout, uint64_t sp)
{
    return sp + (uint64_t)layout.cfa_offset - (layout.words_above + 1U) * WORD;
}

bool is_frame_record(const struct unwind_input *input, uint64_t avma)
{
    uint64_t next;
    return stack_read(&input->memory, avma, WORD, &next) &&
           (!next ||
            (next - avma - 1 < MAX_FRAME_SIZE && holds_return_address(input, next + WORD)));
}

void settle_sp(const struct unwind_input *input, const struct step_recipe *recipe,
               struct frame_state *state, struct unwind_frame *callee)
{
    struct frame_layout layout = recipe->layout;
    struct frame_pointers frame = frame_pointers_of(input, state);
    if (!has_layout(recipe) || layout.cfa_from_fp || layout.returns_by_link)
        return;

    // Its own record tells, unless it has only saved the frame pointer, and uses a caller's.
    uint64_t by_record = frame.fp + WORD - return_slot(layout, 0);
    bool has_record = frame.fp_is_known && layout.fp_offset == -2 * (int)WORD &&
                      by_record - frame.sp < MAX_FRAME_SIZE;
    uint64_t sp = (frame.sp + STACK_ALIGNMENT - 1) & -(uint64_t)STACK_ALIGNMENT;
    uint64_t end = frame.sp + MAX_FRAME_WORDS * WORD;
    end = has_record ? MIN(end, by_record) : end;
    while (sp < end && !holds_return_address(input, return_slot(layout, sp)))
        sp += STACK_ALIGNMENT;
    callee->guessed |= sp < end || !has_record;
    callee->scanned |= !has_record;
    if (has_record || sp < end)
        callee->cfa = state->registers.values[input->arch->sp] = has_record ? by_record : sp;
}

enum link_role judge_link(const struct unwind_input *input, struct frame_pointers frame,
                          struct frame_layout *ret)
{
    const struct arch *arch = input->arch;
    uint64_t callee;
    uint64_t saved;
    if (!arch->follows_call(arch, input->space, frame.link, &callee))
        return LINK_IS_SPENT;
    enum reach reach = callee ? arch->layout_from_entry(arch, input->space, callee, frame.pc,
                                                        frame.fp_is_known, ret)
                              : REACH_MAYBE;
    if (reach == REACH_YES)
        return LINK_PROVES_LAYOUT;
    bool is_saved = frame.fp_is_known && read_return_address(input, frame.fp + WORD, &saved) &&
                    saved == frame.link;
    struct frame_layout unused;
    // Else it may be left from a call that this very function has made.
    if (reach == REACH_NO || is_saved ||
        arch->layout_from_entry(arch, input->space, frame.link, frame.pc, false, &unused) !=
            REACH_NO)
        return LINK_IS_SPENT;
    *ret = (struct frame_layout){ .returns_by_link = true };
    return LINK_MAY_RETURN;
}

/** The function that the call before `return_avma` led to, also through a PLT stub; or 0. */
static uint64_t find_callee(const struct unwind_input *input, uint64_t return_avma)
{
    uint64_t callee;
    if (input->arch->follows_call(input->arch, input->space, return_avma, &callee) && callee)
        return callee;
    uint64_t slot = input->arch->link->find_called_slot(input->space, return_avma);
    return slot && read_return_address(input, slot, &callee) ? callee : 0;
}

/** Looks in the function that returns by way of `slot` for a call of the leaf at `leaf_avma`. */
static bool find_call_of_leaf(const struct unwind_input *input, uint64_t entry, uint64_t slot,
                              uint64_t leaf_avma, struct frame_pointers *caller)
{
    const struct arch *arch = input->arch;
    struct call_site sites[MAX_CALLS];
    size_t count = arch->link->list_calls(input->space, entry, sites, MAX_CALLS);
    for (const struct call_site *site = sites; site < sites + count; site++) {
        struct frame_layout leaf;
        uint64_t callee = return_slot(site->layout, caller->sp) == slot
                              ? find_callee(input, site->return_avma)
                              : 0;
        if (callee &&
            arch->layout_from_entry(arch, input->space, callee, leaf_avma, false, &leaf) ==
                REACH_YES &&
            leaf.returns_by_link) {
            caller->pc = site->return_avma;
            return true;
        }
    }
    return false;
}

static bool is_function_start(const struct unwind_input *input, uint64_t avma)
{
    struct code_site site;
    return input->space->ops->find(input->space, avma, &site) && site.cfi == LUL_FOUND &&
           site.row.function_svma + site.load_bias == avma;
}

/**
 * For a function that was called through a pointer, and returns by way of `slot`. Its caller may
 * have kept the pointer, as the C library keeps that to main(). Of two that fit, neither is taken.
 */
static void find_call_by_pointer(const struct unwind_input *input, uint64_t slot,
                                 uint64_t leaf_avma, struct frame_pointers *caller)
{
    uint64_t avma;
    if (!read_return_address(input, slot, &avma) || find_callee(input, avma))
        return;
    uint64_t found = 0;
    for (unsigned i = 1;
         i <= MAX_POINTER_WORDS && read_return_address(input, slot + i * WORD, &avma); i++) {
        struct frame_pointers candidate = *caller;
        if (!is_function_start(input, avma) ||
            !find_call_of_leaf(input, avma, slot, leaf_avma, &candidate))
            continue;
        if (found && found != candidate.pc)
            return;
        found = candidate.pc;
    }
    caller->pc = found;
}

enum step_result step_without_link(const struct unwind_input *input, struct frame_layout layout,
                                   struct frame_state *state, struct unwind_frame *frame)
{
    const struct arch *arch = input->arch;
    struct frame_pointers leaf = frame_pointers_of(input, state);
    struct frame_pointers caller = { .sp = leaf.sp + (uint64_t)layout.cfa_offset };
    if (layout.cfa_from_fp)
        return STEP_NO_REGISTER;

    // The caller's own return address is on the stack, and the call before that one names it.
    uint64_t first_record = 0;
    unsigned searches = MAX_SEARCHED_CALLERS;
    uint64_t avma;
    uint64_t unused;
    uint8_t signal_layout;
    bool may_be_handler = false;
    for (uint64_t slot = caller.sp; searches && slot - caller.sp < MAX_FRAME_WORDS * WORD &&
                                    !caller.pc && read_return_address(input, slot, &avma);
         slot += WORD) {
        may_be_handler |=
            !first_record && find_signal_layout(arch, input->space, avma, &signal_layout);
        if (!arch->follows_call(arch, input->space, avma, &unused))
            continue;
        searches--;
        uint64_t entry = find_callee(input, avma);
        if (entry)
            find_call_of_leaf(input, entry, slot, leaf.pc, &caller);
        if (!first_record && is_frame_record(input, slot - WORD))
            first_record = slot - WORD;
    }
    // Above a signal handler, the first record is the kernel's, which skips the interrupted frame.
    if (!caller.pc && may_be_handler)
        return STEP_NO_REGISTER;
    if (!caller.pc && first_record)
        find_call_by_pointer(input, first_record + WORD, leaf.pc, &caller);
    // If the caller can't be named, its record still leads on.
    frame->scanned = !caller.pc;
    if (frame->scanned) {
        caller.sp = first_record + 2 * WORD;
        caller.fp_is_known = first_record &&
                             stack_read(&input->memory, first_record, WORD, &caller.fp) &&
                             read_return_address(input, first_record + WORD, &caller.pc);
        if (!caller.fp_is_known)
            return STEP_NO_REGISTER;
    }
    set_frame_pointers(arch, state, caller);
    state->sp_is_unsettled = state->skipped_a_frame = frame->scanned;
    frame->cfa = caller.sp;
    frame->guessed = true;
    return STEP_OK;
}
