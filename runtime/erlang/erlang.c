// On x86-64, the code of Erlang's JIT runs on the stack of the Erlang process, which ends in an
// address that no call left there. To call C, it changes to the stack of the scheduler's thread.
#include "base/text.h"
#include "runtime/runtime.h"
#include "source/system/system.h"
#include "symbols/dynamic.h"
#include "unwind/step.h"
#include "unwind/x86_effect.h"

#define WORD sizeof(uint64_t)
/** A term has one of these bits set, and the return address of an Erlang function has none. */
#define TAG_MASK 3
/** A frame has at most this many variables. */
#define MAX_FRAME_WORDS 1024
/** From a call of C to the change back to the process's stack. */
#define MAX_INSTRUCTIONS 32
#define DWARF_R12 12
#define DWARF_R13 13

struct beam {
    struct dialect dialect;
    /** Where the first function of each process returns to; 0 until it is known. */
    uint64_t exit_avma;
    /** Of the variable that holds that. */
    uint64_t variable_svma;
};

static uint64_t find_exit_variable(const struct elf_file *file)
{
    return dynamic_find_variable(file, "beam_normal_exit");
}

static bool lives_in(const struct elf_file *file)
{
    return file->machine == EM_X86_64 && starts_with(basename(file->path), "beam.") &&
           find_exit_variable(file);
}

static bool starts_process(const struct arch *arch, struct code_space *space, uint64_t avma,
                           uint64_t *start_ret)
{
    (void)arch;
    struct code_site site;
    if (!space->ops->find(space, avma, &site) ||
        avma != CONTAINER_OF(site.dialect, const struct beam, dialect)->exit_avma)
        return false;
    *start_ret = avma;
    return true;
}

/** How the code at some address gets back to the stack of its process. */
struct way_back {
    enum {
        IS_ON_IT,
        FROM_REGISTER, // r12 has the stack pointer
        FROM_PROCESS,  // it is at `offset` in the process, at which r13 points
        HAS_NO_PROCESS,
    } kind;
    uint8_t offset;
    /** The address after the change. */
    uint64_t next;
};

static bool begins_with(struct span code, struct span wanted)
{
    return code.size > wanted.size && memcmp(code.data, wanted.data, wanted.size) == 0;
}

static struct way_back find_way_back(const struct arch *arch, struct code_space *space,
                                     uint64_t avma)
{
    static const struct span from_register = MACHINE_CODE("\x4c\x89\xe4"); // mov %r12,%rsp
    static const struct span from_process = MACHINE_CODE("\x49\x8b\x65");  // mov N(%r13),%rsp
    static const struct span takes_process = MACHINE_CODE("\x49\x89\xc5"); // mov %rax,%r13
    for (int i = 0; i < MAX_INSTRUCTIONS; i++) {
        struct x86_effect effect = x86_effect_at(arch, space, avma);
        struct span code = space->ops->code_at(space, avma);
        if (begins_with(code, from_register))
            return (struct way_back){ FROM_REGISTER, 0, effect.next };
        if (begins_with(code, from_process))
            return (struct way_back){ FROM_PROCESS, code.data[from_process.size], effect.next };
        if (begins_with(code, takes_process))
            return (struct way_back){ .kind = HAS_NO_PROCESS };
        bool goes_on = effect.action == X86_OTHER || effect.action == X86_PADDING ||
                       effect.action == X86_BRANCH || effect.action == X86_JUMP ||
                       effect.action == X86_ADD_SP || effect.action == X86_CALL;
        if (!goes_on)
            break;
        avma = effect.action == X86_JUMP ? effect.target : effect.next;
    }
    return (struct way_back){ .kind = IS_ON_IT };
}

