// Steps across code that has no CFI. Whatever the method, the caller's address must follow a call.
#include "unwind/step.h"

/** How far up the stack a scan looks for a return address. */
#define MAX_SCAN_WORDS 2048
/** How many functions one scan may analyse. */
#define MAX_SCAN_ANALYSES 8
/** After this many at one address, the frame record is taken with no more analysis. */
#define MAX_FUTILE_SCANS 3
/** Past this many return addresses, it is likelier that some were live than that all were stale. */
#define MAX_PASSED_ADDRESSES 4
/** The ABIs of x86 align the stack to this at a call that leaves the compiler's sight. */
#define CALL_ALIGNMENT 16
/** The most that a function may realign its stack by. */
#define MAX_REALIGNMENT 4096
/** Of a program's addresses on x86-64, with five levels of page tables. */
#define ADDRESS_BITS 56

struct guess {
    const struct unwind_input *input;
    struct frame_pointers frame;
    /** By the last layout that was tried. */
    struct frame_pointers caller;
    uint64_t cfa;
    bool scanned;
    /** With a link register: that layout tells where the return address is, but not the CFA. */
    bool is_unsettled;
};

static bool is_return_address(const struct unwind_input *input, uint64_t avma, uint64_t *callee_ret)
{
    return input->arch->follows_call(input->arch, input->space, avma, callee_ret);
}

static bool is_in_jit(const struct unwind_input *input, uint64_t avma)
{
    struct code_site site;
    return input->space->ops->find(input->space, avma, &site) && site.is_jit;
}

/** Signal handlers and fibers return to addresses that follow no call. So do many interpreters. */
bool can_return_to(const struct unwind_input *input, uint64_t avma)
{
    uint64_t unused;
    uint8_t layout;
    return is_return_address(input, avma, &unused) || is_in_jit(input, avma) ||
           find_signal_layout(input->arch, input->space, avma, &layout) ||
           starts_fiber(input->arch, input->space, avma, &unused) ||
           input->arch->is_outermost(input->arch, input->space, (struct code_address){ avma, true },
                                     &input->registers, 0);
}

/** Moves the CFA from above a copy of the return address to above the original. */
static enum step_result undo_realignment(struct guess *guess)
{
    size_t size = guess->input->arch->address_size;
    uint64_t word;
    for (uint64_t slot = guess->cfa; slot - guess->cfa <= MAX_REALIGNMENT; slot += size) {
        if (!stack_read(&guess->input->memory, slot, size, &word))
            return STEP_CUT;
        if (word == guess->caller.pc) {
            guess->cfa = guess->caller.sp = slot + size;
            return STEP_OK;
        }
    }
    return STEP_NONSENSE;
}

static enum step_result try_layout(struct guess *guess, struct frame_layout layout)
{
    guess->caller = guess->frame;
    guess->is_unsettled = false;
    enum step_result result = follow_any_layout(guess->input, layout, &guess->caller, &guess->cfa);
    // AArch64's ABI ends the chain with a record of zeros.
    if (result == STEP_OK && guess->input->arch->link && !guess->caller.pc &&
        !(layout.fp_offset && guess->caller.fp))
        return STEP_ROOT;
    if (result == STEP_OK && !can_return_to(guess->input, guess->caller.pc))
        return STEP_NONSENSE;
    return result == STEP_OK && layout.is_realigned ? undo_realignment(guess) : result;
}

static struct frame_layout frame_record(const struct arch *arch)
{
    int16_t size = (int16_t)(2 * arch->address_size);
    return (struct frame_layout){ size, (int16_t)-size, .cfa_from_fp = true };
}

/** For a layout that doesn't come from the frame's code. */
static enum step_result try_generic_layout(struct guess *guess, struct frame_layout layout)
{
    enum step_result result = try_layout(guess, layout);
    guess->is_unsettled = guess->input->arch->link;
    return result;
}

/** Whether the frame pointer points at the record of the frame that `layout` led out of. */
static bool agrees_with_frame_pointer(const struct guess *guess, struct frame_layout layout)
{
    const struct arch *arch = guess->input->arch;
    if (layout.returns_by_link) // with no frame at all, there is nothing to get wrong
        return layout.cfa_offset == 0;
    uint64_t top = guess->cfa - (uint64_t)layout.words_above * arch->address_size;
    return layout.fp_offset == frame_record(arch).fp_offset && guess->frame.fp_is_known &&
           guess->frame.fp == top + (uint64_t)layout.fp_offset;
}

