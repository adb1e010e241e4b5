#include "unwind/unwinder.h"

#include "base/alloc.h"
#include "unwind/recipe_cache.h"

struct unwinder {
    struct recipe_cache cache;
};

struct walk {
    struct unwinder *unwinder;
    const struct unwind_input *input;
    struct unwind_stack *stack;
    /** Follow whole rules even where the fast path would do, so that no register is lost. */
    bool keep_registers;
};

struct unwinder *unwinder_create(void)
{
    struct unwinder *unwinder = xmalloc(sizeof *unwinder);
    recipe_cache_init(&unwinder->cache);
    return unwinder;
}

struct unwinder *unwinder_create_reader(const struct unwinder *owner)
{
    struct unwinder *reader = xmalloc(sizeof *reader);
    recipe_cache_init_borrowed(&reader->cache, &owner->cache);
    return reader;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (unwinder)
        recipe_cache_deinit(&unwinder->cache);
    free(unwinder);
}

/** Returns NULL where nothing executable is mapped. Valid until the next recipe is looked up. */
static struct step_recipe *find_recipe(const struct walk *walk, struct code_address address)
{
    struct cached_recipe *slot = recipe_cache_get(&walk->unwinder->cache, walk->input, address);
    return slot ? &slot->recipe : NULL;
}

static inline struct unwind_frame frame_of(const struct step_recipe *recipe, bool has_link)
{
    size_t from_return = (recipe->layout.words_above + 1U) * sizeof(uint64_t);
    return (struct unwind_frame){ .tag = recipe->tag,
                                  .function = recipe->function,
                                  .saved_gap = has_link ? from_return - recipe->saved_size : 0,
                                  .saved_size = recipe->saved_size };
}

static struct unwind_frame *push_frame(const struct walk *walk, const struct step_recipe *recipe)
{
    vector_push(&walk->stack->frames, frame_of(recipe, walk->input->arch->link));
    return &vector_last(&walk->stack->frames);
}

static struct unwind_frame *push_unknown_frame(const struct walk *walk)
{
    struct code_space *space = walk->input->space;
    uint64_t least_cfa = vector_last(&walk->stack->frames).cfa;
    vector_push(&walk->stack->frames,
                { .cfa = least_cfa, .tag = space->ops->tag(space, 0, 0), .guessed = true });
    return &vector_last(&walk->stack->frames);
}

static enum step_result follow_recipe(const struct walk *walk, const struct step_recipe *recipe,
                                      struct frame_state *state, uint64_t *cfa)
{
    const struct unwind_input *input = walk->input;
    if (recipe->kind == RECIPE_SIGNAL)
        return step_out_of_signal(input, &input->arch->signal_layouts[recipe->signal_layout],
                                  state);
    if (recipe->kind != RECIPE_MENDED && (recipe->kind != RECIPE_LEAF || walk->keep_registers))
        return step_by_rule(input, state, cfa);
    struct frame_pointers pointers = frame_pointers_of(input, state);
    enum step_result result = follow_any_layout(input, recipe->layout, &pointers, cfa);
    set_frame_pointers(input->arch, state, pointers);
    return result;
}

/** Steps by CFI. Where that leads to no code, `state` stays as it was. */
static enum step_result step_with_cfi(const struct walk *walk, const struct step_recipe *recipe,
                                      struct frame_state *state, struct unwind_frame *frame)
{
    const struct unwind_input *input = walk->input;
    struct frame_state caller = *state;
    enum step_result result = follow_recipe(walk, recipe, &caller, &frame->cfa);
    if (result != STEP_OK)
        return result;
    struct code_address address = frame_address(input->arch, &caller);
    // Some runtimes end a stack with 0. In a leaf, wrong CFI is the only likely cause.
    if (address.avma == 0 && state->pc_is_return && caller.pc_is_return)
        return STEP_ROOT;
    if (!find_recipe(walk, address))
        return STEP_NONSENSE;
    *state = caller;
    return STEP_OK;
}

/** CFI that misses a push finds a 0 too. Then the code shows where the real address is. */
static enum step_result step_past_zero(const struct unwind_input *input, struct frame_state *state,
                                       struct unwind_frame *frame)
{
    if (input->may_be_stale)
        return STEP_NONSENSE;
    struct frame_state caller = *state;
    if (step_despite_cfi(input, STEP_NONSENSE, &caller, frame) == STEP_OK && !frame->scanned) {
        *state = caller;
        return STEP_OK;
    }
    frame->guessed = true;
    frame->scanned = false;
    return STEP_ROOT;
}

