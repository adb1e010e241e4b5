// The full path: a step that follows a whole CFI rule, or the kernel's signal frame.
#include "lul/expression.h"
#include "unwind/step.h"

/** Linux maps nothing below vm.mmap_min_addr. */
#define LOWEST_STACK (64 * KIB)
/** Two stacks are at least a guard page apart. */
#define STACK_DISTANCE (4 * KIB)

struct rule_step {
    const struct lul_row *row;
    struct lul_frame frame;
    const struct stack_memory *memory;
    uint64_t sp;
    uint64_t cfa;
    bool wanted_red_zone;
};

static bool read_stack(void *context, uint64_t avma, size_t size, uint64_t *ret)
{
    struct rule_step *step = context;
    // Further down is other memory, such as where OCaml keeps the way to a fiber's parent.
    bool is_red_zone = step->sp - avma - 1 < STACK_DISTANCE;
    step->wanted_red_zone |= is_red_zone;
    return !is_red_zone && stack_read(step->memory, avma, size, ret);
}

static enum lul_outcome find_cfa(struct rule_step *step)
{
    const struct lul_rule *rule = step->row->rule;
    if (rule->cfa_expression)
        return lul_evaluate(step->row->expressions[rule->cfa_expression], &step->frame, NULL,
                            &step->cfa);
    enum lul_outcome outcome = lul_frame_register(&step->frame, rule->cfa_register, &step->cfa);
    step->cfa += (uint64_t)rule->cfa_offset;
    return outcome;
}

static enum lul_outcome load_saved(const struct rule_step *step, unsigned column, uint64_t slot,
                                   bool by_expression, uint64_t *ret)
{
    // In an epilogue, a register that was popped keeps its rule. The slot is then below the stack
    // pointer; or above the CFA, where the rule of a realigned frame is based on that register.
    const struct lul_rule *rule = step->row->rule;
    bool popped = step->sp - slot - 1 < STACK_DISTANCE || (by_expression && slot >= step->cfa);
    if (popped && !rule->is_signal_frame && column != rule->return_column)
        return lul_frame_register(&step->frame, column, ret);
    return stack_read(step->memory, slot, step->frame.address_size, ret) ? LUL_OK
                                                                         : LUL_UNREADABLE_MEMORY;
}

static enum lul_outcome restore(const struct rule_step *step, unsigned column, uint64_t *ret)
{
    struct lul_column rule = step->row->rule->columns[column];
    switch ((enum lul_place)rule.place) {
    case LUL_SAME:
        return lul_frame_register(&step->frame, column, ret);
    case LUL_UNDEFINED:
        return LUL_UNKNOWN_REGISTER;
    case LUL_AT_OFFSET:
        return load_saved(step, column, step->cfa + (uint64_t)rule.operand, false, ret);
    case LUL_IS_OFFSET:
        *ret = step->cfa + (uint64_t)rule.operand;
        return LUL_OK;
    case LUL_IN_REGISTER:
        return lul_frame_register(&step->frame, (uint64_t)rule.operand, ret);
    case LUL_AT_EXPRESSION:
    case LUL_IS_EXPRESSION:
        break;
    }
    enum lul_outcome outcome =
        lul_evaluate(step->row->expressions[rule.operand], &step->frame, &step->cfa, ret);
    if (outcome != LUL_OK || rule.place == LUL_IS_EXPRESSION)
        return outcome;
    return load_saved(step, column, *ret, true, ret);
}

static enum step_result result_of(enum lul_outcome outcome)
{
    static const enum step_result results[] = {
        [LUL_OK] = STEP_OK,
        [LUL_UNKNOWN_REGISTER] = STEP_NO_REGISTER,
        [LUL_UNREADABLE_MEMORY] = STEP_CUT,
        [LUL_INVALID] = STEP_NONSENSE,
    };
    return results[outcome];
}

/** A function that calls on a fresh stack keeps its CFA in a register that points at the old one.
 */
static bool is_on_other_stack(const struct arch *arch, const struct rule_step *step)
{
    const struct lul_rule *rule = step->row->rule;
    return (rule->cfa_expression || rule->cfa_register != arch->sp) &&
           step->cfa % arch->address_size == 0 && step->cfa >= LOWEST_STACK &&
           step->sp - step->cfa > STACK_DISTANCE;
}