static void mend(const struct arch *arch, struct code_space *space, struct code_address address,
                 uint64_t start, struct step_recipe *recipe)
{
    if (start || !space->ops->code_at(space, address.avma).size)
        return;
    struct way_back way = find_way_back(arch, space, address.avma);
    if (way.kind == HAS_NO_PROCESS) {
        recipe->kind = RECIPE_ROOT; // the scheduler's loop, which never returns
    } else if (way.kind != IS_ON_IT || recipe->kind == RECIPE_UNKNOWN) {
        recipe->kind = RECIPE_DIALECT;
        recipe->cfi = LUL_FOUND; // so that the walk is done again if it has lost a register
    }
}

static bool is_generated(const struct unwind_input *input, uint64_t avma)
{
    struct code_site site;
    return input->space->ops->find(input->space, avma, &site) && site.is_jit;
}

/** All else in a frame is a term, or with +JPperf a frame pointer right below the address. */
static enum step_result scan_frame(const struct unwind_input *input, struct frame_pointers *frame)
{
    uint64_t below = frame->fp, word;
    for (uint64_t slot = frame->sp; slot - frame->sp <= MAX_FRAME_WORDS * WORD; slot += WORD) {
        if (!stack_read(&input->memory, slot, WORD, &word))
            return STEP_CUT;
        if (!(word & TAG_MASK) && is_generated(input, word)) {
            *frame = (struct frame_pointers){ word, slot + WORD, below, .fp_is_known = true };
            return STEP_OK;
        }
        below = word;
    }
    return STEP_NONSENSE;
}

static enum step_result go_back(const struct unwind_input *input, struct way_back way,
                                const struct unwind_registers *registers,
                                struct frame_pointers *frame)
{
    unsigned column = way.kind == FROM_REGISTER ? DWARF_R12 : DWARF_R13;
    if (!(registers->known >> column & 1))
        return STEP_NO_REGISTER;
    frame->pc = way.next;
    frame->sp = registers->values[column];
    if (way.kind == FROM_PROCESS &&
        !stack_read(&input->memory, frame->sp + way.offset, WORD, &frame->sp))
        return STEP_CUT;
    return STEP_OK;
}

/** The step is always a guess. */
static enum step_result step(const struct unwind_input *input, struct frame_state *state,
                             struct unwind_frame *frame)
{
    const struct arch *arch = input->arch;
    struct frame_pointers caller = frame_pointers_of(input, state);
    struct way_back way = find_way_back(arch, input->space, caller.pc);
    enum step_result result =
        way.kind == IS_ON_IT ? STEP_OK : go_back(input, way, &state->registers, &caller);
    if (result != STEP_OK)
        return result;

    // The code is the better guide: a variable that has not been set yet may hold an old address.
    struct frame_pointers by_code = caller;
    struct frame_layout layout;
    uint64_t unused;
    if (way.kind != IS_ON_IT &&
        arch->layout_from_exit(arch, input->space, (struct code_address){ caller.pc, false },
                               &layout) &&
        follow_any_layout(input, layout, &by_code, &unused) == STEP_OK &&
        is_generated(input, by_code.pc))
        caller = by_code;
    else if ((result = scan_frame(input, &caller)) != STEP_OK)
        return result;
    set_frame_pointers(arch, state, caller);
    frame->cfa = caller.sp;
    frame->guessed = true;
    return STEP_OK;
}

static const struct dialect *dialect_of_generated_code(struct runtime_instance *self, uint64_t avma)
{
    (void)avma;
    struct beam *beam = self->own;
    const struct runtime_mapping *mapping = self->mappings.items;
    if (!beam->variable_svma && mapping->file)
        *beam = (struct beam){ { starts_process, mend, .step = step },
                               .variable_svma = find_exit_variable(mapping->file) };
    if (!beam->exit_avma && beam->variable_svma && self->host->source->is_live)
        system_read_memory(self->process->tid, beam->variable_svma + mapping->load_bias,
                           &beam->exit_avma, sizeof beam->exit_avma);
    return beam->exit_avma ? &beam->dialect : NULL;
}

const struct runtime runtime_erlang = {
    .lives_in = lives_in,
    .own_size = sizeof(struct beam),
    .dialect_of_generated_code = dialect_of_generated_code,
};