static const struct dialect *dialect_at(const struct unwind_input *input,
                                        struct code_address address)
{
    struct code_site site;
    return input->space->ops->find(input->space, lookup_avma(address), &site) ? site.dialect : NULL;
}

static enum step_result step_in_dialect(const struct unwind_input *input, struct frame_state *state,
                                        struct unwind_frame *frame)
{
    const struct dialect *dialect = dialect_at(input, frame_address(input->arch, state));
    return dialect ? dialect->step(input, state, frame) : STEP_NONSENSE;
}

static enum step_result walk_managed_frames(const struct walk *walk, struct frame_state *state)
{
    const struct dialect *dialect =
        dialect_at(walk->input, frame_address(walk->input->arch, state));
    walk->stack->ends_at_thread_start = false;
    return dialect ? dialect->walk(dialect, walk->input, state, walk->stack) : STEP_NONSENSE;
}

static enum step_result step_slowly(const struct walk *walk, struct step_recipe *recipe,
                                    struct frame_state *state, struct unwind_frame *frame)
{
    switch ((enum recipe_kind)recipe->kind) {
    case RECIPE_ROOT:
    case RECIPE_OWN_STACK:
        frame->guessed = recipe->kind == RECIPE_OWN_STACK;
        return STEP_ROOT;
    case RECIPE_DIALECT:
        return step_in_dialect(walk->input, state, frame);
    case RECIPE_THROWING:
        return step_while_throwing(walk->input, recipe->layout, state, frame);
    case RECIPE_OVERWRITTEN:
        return STEP_OVERWRITTEN;
    case RECIPE_ANALYSED:
    case RECIPE_UNKNOWN:
        return step_without_cfi(walk->input, recipe, state, frame);
    case RECIPE_CLONING:
        if (is_outermost(walk->input, state))
            return STEP_ROOT;
        break;
    case RECIPE_LAYOUT:
    case RECIPE_LEAF:
    case RECIPE_MANAGED:
    case RECIPE_MENDED:
    case RECIPE_RULE:
    case RECIPE_SIGNAL:
        break;
    }

    enum step_result result = step_with_cfi(walk, recipe, state, frame);
    if (result == STEP_ROOT)
        return step_past_zero(walk->input, state, frame);
    bool is_wrong = result == STEP_NONSENSE && !walk->input->may_be_stale;
    if (!is_wrong && !(result == STEP_NO_REGISTER && walk->keep_registers))
        return result;
    enum step_result rescued = step_despite_cfi(walk->input, result, state, frame);
    return rescued == STEP_OK || rescued == STEP_ROOT ? rescued : result;
}

static enum unwind_end end_of(enum step_result result, enum lul_status cfi)
{
    if (result == STEP_ROOT)
        return UNWIND_ROOT;
    if (result == STEP_CUT)
        return UNWIND_CUT;
    if (result == STEP_OVERWRITTEN)
        return UNWIND_OVERWRITTEN;
    if (cfi != LUL_FOUND)
        return cfi == LUL_DAMAGED ? UNWIND_DAMAGED_CFI : UNWIND_NO_CFI;
    return result == STEP_NO_REGISTER ? UNWIND_NO_REGISTER : UNWIND_NONSENSE;
}

/**
 * The fast path: adds frames while each has a simple layout that leads to known code. It leaves
 * `state` at the first frame that is otherwise, and doesn't add that one.
 */
