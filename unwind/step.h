// One step of a walk, from a frame to its caller. Private to unwind/ and to dialects.
#pragma once

#include "unwind/walk.h"

/** No frame is larger. A CFA further off than this is nonsense, not a cut stack. */
#define MAX_FRAME_SIZE (1024 * MIB)

/** A frame's registers, which a step turns into its caller's. */
struct frame_state {
    struct unwind_registers registers;
    bool pc_is_return;
    /** The stack pointer is only a lower bound. See settle_sp(). */
    bool sp_is_unsettled;
    /** Its callee is a function that could not be named. */
    bool skipped_a_frame;
};

/** The registers that nearly every step makes do with. */
struct frame_pointers {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    bool fp_is_known;
    /** The link register, without its signature; 0 if it isn't known. */
    uint64_t link;
};

enum step_result {
    STEP_OK,
    STEP_ROOT,
    STEP_CUT,
    STEP_NONSENSE,
    STEP_NO_REGISTER, // or a word below the stack pointer, which the kernel doesn't copy
    STEP_OVERWRITTEN,
};

enum recipe_kind {
    RECIPE_LAYOUT,    // CFI that `layout` expresses: the fast path
    RECIPE_LEAF,      // likewise, with the return address in the link register
    RECIPE_MENDED,    // the code has shown the CFI to be out of step, and `layout` is from there
    RECIPE_CLONING,   // as RECIPE_LEAF in the thread that calls clone(), and a root in the new one
    RECIPE_RULE,      // CFI that needs the whole rule
    RECIPE_ROOT,      // the outermost frame
    RECIPE_OWN_STACK, // likewise, as it seems: it has left another stack for good
    RECIPE_DIALECT,   // only the code's dialect knows the way
    RECIPE_MANAGED,   // likewise, and it makes the frames too: the recipe has no tag
    RECIPE_THROWING, // as RECIPE_LAYOUT, but a handler's registers are being written over the saved
                     // ones
    RECIPE_OVERWRITTEN, // later on, when it has left its frame for the handler
    RECIPE_SIGNAL,      // a signal trampoline without CFI, of the kind `signal_layout`
    RECIPE_ANALYSED,    // no CFI; `layout` comes from reading the code, and has to be checked
    RECIPE_UNKNOWN,     // no CFI, and the code doesn't tell
};

/** How to step from one address. */
struct step_recipe {
    struct frame_layout layout;
    /** These three go into the struct unwind_frame. */
    uint32_t tag;
    uint32_t function;
    uint8_t saved_size;
    /** An enum recipe_kind. */
    uint8_t kind;
    uint8_t signal_layout;
    /** An enum lul_status. */
    uint8_t cfi : 2;
    /** Without CFI: how often code was analysed in vain, with a frame record at hand. */
    uint8_t futile_scans : 2;
    /** For the end of a chain: whether the function has been found never to return. */
    bool exit_is_known : 1;
    bool never_returns : 1;
    /** A dialect knows that it has a frame record, though its CFI goes by the stack pointer. */
    bool has_record : 1;
    /** See `ends_at_thread_start` in struct unwind_stack. */
    bool starts_thread : 1;
};

/** How the code of a runtime departs from the ways of C, and from its own CFI. */
struct dialect {
    /** See starts_fiber(). */
    bool (*starts_fiber)(const struct arch *arch, struct code_space *space, uint64_t avma,
                         uint64_t *start_ret);
    /** Corrects a new recipe, which is then cached. `start` is that of the function, or 0. */
    void (*mend)(const struct arch *arch, struct code_space *space, struct code_address address,
                 uint64_t start, struct step_recipe *recipe);
    /** For RECIPE_DIALECT. */
    enum step_result (*step)(const struct unwind_input *input, struct frame_state *state,
                             struct unwind_frame *frame);

    // A runtime that describes all of its frames has these two, and none of the above.
    /** Adds frames, each with its tag, until `state` is that of other code. */
    enum step_result (*walk)(const struct dialect *dialect, const struct unwind_input *input,
                             struct frame_state *state, struct unwind_stack *stack);
    /** For an address that comes without a stack. */
    uint32_t (*tag)(const struct dialect *dialect, const struct unwind_input *input,
                    struct code_address address);
};