/** Whether the caller that a scan found has a caller in turn, as a stale one seldom does. */
static bool leads_on(const struct guess *guess)
{
    const struct unwind_input *input = guess->input;
    if (input->arch->link)
        return is_frame_record(input, guess->cfa - 2 * sizeof(uint64_t));
    struct code_site site;
    if (!input->space->ops->find(input->space, guess->caller.pc - 1, &site))
        return false;
    if (site.cfi != LUL_FOUND)
        return true;
    struct frame_state next = { 0 };
    set_frame_pointers(input->arch, &next, guess->caller);
    uint64_t cfa = 0;
    enum step_result result = step_by_rule(input, &next, &cfa);
    if (result != STEP_OK)
        return result != STEP_NONSENSE;
    return can_return_to(input, next.registers.values[input->arch->pc]);
}

static enum reach layout_from_entry(const struct guess *guess, uint64_t entry,
                                    struct frame_layout *ret)
{
    const struct unwind_input *input = guess->input;
    return input->arch->layout_from_entry(input->arch, input->space, entry, guess->frame.pc,
                                          guess->frame.fp_is_known, ret);
}

struct scan {
    /** Some word was a return address. */
    bool saw_return_address;
    /** `layout` is that of a function that was called from the stack and leads to this frame. */
    bool is_proven;
    /** `layout` leads to a call that may have come here, such as one through a pointer. */
    bool is_plausible;
    struct frame_layout layout;
};

/** Looks through the stack for the frame's return address, up to the CFA `limit`. */
static struct scan scan_stack(struct guess *guess, uint64_t limit, unsigned analyses)
{
    const struct unwind_input *input = guess->input;
    const struct arch *arch = input->arch;
    struct scan scan = { 0 };

    unsigned passed = 0;
    for (int32_t words = 1; words <= MAX_SCAN_WORDS; words++) {
        struct frame_layout layout = { .cfa_offset = words * arch->address_size };
        if (arch->link)
            layout.fp_offset = frame_record(arch).fp_offset;
        uint64_t cfa = guess->frame.sp + (uint64_t)layout.cfa_offset;
        uint64_t word;
        uint64_t callee;
        if (cfa > limit ||
            !stack_scan(&input->memory, cfa - arch->address_size, arch->address_size, &word))
            return scan;
        if (!is_return_address(input, word & code_mask(input), &callee))
            continue;
        scan.saw_return_address = true;
        passed++;

        struct frame_layout analysed;
        enum reach reach = callee ? REACH_NO : REACH_MAYBE;
        if (callee && analyses) {
            analyses--;
            reach = layout_from_entry(guess, callee, &analysed);
        }
        if (reach == REACH_YES && try_layout(guess, analysed) == STEP_OK)
            return (struct scan){ true, .is_proven = true, .layout = analysed };
        if (reach != REACH_NO && !scan.is_plausible && passed <= MAX_PASSED_ADDRESSES &&
            cfa % CALL_ALIGNMENT == 0 && try_layout(guess, layout) == STEP_OK && leads_on(guess)) {
            scan.is_plausible = true;
            scan.layout = layout;
        }
    }
    scan.saw_return_address = true; // for all we know
    return scan;
}

/** For a frame whose own code doesn't show how it returns. */
static enum step_result search(struct guess *guess, struct step_recipe *recipe, bool *guessed_ret)
{
    const struct arch *arch = guess->input->arch;
    struct frame_layout by_link;
    enum link_role role =
        guess->frame.link ? judge_link(guess->input, guess->frame, &by_link) : LINK_IS_SPENT;
    if (role != LINK_IS_SPENT && try_layout(guess, by_link) == STEP_OK) {
        guess->is_unsettled = role == LINK_MAY_RETURN;
        *guessed_ret = guess->is_unsettled || !agrees_with_frame_pointer(guess, by_link);
        return STEP_OK;
    }

    enum step_result by_record = try_generic_layout(guess, frame_record(arch));
    // A scan would pass over the return addresses into code that can't be read.
    *guessed_ret = true;
    struct code_space *space = guess->input->space;
    if (!space->ops->code_at(space, guess->frame.pc).size)
        return is_in_jit(guess->input, guess->frame.pc) ? by_record : STEP_NONSENSE;
    bool is_futile = by_record == STEP_OK && recipe->futile_scans == MAX_FUTILE_SCANS;
    bool has_record = by_record == STEP_OK || by_record == STEP_ROOT;
    struct scan scan = scan_stack(guess, has_record ? guess->frame.fp : UINT64_MAX,
                                  is_futile ? 0 : MAX_SCAN_ANALYSES);