ALWAYS_INLINE void walk_quickly(const struct walk *walk, struct frame_state *state, size_t word,
                                bool has_link)
{
    const struct unwind_input *input = walk->input;
    const struct step_recipe *recipe = find_recipe(walk, frame_address(input->arch, state));
    struct frame_pointers pointers = frame_pointers_of(input, state);
    // Local copies stay in registers, which stores through `next` might otherwise change.
    const struct stack_memory memory = input->memory;
    struct recipe_cache *cache = &walk->unwinder->cache;
    uint64_t mask = code_mask(input);
    struct unwind_stack *stack = walk->stack;
    vector_reserve(&stack->frames, UNWIND_MAX_FRAMES - stack->frames.count);
    struct unwind_frame *first = stack->frames.items + stack->frames.count;
    struct unwind_frame *last = stack->frames.items + UNWIND_MAX_FRAMES - 1;
    struct unwind_frame *next = first;
    for (; recipe && recipe->kind == RECIPE_LAYOUT && next < last; next++) {
        struct frame_pointers caller = pointers;
        *next = frame_of(recipe, has_link);
        enum step_result result =
            has_link ? follow_linked_layout(&memory, mask, recipe->layout, &caller, &next->cfa)
                     : follow_layout(&memory, word, recipe->layout, &caller, &next->cfa);
        if (result != STEP_OK ||
            !(recipe = recipe_cache_get_caller(cache, input, caller.pc, caller.sp)))
            break;
        pointers = caller;
    }
    stack->frames.count += (size_t)(next - first);
    if (next > first)
        set_frame_pointers(input->arch, state, pointers);
}

__attribute__((noinline)) static void walk_pushed_frames(const struct walk *walk,
                                                         struct frame_state *state)
{
    // With a constant size, each read of the stack is one load.
    if (walk->input->arch->address_size == sizeof(uint64_t))
        walk_quickly(walk, state, sizeof(uint64_t), false);
    else
        walk_quickly(walk, state, sizeof(uint32_t), false);
}

__attribute__((noinline)) static void walk_linked_frames(const struct walk *walk,
                                                         struct frame_state *state)
{
    walk_quickly(walk, state, sizeof(uint64_t), true);
}

struct unwind_lead unwinder_lead(struct unwinder *reader, const struct unwind_input *input,
                                 struct unwind_stack *stack)
{
    struct walk walk = { reader, input, stack, .keep_registers = false };
    struct frame_state state = { .registers = input->registers };
    stack->frames.count = 0;
    const struct step_recipe *recipe = find_recipe(&walk, frame_address(input->arch, &state));
    if (recipe && recipe->kind == RECIPE_LEAF &&
        step_with_cfi(&walk, recipe, &state, push_frame(&walk, recipe)) != STEP_OK)
        return (struct unwind_lead){ 0 };
    (input->arch->link ? walk_linked_frames : walk_pushed_frames)(&walk, &state);
    struct frame_pointers next = frame_pointers_of(input, &state);
    return (struct unwind_lead){
        stack->frames.items, stack->frames.count, next.pc, next.sp, next.fp, next.fp_is_known
    };
}

static void take_lead(const struct walk *walk, struct frame_state *state)
{
    struct unwind_lead *lead = &walk->stack->lead;
    vector_append(&walk->stack->frames, lead->frames, lead->count);
    set_frame_pointers(
        walk->input->arch, state,
        (struct frame_pointers){ lead->pc, lead->sp, lead->fp, .fp_is_known = lead->fp_is_known });
    lead->count = 0;
}

static enum unwind_end walk_frames(const struct walk *walk)
{
    struct unwind_stack *stack = walk->stack;
    struct frame_state state = { .registers = walk->input->registers };
    stack->frames.count = 0;
    stack->guessed = stack->ends_at_thread_start = false;
    if (stack->lead.count)
        take_lead(walk, &state);
    while (stack->frames.count < UNWIND_MAX_FRAMES) {
        if (!walk->keep_registers)
            (walk->input->arch->link ? walk_linked_frames : walk_pushed_frames)(walk, &state);
        struct step_recipe *recipe = find_recipe(walk, frame_address(walk->input->arch, &state));
        if (!recipe)
            return stack->frames.count ? UNWIND_NONSENSE : UNWIND_UNMAPPED;
        if (recipe->kind == RECIPE_MANAGED) {
            enum step_result result = walk_managed_frames(walk, &state);
            if (result != STEP_OK)
                return result == STEP_CUT ? UNWIND_CUT : UNWIND_UNDESCRIBED;
            continue;
        }
        enum lul_status cfi = recipe->cfi;
        stack->ends_at_thread_start = recipe->starts_thread;
        struct unwind_frame *frame = push_frame(walk, recipe);
        enum step_result result = step_slowly(walk, recipe, &state, frame);
        stack->guessed |= frame->guessed;
        if (state.skipped_a_frame)
            frame = push_unknown_frame(walk);
        if (state.sp_is_unsettled &&
            (recipe = find_recipe(walk, frame_address(walk->input->arch, &state))))
            settle_sp(walk->input, recipe, &state, frame);
        state.sp_is_unsettled = state.skipped_a_frame = false;
        stack->guessed |= frame->guessed;
        if (result != STEP_OK)
            return end_of(result, cfi);
    }
    return UNWIND_CUT;
}

