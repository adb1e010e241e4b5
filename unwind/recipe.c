// Decides, once for each address, how to step from it.
#include "unwind/step.h"

#define X86_SYSCALL_SIZE 2

static bool layout_from_rule(const struct arch *arch, const struct lul_rule *rule,
                             struct frame_layout *ret)
{
    struct lul_column pc = rule->columns[rule->return_column];
    struct lul_column fp = rule->columns[arch->fp];
    struct lul_column sp = rule->columns[arch->sp];
    bool by_link = arch->link && rule->return_column == arch->link->column && pc.place == LUL_SAME;
    int32_t top = by_link ? 0 : pc.operand + arch->address_size;
    int32_t fp_offset = fp.place == LUL_SAME ? 0 : fp.operand - top;
    *ret = (struct frame_layout){
        .cfa_offset = rule->cfa_offset,
        .fp_offset = (int16_t)fp_offset,
        .cfa_from_fp = rule->cfa_register == arch->fp,
        .returns_by_link = by_link,
        .words_above = (uint16_t)(arch->link ? -top / arch->address_size : 0),
    };
    return !rule->is_signal_frame && !rule->cfa_expression &&
           (rule->cfa_register == arch->sp || ret->cfa_from_fp) &&
           (sp.place == LUL_SAME || (arch->link && sp.place == LUL_IS_OFFSET && !sp.operand)) &&
           (by_link || pc.place == LUL_AT_OFFSET) &&
           ret->words_above * arch->address_size == -top &&
           (fp.place == LUL_SAME ||
            (fp.place == LUL_AT_OFFSET && fp.operand < 0 && fp_offset == ret->fp_offset));
}

/** The size of the unbroken run of saved registers that begins with the return address. */
static uint8_t saved_size(const struct arch *arch, const struct lul_rule *rule)
{
    // Pushes go down from it. With a link register, it is saved lowest.
    int32_t first = rule->columns[rule->return_column].operand;
    unsigned slots = 0;
    int word_bits = __builtin_ctz(arch->address_size);
    for (size_t column = 0; column <= arch->pc; column++) {
        int32_t offset = rule->columns[column].operand;
        uint32_t distance = (uint32_t)(arch->link ? offset - first : -offset - arch->address_size);
        if (rule->columns[column].place == LUL_AT_OFFSET && distance < MAX_SAVED_SIZE)
            slots |= 1U << (distance >> word_bits);
    }
    return (uint8_t)(__builtin_ctz(~slots) * arch->address_size);
}

static void recipe_from_cfi(const struct arch *arch, const struct lul_rule *rule,
                            struct step_recipe *recipe)
{
    if (rule->columns[rule->return_column].place == LUL_UNDEFINED)
        recipe->kind = RECIPE_ROOT;
    else if (!layout_from_rule(arch, rule, &recipe->layout))
        recipe->kind = RECIPE_RULE;
    else
        recipe->kind = recipe->layout.returns_by_link ? RECIPE_LEAF : RECIPE_LAYOUT;
    if (!arch->link || recipe->kind == RECIPE_LAYOUT)
        recipe->saved_size = saved_size(arch, rule);
}

static bool delivers_exceptions(const struct arch *arch, const struct lul_rule *rule)
{
    for (uint32_t columns = arch->exception_registers; columns; columns &= columns - 1)
        if (rule->columns[__builtin_ctz(columns)].place != LUL_AT_OFFSET)
            return false;
    return !rule->is_signal_frame;
}

bool find_signal_layout(const struct arch *arch, struct code_space *space, uint64_t avma,
                        uint8_t *ret)
{
    struct span code = space->ops->code_at(space, avma);
    for (size_t i = 0; i < ARRAY_SIZE(arch->signal_layouts); i++) {
        struct span wanted = arch->signal_layouts[i].code;
        if (wanted.size && code.size >= wanted.size &&
            memcmp(code.data, wanted.data, wanted.size) == 0) {
            *ret = (uint8_t)i;
            return true;
        }
    }
    return false;
}

bool starts_fiber(const struct arch *arch, struct code_space *space, uint64_t avma,
                  uint64_t *start_ret)
{
    struct code_site site;
    uint64_t callee;
    if (!space->ops->find(space, avma, &site))
        return false;
    if (site.dialect && site.dialect->starts_fiber &&
        site.dialect->starts_fiber(arch, space, avma, start_ret))
        return true;
    if (site.cfi != LUL_FOUND || site.row.rule->is_signal_frame ||
        avma - site.load_bias - site.row.function_svma > 1 ||
        arch->follows_call(arch, space, avma, &callee))
        return false;
    *start_ret = site.row.function_svma + site.load_bias;
    return true;
}

static bool analyse(const struct arch *arch, struct code_space *space, struct code_address address,
                    bool use_fp, struct frame_layout *ret)
{
    if (arch->layout_from_exit(arch, space, address, ret))
        return true;
    uint64_t entry =
        arch->link && address.is_return ? arch->link->find_entry(space, address.avma) : 0;
    return entry &&
           arch->layout_from_entry(arch, space, entry, address.avma, use_fp, ret) == REACH_YES;
}

/**
 * Where the trampoline starts whose system call is at `avma`, or ends there; else 0. While the
 * kernel carries the call out, the address is past the trampoline, and so past its CFI.
 */