/** A return address is in its own frame. The CFI of glibc's lazy binding on AArch64 leaves it out.
 */
static uint64_t size_above_cfa(const struct arch *arch, const struct lul_rule *rule)
{
    struct lul_column pc = rule->columns[rule->return_column];
    return arch->link && pc.place == LUL_AT_OFFSET && pc.operand >= 0 && !rule->is_signal_frame
               ? (uint64_t)pc.operand + arch->address_size
               : 0;
}

enum step_result step_by_rule(const struct unwind_input *input, struct frame_state *state,
                              uint64_t *cfa)
{
    const struct arch *arch = input->arch;
    struct code_site site;
    if (!input->space->ops->find(input->space, lookup_avma(frame_address(arch, state)), &site) ||
        site.cfi != LUL_FOUND)
        return STEP_NONSENSE;
    const struct lul_rule *rule = site.row.rule;
    struct rule_step step = {
        .row = &site.row,
        .frame = { state->registers.values, state->registers.known, site.load_bias,
                   arch->address_size, read_stack, &step },
        .memory = &input->memory,
        .cfa = *cfa,
        .sp = state->registers.values[arch->sp],
    };
    enum lul_outcome outcome = step.cfa ? LUL_OK : find_cfa(&step);
    if (outcome != LUL_OK)
        return step.wanted_red_zone ? STEP_NO_REGISTER : result_of(outcome);

    // Stacks grow down, except where a signal or longjmp() leads from one to another.
    bool sp_has_rule = rule->columns[arch->sp].place != LUL_SAME;
    bool may_leave_stack = rule->is_signal_frame || sp_has_rule || is_on_other_stack(arch, &step);
    uint64_t least_size = state->pc_is_return ? 1 : 0; // a leaf may have popped its return address
    if ((rule->columns[rule->return_column].place == LUL_SAME && !arch->link) ||
        (!may_leave_stack && step.cfa - step.sp - least_size >= MAX_FRAME_SIZE))
        return STEP_NONSENSE;
    *cfa = step.cfa;

    struct unwind_registers caller = { .known = UINT64_C(1) << arch->pc | UINT64_C(1) << arch->sp };
    caller.values[arch->sp] = step.cfa + size_above_cfa(arch, rule);
    outcome = restore(&step, rule->return_column, &caller.values[arch->pc]);
    if (outcome == LUL_OK && sp_has_rule)
        outcome = restore(&step, arch->sp, &caller.values[arch->sp]);
    if (outcome != LUL_OK)
        return result_of(outcome);
    for (unsigned column = 0; column < arch->pc; column++)
        if (column != arch->sp && restore(&step, column, &caller.values[column]) == LUL_OK)
            caller.known |= UINT64_C(1) << column;
    caller.values[arch->pc] &= code_mask(input);
    if (arch->link && !rule->is_signal_frame) // the call has overwritten it
        caller.known &= ~(UINT64_C(1) << arch->link->column);
    *state = (struct frame_state){ caller, .pc_is_return = !rule->is_signal_frame };
    return STEP_OK;
}

enum step_result step_out_of_signal(const struct unwind_input *input,
                                    const struct signal_layout *layout, struct frame_state *state)
{
    const struct arch *arch = input->arch;
    uint64_t sp = state->registers.values[arch->sp];
    struct frame_pointers interrupted = { .fp_is_known = true };
    if (!stack_read(&input->memory, sp + layout->pc_offset, arch->address_size, &interrupted.pc) ||
        !stack_read(&input->memory, sp + layout->sp_offset, arch->address_size, &interrupted.sp) ||
        !stack_read(&input->memory, sp + layout->fp_offset, arch->address_size, &interrupted.fp))
        return STEP_CUT;
    set_frame_pointers(arch, state, interrupted);
    state->pc_is_return = false;
    for (size_t column = 0; layout->first_offset && column < arch->pc; column++)
        if (stack_read(&input->memory, sp + layout->first_offset + column * arch->address_size,
                       arch->address_size, &state->registers.values[column]))
            state->registers.known |= UINT64_C(1) << column;
    return STEP_OK;
}