/** Whether `layout` is the way to the caller. */
static inline bool has_layout(const struct step_recipe *recipe)
{
    return 1U << recipe->kind &
           (1U << RECIPE_LAYOUT | 1U << RECIPE_LEAF | 1U << RECIPE_MENDED | 1U << RECIPE_CLONING |
            1U << RECIPE_THROWING | 1U << RECIPE_ANALYSED);
}

static inline struct code_address frame_address(const struct arch *arch,
                                                const struct frame_state *state)
{
    return (struct code_address){ state->registers.values[arch->pc], state->pc_is_return };
}

static inline struct frame_pointers frame_pointers_of(const struct unwind_input *input,
                                                      const struct frame_state *state)
{
    const struct arch *arch = input->arch;
    const uint64_t *values = state->registers.values;
    uint64_t known = state->registers.known;
    bool has_link = arch->link && known >> arch->link->column & 1;
    return (struct frame_pointers){ values[arch->pc], values[arch->sp], values[arch->fp],
                                    known >> arch->fp & 1,
                                    has_link ? values[arch->link->column] & code_mask(input) : 0 };
}

/** Makes `state` that of a caller of which nothing else is known. */
static inline void set_frame_pointers(const struct arch *arch, struct frame_state *state,
                                      struct frame_pointers caller)
{
    state->registers.values[arch->pc] = caller.pc;
    state->registers.values[arch->sp] = caller.sp;
    state->registers.values[arch->fp] = caller.fp;
    state->registers.known = UINT64_C(1) << arch->pc | UINT64_C(1) << arch->sp |
                             (uint64_t)caller.fp_is_known << arch->fp;
    state->pc_is_return = true;
    state->sp_is_unsettled = false;
}

/** Makes the recipe for an address. Returns false where nothing executable is mapped. */
bool make_recipe(const struct arch *arch, struct code_space *space, struct code_address address,
                 struct step_recipe *ret, bool *is_jit_ret);

/** Whether the code at `avma` is one of the architecture's `signal_layouts`, and which. */
bool find_signal_layout(const struct arch *arch, struct code_space *space, uint64_t avma,
                        uint8_t *ret);

/** Whether the frame's code is that which starts a program or a thread. */
bool is_outermost(const struct unwind_input *input, const struct frame_state *state);

/** Whether a function may return to `avma`, by the code there. */
bool can_return_to(const struct unwind_input *input, uint64_t avma);

/**
 * makecontext(), Go and other runtimes of fibers start a stack with a return address that no call
 * left there: the start of the function that ends the fiber, or one byte into it.
 */
bool starts_fiber(const struct arch *arch, struct code_space *space, uint64_t avma,
                  uint64_t *start_ret);

// A step moves to the caller only if it succeeds. It sets the frame's CFA as soon as that is known.

ALWAYS_INLINE enum step_result follow_layout(const struct stack_memory *memory, size_t word,
                                             struct frame_layout layout,
                                             struct frame_pointers *frame, uint64_t *cfa_ret)
{
    if (UNLIKELY(layout.cfa_from_fp && !frame->fp_is_known))
        return STEP_NO_REGISTER;
    uint64_t cfa = (layout.cfa_from_fp ? frame->fp : frame->sp) + (uint64_t)layout.cfa_offset;
    if (UNLIKELY(cfa - frame->sp - 1 >= MAX_FRAME_SIZE))
        return STEP_NONSENSE;
    *cfa_ret = cfa;

    if (UNLIKELY(!stack_read(memory, cfa - word, word, &frame->pc)))
        return STEP_CUT;
    // An epilogue's CFI keeps naming the slot that the register was just popped from.
    uint64_t fp_slot = cfa + (uint64_t)layout.fp_offset;
    if (layout.fp_offset && fp_slot >= frame->sp)
        frame->fp_is_known = stack_read(memory, fp_slot, word, &frame->fp);
    frame->sp = cfa;
    return STEP_OK;
}

