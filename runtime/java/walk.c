// A step is sure where the code shows the state of the frame, and the caller that it leads to is
// one that a call can have come from. Any other way to a caller is a guess.
#include "runtime/java/walk.h"

#include "runtime/java/compiled.h"
#include "runtime/java/moves.h"

#define WORD ((int64_t)sizeof(uint64_t))
#define MAX_SCAN_WORDS 512
#define MAX_CONFIRMING_STEPS 64
/** A method has at most 255 words of arguments, and 65,535 of variables. */
#define MAX_ARGUMENTS_SIZE (256 * WORD)
/** It may save all registers. */
#define MAX_STUB_SIZE (4 * KIB)
#define MAX_INTERPRETED_SIZE (1 * MIB)
/** The stub that checks a method on its entry has this between its record's two words. */
#define ENTRY_CHECK_WORD UINT64_MAX

struct walker {
    struct java_code *code;
    const struct unwind_input *input;
    const struct interpreter_abi *abi;
    /** Some read went past the bytes at hand. */
    bool is_cut;
};

/** A frame, and what its address is. */
struct position {
    struct frame_pointers at;
    struct java_site site;
    /** NULL unless the frame was interrupted. */
    const struct unwind_registers *registers;
    /** Of a caller in the interpreter, whose frame has been checked. */
    frame_id interpreted;
    /** It is no code of the JVM's. */
    bool is_outside;
};

/** The way from a frame to its caller. */
struct step {
    frame_id frame;
    struct position caller;
    bool is_guess;
    bool is_scanned;
    bool skips_frozen;
};

/** 0 if it can't be read. */
static uint64_t slot(struct walker *walker, uint64_t base, int64_t words)
{
    uint64_t value = 0;
    stack_read(&walker->input->memory, base + (uint64_t)(words * WORD), WORD, &value);
    return value;
}

/** 0 if it isn't known. */
static uint64_t register_of(const struct position *frame, unsigned column)
{
    const struct unwind_registers *registers = frame->registers;
    return registers && column < LUL_COLUMNS && registers->known >> column & 1
               ? registers->values[column]
               : 0;
}

/** Whether the frame pointer leads to a frame record that has been copied. */
static bool has_record(struct walker *walker, struct frame_pointers at)
{
    uint64_t unused;
    if (!at.fp_is_known || at.fp % WORD || at.fp - at.sp > MAX_INTERPRETED_SIZE)
        return false;
    bool is_there = stack_read(&walker->input->memory, at.fp + WORD, WORD, &unused);
    walker->is_cut |= !is_there;
    return is_there;
}

static bool is_within(const struct method *method, uint64_t bytecode)
{
    return bytecode >= method->bytecodes.start && bytecode <= method->bytecodes.end;
}

/**
 * That of an interpreted caller may lie below. A method handle drops an argument, and on AArch64 a
 * method takes back the room that its caller has kept for operands.
 */
static bool may_be_caller_sp(uint64_t caller_sp, uint64_t own)
{
    return caller_sp - own <= MAX_INTERPRETED_SIZE || own - caller_sp <= MAX_INTERPRETED_SIZE;
}

/** The interpreted frame at the frame pointer, or 0. `bytecode` may be newer than the saved one. */
static frame_id read_interpreted(struct walker *walker, struct frame_pointers at, uint64_t bytecode)
{
    struct java_code *code = walker->code;
    if (!has_record(walker, at) || !may_be_caller_sp(slot(walker, at.fp, SLOT_CALLER_SP), at.fp))
        return 0;
    uint64_t saved = slot(walker, at.fp, walker->abi->bytecode_slot);
    struct method *method =
        methods_find(&code->methods, &code->vm, slot(walker, at.fp, SLOT_METHOD));
    if (!method)
        return code->vm.is_gone ? java_code_unknown(code) : 0;
    if (saved && !is_within(method, saved)) // a native method may have none
        return 0;
    return java_code_interpreted(code, method, is_within(method, bytecode) ? bytecode : saved);
}

/** Returns whether a callee can return to `at`. */
static bool reach(struct walker *walker, struct frame_pointers at, struct position *ret)
{
    const struct unwind_input *input = walker->input;
    at.pc &= code_mask(input);
    at.link = 0;
    *ret = (struct position){ at, .is_outside = !range_contains(walker->code->avmas, at.pc) };
    if (ret->is_outside)
        return false;
    ret->site = java_code_find(walker->code, input, (struct code_address){ at.pc, true });
    if (ret->site.kind == SITE_DEOPTIMISED) {
        ret->at.pc = slot(walker, at.sp + ret->site.true_return_offset, 0);
        ret->site = java_code_find(walker->code, input, (struct code_address){ ret->at.pc, true });
        return ret->site.kind == SITE_METHOD;
    }
    if (ret->site.kind == SITE_INTERPRETER)
        return (ret->interpreted = read_interpreted(walker, at, 0));
    return ret->site.follows_call;
}

