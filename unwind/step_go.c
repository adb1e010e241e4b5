// Go's runtime runs parts of itself, the vdso and C code on the thread's own stack, and then goes
// back to the goroutine's. Its CFI tells nothing of that, but the frame pointer stays behind.
#include "unwind/step.h"

/** How large the frame of the function that asked for the switch may be. */
#define MAX_CALLER_WORDS 128
/** The functions that switch are short ones in assembly. */
#define MAX_SWITCHER_SIZE 512

/** Whether a return address in `slot` can be that of a caller whose frame record is at `fp`. */
static bool owns_record(const struct unwind_input *input, uint64_t avma, uint64_t slot, uint64_t fp)
{
    struct code_site site;
    size_t word = input->arch->address_size;
    return input->space->ops->find(input->space, avma - 1, &site) &&
           (site.cfi != LUL_FOUND || slot + (uint64_t)site.row.rule->cfa_offset == fp + word);
}

/** For a function that makes no record: the frame pointer is its caller's, a little further up. */
static bool find_return_below(const struct unwind_input *input, struct frame_pointers *frame)
{
    const struct arch *arch = input->arch;
    uint64_t avma;
    uint64_t callee;
    for (size_t words = 1; words <= MAX_CALLER_WORDS; words++) {
        uint64_t slot = frame->fp - words * arch->address_size;
        if (!stack_read(&input->memory, slot, arch->address_size, &avma))
            return false;
        if (arch->follows_call(arch, input->space, avma, &callee) &&
            frame->pc - callee < MAX_SWITCHER_SIZE &&
            arch->has_switched_stacks(arch, input->space, callee, frame->pc) &&
            owns_record(input, avma, slot, frame->fp)) {
            *frame = (struct frame_pointers){ avma, slot + arch->address_size, frame->fp,
                                              .fp_is_known = true };
            return true;
        }
    }
    return false;
}

static bool follow_record(const struct unwind_input *input, struct frame_pointers *frame)
{
    size_t word = input->arch->address_size;
    uint64_t callee;
    frame->sp = frame->fp + 2 * word;
    return stack_read(&input->memory, frame->fp + word, word, &frame->pc) &&
           stack_read(&input->memory, frame->fp, word, &frame->fp) &&
           input->arch->follows_call(input->arch, input->space, frame->pc, &callee);
}

/** With a link register, a frame record lies a word below its function's stack pointer. */
static bool leave_linked_frame(const struct unwind_input *input, uint64_t record,
                               struct frame_pointers *frame)
{
    struct frame_pointers caller = { .fp = record, .fp_is_known = true };
    if (!follow_record(input, &caller) || caller.fp <= record)
        return false;
    caller.sp = caller.fp + input->arch->address_size;
    *frame = caller;
    return true;
}

/** Before Go 1.21, the call into C leaves only the goroutine and its stack's depth behind. */
static bool return_from_c(const struct unwind_input *input, struct frame_pointers *frame)
{
    size_t word = input->arch->address_size;
    uint64_t goroutine;
    uint64_t depth;
    uint64_t stack_end;
    return stack_read(&input->memory, frame->sp, word, &goroutine) &&
           stack_read(&input->memory, frame->sp + word, word, &depth) && depth < MAX_FRAME_SIZE &&
           stack_read(&input->memory, goroutine + word, word, &stack_end) &&
           leave_linked_frame(input, stack_end - depth - word, frame);
}

enum step_result step_to_other_stack(const struct unwind_input *input, struct frame_state *state,
                                     struct unwind_frame *frame)
{
    const struct arch *arch = input->arch;
    struct frame_pointers pointers = frame_pointers_of(input, state);
    if (!pointers.fp_is_known)
        return STEP_CUT;
    // Not the true CFA, but near it, and known without a read: the joiner needs no more.
    frame->cfa = pointers.fp;
    if (arch->link
            ? !leave_linked_frame(input, pointers.fp, &pointers) && !return_from_c(input, &pointers)
            : !find_return_below(input, &pointers) && !follow_record(input, &pointers))
        return STEP_CUT;
    set_frame_pointers(arch, state, pointers);
    frame->guessed = true;
    return STEP_OK;
}