    if (scan.is_proven) {
        recipe->kind = RECIPE_ANALYSED;
        recipe->layout = scan.layout;
        *guessed_ret = !agrees_with_frame_pointer(guess, scan.layout);
        return STEP_OK;
    }
    if (by_record == STEP_ROOT && !scan.saw_return_address)
        return STEP_ROOT;
    if (by_record == STEP_OK) {
        // The record may be a caller's, but only if this frame's return address lies below it.
        *guessed_ret = scan.saw_return_address;
        recipe->futile_scans += scan.saw_return_address && !is_futile;
        return try_generic_layout(guess, frame_record(arch));
    }
    guess->scanned = scan.is_plausible;
    if (scan.is_plausible)
        return try_generic_layout(guess, scan.layout);
    return by_record == STEP_CUT && !scan.saw_return_address ? STEP_CUT : STEP_NONSENSE;
}

bool is_outermost(const struct unwind_input *input, const struct frame_state *state)
{
    struct code_address address = frame_address(input->arch, state);
    struct code_site site;
    return input->space->ops->find(input->space, lookup_avma(address), &site) &&
           input->arch->is_outermost(input->arch, input->space, address, &state->registers,
                                     site.entry_avma);
}

enum step_result step_without_cfi(const struct unwind_input *input, struct step_recipe *recipe,
                                  struct frame_state *state, struct unwind_frame *frame)
{
    struct guess guess = { .input = input, .frame = frame_pointers_of(input, state) };
    enum step_result result =
        recipe->kind == RECIPE_ANALYSED ? try_layout(&guess, recipe->layout) : STEP_NONSENSE;
    bool guessed = !agrees_with_frame_pointer(&guess, recipe->layout);
    bool is_cloning = input->arch->link && !state->pc_is_return; // its layout leads to the parent
    if (result == STEP_ROOT || ((result != STEP_OK || is_cloning) && is_outermost(input, state)))
        return STEP_ROOT;
    if (result == STEP_NO_REGISTER && recipe->layout.returns_by_link && !state->pc_is_return)
        return step_without_link(input, recipe->layout, state, frame);
    if (result != STEP_OK && result != STEP_CUT)
        result = search(&guess, recipe, &guessed);

    if (result == STEP_OK) {
        // A scan doesn't tell where the frame pointer was saved, if the frame used it for other
        // things.
        if (guess.scanned &&
            guess.caller.fp - guess.caller.sp > MAX_SCAN_WORDS * input->arch->address_size)
            guess.caller.fp_is_known = false;
        set_frame_pointers(input->arch, state, guess.caller);
        state->sp_is_unsettled = guess.is_unsettled;
        frame->guessed = guessed;
        frame->scanned = guess.scanned;
    }
    frame->cfa = guess.cfa;
    return result;
}

/** Code that aligns its stack keeps the old stack pointer, which points at the return address. */
static bool find_saved_sp(struct guess *guess, struct frame_layout *ret)
{
    const struct unwind_input *input = guess->input;
    size_t size = input->arch->address_size;
    uint64_t sp = guess->frame.sp;
    uint64_t end = sp + MAX_SCAN_WORDS * size;
    uint64_t word;
    for (uint64_t slot = sp; slot < end && stack_scan(&input->memory, slot, size, &word);
         slot += size) {
        *ret = (struct frame_layout){ .cfa_offset = (int32_t)(word + size - sp) };
        if (word > slot && word - slot <= MAX_REALIGNMENT && try_layout(guess, *ret) == STEP_OK &&
            leads_on(guess))
            return true;
    }
    return false;
}

/** Finds a layout that needs nothing that the frame lacks. */
static bool find_other_layout(struct guess *guess, struct code_address address,
                              struct frame_layout *ret)
{
    const struct unwind_input *input = guess->input;
    if (input->arch->layout_from_exit(input->arch, input->space, address, ret) &&
        (guess->frame.fp_is_known || !ret->cfa_from_fp))
        return true;
    struct code_site site;
    if (!input->space->ops->find(input->space, lookup_avma(address), &site) ||
        site.cfi != LUL_FOUND)
        return false;
    return site.row.rule->cfa_expression
               ? find_saved_sp(guess, ret)
               : layout_from_entry(guess, site.row.function_svma + site.load_bias, ret) ==
                     REACH_YES;
}