static uint64_t find_calling_trampoline(const struct arch *arch, struct code_space *space,
                                        uint64_t avma, uint8_t *layout_ret)
{
    size_t call_size = arch->link ? arch->link->instruction_size : X86_SYSCALL_SIZE;
    for (size_t i = 0; i < ARRAY_SIZE(arch->signal_layouts); i++) {
        const struct signal_layout *layout = &arch->signal_layouts[i];
        if (!layout->code.size || layout->pops)
            continue;
        for (uint64_t end = avma; end - avma <= call_size; end += call_size)
            if (find_signal_layout(arch, space, end - layout->code.size, layout_ret) &&
                *layout_ret == i)
                return end - layout->code.size;
    }
    return 0;
}

/** Where the trampoline that `address` is in starts, or 0. */
static uint64_t find_trampoline(const struct arch *arch, struct code_space *space,
                                struct code_address address, const struct code_site *site,
                                uint8_t *layout_ret)
{
    if (find_signal_layout(arch, space, address.avma, layout_ret))
        return address.avma;
    bool begins_function =
        site->cfi == LUL_FOUND && address.avma == site->row.function_svma + site->load_bias;
    return address.is_return || site->is_jit || begins_function
               ? 0
               : find_calling_trampoline(arch, space, address.avma, layout_ret);
}

/** Before version 15, clang's CFI for AArch64 holds only where a function can call. */
static void recipe_for_interruption(const struct arch *arch, struct code_space *space,
                                    uint64_t avma, uint64_t start, struct step_recipe *recipe)
{
    if (recipe->kind != RECIPE_LAYOUT && recipe->kind != RECIPE_LEAF)
        return;
    if (recipe->kind == RECIPE_LEAF && arch->link->is_after_clone(space, avma)) {
        recipe->kind = RECIPE_CLONING;
    } else if (arch->link->mend_layout(space, start, avma, &recipe->layout)) {
        recipe->kind = RECIPE_MENDED;
        recipe->saved_size = 0;
    }
}

bool make_recipe(const struct arch *arch, struct code_space *space, struct code_address address,
                 struct step_recipe *ret, bool *is_jit_ret)
{
    struct code_site site;
    uint64_t avma = lookup_avma(address);
    if (!space->ops->find(space, avma, &site))
        return false;
    *ret = (struct step_recipe){ .cfi = site.cfi };
    *is_jit_ret = site.is_jit;
    if (site.dialect && site.dialect->walk) {
        ret->kind = RECIPE_MANAGED;
        return true;
    }

    uint64_t start = avma;
    bool no_call_leads_here = false;
    bool may_be_special = true;
    if (site.cfi == LUL_FOUND) {
        recipe_from_cfi(arch, site.row.rule, ret);
        start = site.row.function_svma + site.load_bias;
        // The CFI that some kernels give AArch64's trampoline skips the interrupted function.
        no_call_leads_here = site.row.rule->is_signal_frame && !arch->link;
        may_be_special = avma == start || address.avma == site.row.svmas.end + site.load_bias ||
                         site.row.rule->is_signal_frame || (site.dialect && !address.is_return);
        if (delivers_exceptions(arch, site.row.rule) &&
            arch->is_entering_handler(arch, space, address))
            ret->kind = ret->kind == RECIPE_LAYOUT && (ret->layout.cfa_from_fp || arch->link)
                            ? RECIPE_THROWING
                            : RECIPE_OVERWRITTEN;
        ret->starts_thread = ret->kind == RECIPE_ROOT && address.is_return && !site.dialect &&
                             arch->starts_thread(arch, space, address.avma, site.entry_avma);
        if (arch->link && !address.is_return && !site.dialect)
            recipe_for_interruption(arch, space, avma, start, ret);
    }

    if (may_be_special && !no_call_leads_here) {
        uint64_t trampoline = find_trampoline(arch, space, address, &site, &ret->signal_layout);
        if (trampoline) {
            ret->kind = RECIPE_SIGNAL;
            start = trampoline;
            size_t size = arch->signal_layouts[ret->signal_layout].code.size;
            address.avma = MIN(address.avma, start + size - 1); // where its symbol covers it
            no_call_leads_here = true;
        } else if (address.is_return && starts_fiber(arch, space, address.avma, &start)) {
            ret->kind = RECIPE_ROOT;
            no_call_leads_here = true;
        } else if (site.cfi != LUL_FOUND) {
            // A runtime that moves stacks can leave frame pointers stale, as Go did before 1.21.
            ret->kind = analyse(arch, space, address, !site.dialect, &ret->layout) ? RECIPE_ANALYSED
                                                                                   : RECIPE_UNKNOWN;
            if (arch->link && ret->kind == RECIPE_ANALYSED && !ret->layout.returns_by_link)
                ret->saved_size = arch->address_size;
        }
    }
    if (site.dialect && !no_call_leads_here)
        site.dialect->mend(arch, space, address, site.cfi == LUL_FOUND ? start : 0, ret);
    ret->function = (uint32_t)(start - site.load_bias);
    ret->tag = space->ops->tag(space, no_call_leads_here ? address.avma : avma, start);
    return true;
}
