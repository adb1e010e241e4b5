// Go's runtime runs parts of itself, the vdso and C code on the thread's own stack, and then goes
// back to the goroutine's. Its CFI tells nothing of that, but the frame pointer stays behind.
#include "runtime/go/goroutine.h"
#include "runtime/runtime.h"
#include "symbols/go_table.h"
#include "unwind/step.h"

/** How large the frame of the function that asked for the switch may be. */
#define MAX_CALLER_WORDS 128
/** The functions that switch are short ones in assembly. */
#define MAX_SWITCHER_SIZE 512
/** How far into a function its CFI is checked against the code. */
#define MAX_ASSEMBLY_SIZE 256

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

/** Whether the call before `avma` leads to `pc`. */
static bool call_leads_to(const struct unwind_input *input, uint64_t avma, uint64_t pc)
{
    const struct arch *arch = input->arch;
    uint64_t callee;
    struct frame_layout unused;
    return arch->follows_call(arch, input->space, avma, &callee) &&
           pc - callee < MAX_SWITCHER_SIZE &&
           arch->layout_from_entry(arch, input->space, callee, pc, false, &unused) != REACH_NO;
}

static bool follow_record(const struct unwind_input *input, uint64_t record,
                          struct frame_pointers *frame)
{
    size_t word = input->arch->address_size;
    struct frame_pointers caller = { .fp_is_known = true };
    if (!stack_read(&input->memory, record + word, word, &caller.pc) ||
        !stack_read(&input->memory, record, word, &caller.fp) ||
        !call_leads_to(input, caller.pc, frame->pc) || (input->arch->link && caller.fp <= record))
        return false;
    // With a link register, a frame record lies a word below its function's stack pointer.
    caller.sp = input->arch->link ? caller.fp + word : record + 2 * word;
    *frame = caller;
    return true;
}

/** Whether the frame pointer is 0 or on the thread's own stack, and so of no goroutine. */
static bool has_lost_goroutine(const struct unwind_input *input, struct frame_pointers frame)
{
    return !frame.fp || frame.fp - input->memory.avma < input->memory.bytes.size;
}

/** Before Go 1.21, a call into C on AArch64 leaves only the goroutine and its depth behind. */
static bool return_from_c(const struct unwind_input *input, struct frame_pointers *frame)
{
    size_t word = input->arch->address_size;
    uint64_t goroutine;
    uint64_t depth;
    uint64_t stack_end;
    if (!stack_read(&input->memory, frame->sp, word, &goroutine) ||
        !stack_read(&input->memory, frame->sp + word, word, &depth) || depth >= MAX_FRAME_SIZE)
        return false;
    return stack_read(&input->memory, goroutine + word, word, &stack_end) &&
           follow_record(input, stack_end - depth - word, frame);
}

static bool find_goroutine(const struct unwind_input *input, struct frame_pointers *frame)
{
    if (follow_record(input, frame->fp, frame))
        return true;
    if (!input->arch->link)
        return find_return_below(input, frame);
    return has_lost_goroutine(input, *frame) && return_from_c(input, frame);
}

/** The step is always a guess. */
static enum step_result step_to_other_stack(const struct unwind_input *input,
                                            struct frame_state *state, struct unwind_frame *frame)
{
    struct frame_pointers pointers = frame_pointers_of(input, state);
    if (!pointers.fp_is_known || !find_goroutine(input, &pointers))
        return STEP_CUT;
    frame->cfa = pointers.sp;
    set_frame_pointers(input->arch, state, pointers);
    frame->guessed = true;
    return STEP_OK;
}

/** On AArch64, Go's CFI goes wrong where its assembly makes room before it calls C. */
static void mend_assembly(const struct arch *arch, struct code_space *space, uint64_t avma,
                          uint64_t start, struct step_recipe *recipe)
{
    struct frame_layout real;
    if (avma - start < MAX_ASSEMBLY_SIZE &&
        arch->layout_from_entry(arch, space, start, avma, false, &real) == REACH_YES &&
        !real.returns_by_link &&
        (real.cfa_offset != recipe->layout.cfa_offset ||
         real.words_above != recipe->layout.words_above)) {
        recipe->kind = RECIPE_MENDED;
        recipe->layout = real;
    }
}

static void mend(const struct arch *arch, struct code_space *space, struct code_address address,
                 uint64_t start, struct step_recipe *recipe)
{
    // Every function that has a frame saves the frame pointer, though its CFI doesn't say so.
    int record_size = 2 * arch->address_size;
    if (recipe->kind == RECIPE_LAYOUT && arch->address_size == 8 &&
        recipe->layout.cfa_offset >= record_size) {
        recipe->layout.fp_offset = (int16_t)-record_size;
        recipe->has_record = true;
    }

    bool came_over = start && arch->has_switched_stacks(arch, space, start, address.avma);
    if ((came_over || !start) && arch->has_switched_stacks(arch, space, 0, address.avma))
        recipe->kind = RECIPE_DIALECT; // it will go back to the stack that the frame pointer is on
    else if (came_over && address.is_return) // a leaf may be back on its own stack already
        recipe->kind = RECIPE_OWN_STACK;
    else if (arch->link && recipe->kind == RECIPE_LAYOUT)
        mend_assembly(arch, space, address.avma, start, recipe);
}

static bool starts_goroutine(const struct arch *arch, struct code_space *space, uint64_t avma,
                             uint64_t *start_ret)
{
    if (!arch->is_goroutine_exit(space, avma))
        return false;
    *start_ret = avma - (arch->link ? arch->link->instruction_size : 1);
    return true;
}

static bool compiled(const struct elf_file *file)
{
    return elf_file_section(file, ".go.buildinfo");
}

/** The table of the module in which a walk last broke. */
struct last_table {
    const struct elf_file *file;
    struct go_table *table;
};

static void last_table_deinit(void *last)
{
    go_table_destroy(((struct last_table *)last)->table);
}

static bool is_root(struct runtime_instance *self, const struct profile_frame *frame)
{
    struct last_table *last = self->own;
    vector_for_each (mapping, &self->mappings) {
        if (mapping->module_id != frame->module || !mapping->file)
            continue;
        if (last->file != mapping->file) {
            go_table_destroy(last->table);
            *last = (struct last_table){ mapping->file, go_table_create(mapping->file) };
        }
        return last->table && go_table_is_root(last->table, frame->svma);
    }
    return false;
}

/** Stripping takes away the CFI that marks the runtime's roots, but not Go's own table. */
static void end_at_root(struct runtime_instance *self, const struct unwind_input *input,
                        struct unwind_stack *stack)
{
    (void)input;
    if (stack->end == UNWIND_ROOT || stack->end == UNWIND_CUT)
        return;
    // A guess may have gone past a thread's first function, into the code that started the thread.
    for (size_t count = stack->frames.count; count && count + 1 >= stack->frames.count; count--)
        if (is_root(self, &self->host->profile->frames.items[stack->frames.items[count - 1].tag]))
            stack->end = UNWIND_ROOT;
}

const struct runtime runtime_go = {
    .compiled = compiled,
    .dialect = &(const struct dialect){ starts_goroutine, mend, .step = step_to_other_stack },
    .lives_in = compiled,
    .brief = brief_on_goroutines,
    .own_size = sizeof(struct last_table),
    .deinit_own = last_table_deinit,
    .amend_stack = end_at_root,
};