/** A scan is borne out only by the walk that follows it. */
static void drop_scanned_callers(struct unwind_stack *stack)
{
    for (size_t i = 0; i < stack->frames.count; i++) {
        if (stack->frames.items[i].scanned) {
            stack->frames.count = i + 1;
            stack->end = UNWIND_NO_CFI;
        }
    }
}

void unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input,
                   struct unwind_stack *stack)
{
    struct walk walk = { unwinder, input, stack, .keep_registers = false };
    if (!stack->lead.count)
        recipe_cache_prefetch(&unwinder->cache, input);
    // Most frames of the last walk are still there. Their steps load while the leaf's is sought.
    vector_for_each (frame, &stack->frames)
        __builtin_prefetch(recent_slot(&unwinder->cache, frame->cfa));
    stack->end = walk_frames(&walk);
    if (stack->end == UNWIND_NO_REGISTER) {
        walk.keep_registers = true;
        stack->end = walk_frames(&walk);
    }
    if (stack->guessed && stack->end != UNWIND_ROOT && stack->end != UNWIND_CUT)
        drop_scanned_callers(stack);
}

/** The C library calls main() and threads from functions that keep no frame pointer. */
static bool can_end_chain(const struct walk *walk, struct step_recipe *recipe,
                          struct code_address address)
{
    const struct unwind_input *input = walk->input;
    struct frame_layout unused;
    if (!recipe->exit_is_known)
        recipe->never_returns =
            !input->arch->layout_from_exit(input->arch, input->space, address, &unused);
    recipe->exit_is_known = true;
    return recipe->never_returns;
}

static bool lacks_frame_record(const struct arch *arch, const struct step_recipe *recipe)
{
    // With a link register, gcc's CFI stays with the stack pointer though there is a record.
    if (recipe->kind == RECIPE_ANALYSED || (arch->link && has_layout(recipe)))
        return recipe->layout.fp_offset != -2 * arch->address_size ||
               recipe->layout.returns_by_link;
    return (recipe->kind == RECIPE_LAYOUT || recipe->kind == RECIPE_RULE) &&
           !recipe->layout.cfa_from_fp && !recipe->has_record;
}

void unwinder_follow_chain(struct unwinder *unwinder, const struct unwind_input *input,
                           struct span chain, struct unwind_stack *stack)
{
    struct walk walk = { unwinder, input, stack, false };
    stack->frames.count = 0;
    stack->guessed = stack->ends_at_thread_start = false;
    stack->end = UNWIND_UNMAPPED;
    uint64_t link =
        frame_pointers_of(input, &(struct frame_state){ .registers = input->registers }).link;
    bool link_is_next = false;
    for (struct cursor cursor = cursor_over(chain); link_is_next || cursor_left(&cursor);) {
        struct code_address address = { link_is_next ? link : cursor_u64(&cursor),
                                        stack->frames.count > 0 };
        if (address.is_return)
            address.avma &= code_mask(input);
        struct step_recipe *recipe = find_recipe(&walk, address);
        if (!recipe)
            return;
        stack->guessed |= stack->frames.count && vector_last(&stack->frames).guessed;
        struct unwind_frame *frame = push_frame(&walk, recipe);
        const struct dialect *manager =
            recipe->kind == RECIPE_MANAGED ? dialect_at(input, address) : NULL;
        if (manager)
            frame->tag = manager->tag(manager, input, address);
        link_is_next =
            link && !address.is_return && has_layout(recipe) && recipe->layout.returns_by_link;
        frame->guessed = !link_is_next && lacks_frame_record(input->arch, recipe);
        bool is_root = recipe->kind == RECIPE_ROOT || (address.is_return && frame->guessed &&
                                                       can_end_chain(&walk, recipe, address));
        stack->end = is_root ? UNWIND_ROOT : UNWIND_CUT;
        if (recipe->kind == RECIPE_ROOT)
            return;
    }
}