/** Interpreted frames and the call stub are found by the frame pointer alone. */
static bool needs_sp(const struct position *frame)
{
    return frame->site.kind != SITE_INTERPRETER && frame->site.kind != SITE_CALL_STUB;
}

/** As reach(), for a caller whose stack pointer is to be `least_sp` or above. */
static bool reach_above(struct walker *walker, struct frame_pointers at, uint64_t least_sp,
                        struct position *ret)
{
    uint64_t sp = at.sp;
    at.sp = MAX(sp, least_sp);
    return may_be_caller_sp(sp, least_sp) && reach(walker, at, ret) &&
           (sp == at.sp || !needs_sp(ret));
}

static bool reach_at(struct walker *walker, const struct position *frame, uint64_t pc, uint64_t sp,
                     struct position *ret)
{
    struct frame_pointers at = { pc, sp, frame->at.fp, .fp_is_known = frame->at.fp_is_known };
    return reach_above(walker, at, frame->at.sp, ret);
}

static bool follow(struct walker *walker, const struct position *frame, struct frame_layout layout,
                   struct position *ret)
{
    struct frame_pointers at = frame->at;
    uint64_t cfa;
    enum step_result result = follow_any_layout(walker->input, layout, &at, &cfa);
    walker->is_cut |= result == STEP_CUT;
    if (result != STEP_OK)
        return false;
    if (reach(walker, at, ret))
        return true;
    // The JVM calls methods through the call stub, but other stubs as it calls any function.
    struct code_site site;
    struct code_space *space = walker->input->space;
    return ret->is_outside && frame->site.kind != SITE_METHOD &&
           (frame->site.kind == SITE_CALL_STUB ? space->ops->find(space, at.pc, &site)
                                               : can_return_to(walker->input, at.pc));
}

/** Whether a compiled frame is where its size says: a wrong stack pointer leads to no caller. */
static bool has_caller(struct walker *walker, const struct position *frame)
{
    struct position caller;
    return frame->site.has_layout && follow(walker, frame, frame->site.layout, &caller);
}

static bool follow_record(struct walker *walker, const struct position *frame, uint64_t caller_sp,
                          struct position *ret)
{
    uint64_t fp = frame->at.fp;
    struct frame_pointers at = { slot(walker, fp, 1), caller_sp, slot(walker, fp, 0),
                                 .fp_is_known = true };
    return has_record(walker, frame->at) && reach_above(walker, at, fp + RECORD_SIZE, ret);
}

/** On the way into a method, the return address is on top of the stack, or else in a register. */
static bool leave_frameless(struct walker *walker, const struct position *frame, uint64_t caller_sp,
                            struct position *ret)
{
    uint64_t top = walker->input->arch->link ? 0 : slot(walker, frame->at.sp, 0);
    uint64_t sp = caller_sp - frame->at.sp <= MAX_INTERPRETED_SIZE ? caller_sp : frame->at.sp;
    return (reach_at(walker, frame, top, sp, ret) ||
            reach_at(walker, frame, register_of(frame, walker->abi->return_address), sp, ret)) &&
           (sp == caller_sp || !needs_sp(ret));
}

/**
 * An adapter pops its return address into a register, and keeps the stack pointer in another.
 * While it has the JVM patch its caller, that points at the return address.
 */
static bool step_from_adapter(struct walker *walker, const struct position *frame, struct step *ret)
{
    uint64_t kept = register_of(frame, walker->abi->caller_sp), sp = frame->at.sp;
    uint64_t pushed = (uint64_t)no_frame(walker->input->arch).cfa_offset;
    if (frame->site.has_layout)
        kept = sp + (uint64_t)frame->site.layout.cfa_offset;
    bool is_kept = kept - sp <= MAX_STUB_SIZE;
    if (!is_kept)
        kept = sp + pushed;
    uint64_t held = register_of(frame, walker->abi->return_address);
    uint64_t top = pushed ? slot(walker, sp, 0) : held;
    bool is_on_top = (frame->site.has_layout || !is_kept) && kept > sp;
    const struct {
        uint64_t pc, sp;
    } tries[] = {
        { is_on_top ? top : held, kept },
        { top, kept },
        { slot(walker, kept, 0), kept + pushed },
    };
    for (size_t i = 0; i < (pushed ? ARRAY_SIZE(tries) : 1); i++)
        if (reach_at(walker, frame, tries[i].pc, tries[i].sp, &ret->caller) &&
            (!needs_sp(&ret->caller) || has_caller(walker, &ret->caller)))
            return true;
    return false;
}