/** Likewise where there is a link register. Return addresses are cut down to `mask`. */
ALWAYS_INLINE enum step_result follow_linked_layout(const struct stack_memory *memory,
                                                    uint64_t mask, struct frame_layout layout,
                                                    struct frame_pointers *frame, uint64_t *cfa_ret)
{
    const size_t word = sizeof(uint64_t);
    if (UNLIKELY(layout.cfa_from_fp && !frame->fp_is_known))
        return STEP_NO_REGISTER;
    uint64_t cfa = (layout.cfa_from_fp ? frame->fp : frame->sp) + (uint64_t)layout.cfa_offset;
    if (UNLIKELY(cfa - frame->sp - !layout.returns_by_link >= MAX_FRAME_SIZE))
        return STEP_NONSENSE;
    if (UNLIKELY(layout.returns_by_link && !frame->link))
        return STEP_NO_REGISTER;
    *cfa_ret = cfa;

    uint64_t top = cfa - layout.words_above * word;
    if (layout.returns_by_link)
        frame->pc = frame->link;
    else if (UNLIKELY(!stack_read(memory, top - word, word, &frame->pc)))
        return STEP_CUT;
    if (layout.fp_offset)
        frame->fp_is_known = stack_read(memory, top + (uint64_t)layout.fp_offset, word, &frame->fp);
    frame->pc &= mask;
    frame->sp = cfa;
    frame->link = 0;
    return STEP_OK;
}

static inline enum step_result follow_any_layout(const struct unwind_input *input,
                                                 struct frame_layout layout,
                                                 struct frame_pointers *frame, uint64_t *cfa_ret)
{
    return input->arch->link
               ? follow_linked_layout(&input->memory, code_mask(input), layout, frame, cfa_ret)
               : follow_layout(&input->memory, input->arch->address_size, layout, frame, cfa_ret);
}

/** Restores every register that the CFI describes. A `cfa` other than 0 overrides the rule's. */
enum step_result step_by_rule(const struct unwind_input *input, struct frame_state *state,
                              uint64_t *cfa);

enum step_result step_out_of_signal(const struct unwind_input *input,
                                    const struct signal_layout *layout, struct frame_state *state);

/** For a frame with no usable CFI. It may improve `recipe`, and sets the frame's `guessed`. */
enum step_result step_without_cfi(const struct unwind_input *input, struct step_recipe *recipe,
                                  struct frame_state *state, struct unwind_frame *frame);

/**
 * For a frame whose CFI ended in `failure`: it is wrong, as around inline assembly that pushes, or
 * needs a value that is lost. The step is always a guess.
 */
enum step_result step_despite_cfi(const struct unwind_input *input, enum step_result failure,
                                  struct frame_state *state, struct unwind_frame *frame);

/** For RECIPE_THROWING. The step is always a guess. */
enum step_result step_while_throwing(const struct unwind_input *input, struct frame_layout layout,
                                     struct frame_state *state, struct unwind_frame *frame);

// Only where there is a link register.

/** Whether the two words at `avma` begin with a pointer to another frame record, or with 0. */
bool is_frame_record(const struct unwind_input *input, uint64_t avma);

/** Finds the stack pointer of a frame whose `callee` was left by its frame record alone. */
void settle_sp(const struct unwind_input *input, const struct step_recipe *recipe,
               struct frame_state *state, struct unwind_frame *callee);

enum link_role {
    LINK_IS_SPENT,      // the frame's return address is elsewhere
    LINK_PROVES_LAYOUT, // the call before it leads here
    LINK_MAY_RETURN,    // nothing speaks against it
};

/** What the link register means to a frame whose code doesn't show how it returns. */
enum link_role judge_link(const struct unwind_input *input, struct frame_pointers frame,
                          struct frame_layout *ret);

/** For a leaf whose link register is lost, as that of a blocked thread is. Always a guess. */
enum step_result step_without_link(const struct unwind_input *input, struct frame_layout layout,
                                   struct frame_state *state, struct unwind_frame *frame);