static bool has_return_in_register(const struct unwind_input *input, struct code_address address)
{
    struct code_site site;
    return input->space->ops->find(input->space, lookup_avma(address), &site) &&
           site.cfi == LUL_FOUND &&
           site.row.rule->columns[site.row.rule->return_column].place == LUL_IN_REGISTER;
}

/**
 * Whether `layout` agrees with the CFI, whose CFA is `cfa`, and both lead to a word that can't be
 * an address. Some libraries of fibers end a stack with one.
 */
static bool finds_end_mark(struct guess *guess, struct frame_layout layout, uint64_t cfa)
{
    const struct arch *arch = guess->input->arch;
    return !arch->link && arch->address_size == sizeof(uint64_t) &&
           try_layout(guess, layout) == STEP_NONSENSE && cfa && guess->cfa == cfa &&
           guess->caller.pc >> ADDRESS_BITS;
}

enum step_result step_despite_cfi(const struct unwind_input *input, enum step_result failure,
                                  struct frame_state *state, struct unwind_frame *frame)
{
    const struct arch *arch = input->arch;
    struct guess guess = { .input = input, .frame = frame_pointers_of(input, state) };
    if (has_return_in_register(input, frame_address(arch, state)))
        return failure; // whatever the stack holds is stale
    struct step_recipe recipe = { .kind = RECIPE_UNKNOWN };
    if (find_other_layout(&guess, frame_address(arch, state), &recipe.layout))
        recipe.kind = RECIPE_ANALYSED;
    if (recipe.kind == RECIPE_ANALYSED && failure == STEP_NONSENSE &&
        finds_end_mark(&guess, recipe.layout, frame->cfa)) {
        frame->guessed = true;
        return STEP_ROOT;
    }

    struct frame_state by_rule = *state;
    enum step_result result = step_without_cfi(input, &recipe, state, frame);
    frame->guessed = result == STEP_OK || result == STEP_ROOT;
    // Where only the CFA was missing, the rule still tells where the registers are.
    if (result == STEP_OK && failure == STEP_NO_REGISTER &&
        step_by_rule(input, &by_rule, &frame->cfa) == STEP_OK &&
        by_rule.registers.values[arch->pc] == state->registers.values[arch->pc])
        *state = by_rule;
    return result;
}

/** Replaces the frame pointer, which may be that of any of the frame's callers, by its own. */
static void descend_records(const struct unwind_input *input, struct frame_pointers *frame)
{
    size_t size = input->arch->address_size;
    frame->fp_is_known &= frame->fp - frame->sp < MAX_SCAN_WORDS * size;
    uint64_t word;
    uint64_t unused;
    for (uint64_t slot = frame->fp - 2 * size;
         frame->fp_is_known && slot - frame->sp < frame->fp - frame->sp; slot -= size)
        if (stack_read(&input->memory, slot, size, &word) && word == frame->fp &&
            stack_read(&input->memory, slot + size, size, &word) &&
            is_return_address(input, word, &unused))
            frame->fp = slot;
}

enum step_result step_while_throwing(const struct unwind_input *input, struct frame_layout layout,
                                     struct frame_state *state, struct unwind_frame *frame)
{
    struct guess guess = { .input = input, .frame = frame_pointers_of(input, state) };
    enum step_result result = try_layout(&guess, layout);
    if (result != STEP_OK)
        return result == STEP_NONSENSE ? STEP_OVERWRITTEN : result;

    // The return address is overwritten last, with a copy of the one into the handler's function.
    // Until then, there is no telling whose frame pointer is saved beside it.
    struct frame_pointers caller = guess.caller;
    frame->cfa = guess.cfa;
    frame->guessed = true;
    if (input->arch->link) { // the two are overwritten together, and the record is then the way on
        set_frame_pointers(input->arch, state, caller);
        state->sp_is_unsettled = true;
        return STEP_OK;
    }
    size_t size = input->arch->address_size;
    uint64_t word;
    for (uint64_t slot = guess.cfa;
         slot - guess.cfa < MAX_SCAN_WORDS * size && stack_scan(&input->memory, slot, size, &word);
         slot += size) {
        guess.caller.sp = slot + size;
        if (word == caller.pc && leads_on(&guess)) {
            caller = guess.caller;
            break;
        }
    }
    descend_records(input, &caller);
    set_frame_pointers(input->arch, state, caller);
    return STEP_OK;
}