static bool step_from_entry(struct walker *walker, const struct position *frame,
                            const struct codelet *codelet, struct step *ret)
{
    struct java_code *code = walker->code;
    struct method *method =
        methods_find(&code->methods, &code->vm, register_of(frame, walker->abi->method));
    if (method)
        ret->frame = java_code_interpreted(code, method, 0);
    uint64_t caller_sp = frame->at.pc < codelet->has_caller_sp
                             ? register_of(frame, codelet->caller_sp)
                             : slot(walker, frame->at.fp, SLOT_CALLER_SP);
    return frame->at.pc < codelet->has_fp ? leave_frameless(walker, frame, caller_sp, &ret->caller)
                                          : follow_record(walker, frame, caller_sp, &ret->caller);
}

/** The frame has been taken down, and the frame pointer is the caller's again. */
static bool step_from_exit(struct walker *walker, const struct position *frame, struct way_out way,
                           struct step *ret)
{
    uint64_t sp = register_of(frame, way.caller_sp);
    return reach_at(walker, frame, register_of(frame, way.return_address), sp, &ret->caller) ||
           reach_at(walker, frame, slot(walker, frame->at.sp, 0), sp, &ret->caller);
}

static bool step_from_interpreter(struct walker *walker, const struct position *frame,
                                  struct step *ret)
{
    const struct interpreter_abi *abi = walker->abi;
    const struct codelet *codelet = &walker->code->interpreter.codelets.items[frame->site.codelet];
    bool is_entry = codelet->kind == CODELET_ENTRY;
    if (is_entry && frame->at.pc < codelet->has_method)
        return step_from_entry(walker, frame, codelet, ret);
    frame_id own = frame->interpreted
                       ?: read_interpreted(walker, frame->at, register_of(frame, abi->bytecode));
    // A frame that is calling is not that of this code, and compiled ones may lie in between.
    if (!own || (codelet->kind != CODELET_CALL && slot(walker, frame->at.fp, SLOT_CALLING)))
        return step_from_exit(walker, frame, is_entry ? abi->native_exit : abi->exit, ret);
    ret->frame = own;
    return follow_record(walker, frame, slot(walker, frame->at.fp, SLOT_CALLER_SP), &ret->caller);
}

/** Sets the frame even if it finds no caller. */
static bool step_by_code(struct walker *walker, const struct position *frame, struct step *ret)
{
    const struct java_site *site = &frame->site;
    ret->frame = site->frame;
    ret->is_guess = site->is_guess;
    if (site->kind == SITE_INTERPRETER)
        return step_from_interpreter(walker, frame, ret);
    if (site->kind == SITE_ADAPTER)
        return step_from_adapter(walker, frame, ret);
    if (!site->has_layout || !follow(walker, frame, site->layout, &ret->caller))
        return false;
    // It lays out interpreted frames first, and fills them in later.
    ret->is_guess |= site->kind == SITE_DEOPTIMISER && ret->caller.site.kind == SITE_INTERPRETER;
    return true;
}

/** Stale frames lead to one another too, but hardly ever all the way out of Java. */
static bool leads_on(struct walker *walker, struct position frame)
{
    for (int i = 0; i < MAX_CONFIRMING_STEPS && !frame.is_outside; i++) {
        struct step step;
        walker->is_cut = false;
        if (!step_by_code(walker, &frame, &step))
            return walker->is_cut;
        frame = step.caller;
    }
    return true;
}

/** Tries the word at `avma` as a return address. */
static bool try_slot(struct walker *walker, const struct position *frame, uint64_t avma,
                     struct position *ret)
{
    uint64_t pc = slot(walker, avma, 0) & code_mask(walker->input);
    if (!range_contains(walker->code->avmas, pc))
        return false;
    uint64_t above = avma + WORD, below = slot(walker, avma, -1);
    const struct frame_pointers tries[] = {
        { pc, slot(walker, avma, SLOT_CALLER_SP - 1), below, .fp_is_known = true }, // interpreted
        { pc, above, below, .fp_is_known = true },
        { pc, above, frame->at.fp, .fp_is_known = frame->at.fp_is_known },
        { pc, above + WORD, frame->at.fp, .fp_is_known = frame->at.fp_is_known }, // an exception
    };
    for (size_t i = 0; i < ARRAY_SIZE(tries); i++)
        if (tries[i].sp - above <= MAX_ARGUMENTS_SIZE && reach(walker, tries[i], ret) &&
            leads_on(walker, *ret))
            return true;
    return false;
}

static bool scan(struct walker *walker, const struct position *frame, uint64_t end,
                 struct position *ret)
{
    for (uint64_t avma = frame->at.sp; avma < end; avma += WORD)
        if (try_slot(walker, frame, avma, ret))
            return true;
    return false;
}

/** Most stubs keep a frame record. It is surely this one's if no caller is found below it. */
static bool step_by_stub_record(struct walker *walker, const struct position *frame,
                                struct step *ret)
{
    uint64_t fp = frame->at.fp;
    if (frame->site.kind != SITE_STUB || fp - frame->at.sp > MAX_STUB_SIZE ||
        !has_record(walker, frame->at) || read_interpreted(walker, frame->at, 0))
        return false;
    for (int64_t words = 1; words <= 2; words++) {
        struct frame_pointers at = { slot(walker, fp, words), fp + (uint64_t)((words + 1) * WORD),
                                     slot(walker, fp, 0), .fp_is_known = true };
        struct position nearer;
        if (reach(walker, at, &ret->caller) && leads_on(walker, ret->caller)) {
            ret->is_guess = frame->site.is_guess || (slot(walker, fp, 1) != ENTRY_CHECK_WORD &&
                                                     scan(walker, frame, fp, &nearer));
            return true;
        }
    }
    return false;
}

/**
 * A virtual thread keeps its outer frames in the heap until it returns to them. In their place is
 * the address of a stub, and the frame pointer of the call that runs the thread.
 */
static bool step_over_frozen(struct walker *walker, struct position barrier, struct position *ret)
{
    return barrier.site.kind == SITE_STUB &&
           follow_record(walker, &barrier, barrier.at.fp + RECORD_SIZE, ret) &&
           leads_on(walker, *ret);
}

/** For when step_by_code() has failed, and left in `step` where it led. */
static bool search_caller(struct walker *walker, const struct position *frame, struct step *step)
{
    struct position reached = step->caller;
    step->is_guess = true;
    bool is_found = step_by_stub_record(walker, frame, step) ||
                    (step->skips_frozen = step_over_frozen(walker, reached, &step->caller)) ||
                    (step->is_scanned =
                         scan(walker, frame, frame->at.sp + MAX_SCAN_WORDS * WORD, &step->caller));
    walker->is_cut = false;
    return is_found;
}

/** The kernel tells no frame pointer for a blocked thread, and its callees may not have saved it.
 */
static bool find_lost_fp(struct walker *walker, struct position *frame)
{
    struct frame_pointers at = frame->at;
    at.fp_is_known = true;
    for (at.fp = at.sp; at.fp - at.sp < MAX_SCAN_WORDS * WORD; at.fp += WORD) {
        struct position found;
        if (range_contains(walker->code->avmas,
                           slot(walker, at.fp, 1) & code_mask(walker->input)) &&
            reach(walker, at, &found) && leads_on(walker, found)) {
            *frame = found;
            return true;
        }
    }
    return false;
}

static struct position first_position(struct walker *walker, const struct frame_state *state,
                                      bool *is_guess_ret)
{
    const struct unwind_input *input = walker->input;
    struct position frame = { .at = frame_pointers_of(input, state) };
    if (!state->pc_is_return) {
        frame.registers = &state->registers;
        frame.site = java_code_find(walker->code, input, frame_address(input->arch, state));
    } else if (!reach(walker, frame.at, &frame) && frame.site.kind == SITE_INTERPRETER &&
               !walker->is_cut) {
        *is_guess_ret = find_lost_fp(walker, &frame);
    }
    return frame;
}

enum step_result java_walk(struct java_code *code, const struct unwind_input *input,
                           struct frame_state *state, struct unwind_stack *stack)
{
    struct walker walker = { code, input, .abi = interpreter_abi_of(input->arch) };
    bool is_guess = state->sp_is_unsettled;
    struct position frame = first_position(&walker, state, &is_guess);
    for (; !frame.is_outside; is_guess = false) {
        if (stack->frames.count >= UNWIND_MAX_FRAMES)
            return STEP_CUT;
        struct step step = { 0 };
        walker.is_cut = false;
        bool is_found = step_by_code(&walker, &frame, &step) ||
                        (!walker.is_cut && search_caller(&walker, &frame, &step));
        is_guess = is_found && (is_guess || step.is_guess);
        frame_id tag = step.frame ?: java_code_unknown(code);
        struct unwind_frame added = { .cfa = is_found ? step.caller.at.sp : 0,
                                      .tag = tag,
                                      .function = tag,
                                      .guessed = is_guess,
                                      .scanned = step.is_scanned,
                                      .is_managed = true };
        vector_push(&stack->frames, added);
        if (step.skips_frozen && stack->frames.count < UNWIND_MAX_FRAMES) {
            added.tag = added.function =
                java_stub_frame(code->frames, code->profile, 0, "[frozen frames]");
            vector_push(&stack->frames, added);
        }
        stack->guessed |= is_guess;
        if (!is_found)
            return walker.is_cut ? STEP_CUT : STEP_NONSENSE;
        frame = step.caller;
    }
    set_frame_pointers(input->arch, state, frame.at);
    return STEP_OK;
}
