// The oracle for AArch64, on any host: it unwinds at every instruction of an emulated program, with
// and without CFI, and at each system call also as if the thread were blocked there.
#include <limits.h>

#include "base/alloc.h"
#include "tests/support/scratch.h"
#include "tests/unwind/emulator.h"
#include "tests/unwind/foreign_program.h"
#include "unwind/unwinder.h"

#define STACK_COPY_SIZE 16384
#define LEAST_STEPS 800
#define MOST_STEPS 2200
#define STEPS_BETWEEN_SIGNALS 149
#define FAULTS_SHOWN 5
#define ALL_REGISTERS ((UINT64_C(2) << arch_aarch64.pc) - 1)
/** What /proc tells of a thread that is in a system call. */
#define BLOCKED_REGISTERS (UINT64_C(1) << arch_aarch64.sp | UINT64_C(1) << arch_aarch64.pc)

/** One way to look at each stop of the program. */
struct view {
    const char *name;
    struct foreign_program *program;
    struct unwinder *unwinder;
    struct unwind_stack stack;
    unsigned walks;
    /** Right as far as they go, but without their root or the name of some frame. */
    unsigned incomplete;
    unsigned wrong_guesses;
    /** And passed off as certain. */
    unsigned wrong;
};

static void release_view(void *resource)
{
    struct view *view = resource;
    unwinder_destroy(view->unwinder);
    vector_deinit(&view->stack.frames);
    free(view);
}

static struct view *create_view(const char *name, bool hides_cfi)
{
    struct view *view = keep(xcalloc(1, sizeof *view), release_view);
    view->name = name;
    view->program = foreign_program_open();
    view->program->hides_cfi = hides_cfi;
    view->unwinder = unwinder_create();
    return view;
}

static uint64_t pc_of(const struct emulator *emulator)
{
    return emulator->registers.values[arch_aarch64.pc];
}

/** A caller's is a byte of its call. */
static uint32_t true_tag(const struct emulator *emulator, size_t depth)
{
    if (depth == 0)
        return (uint32_t)pc_of(emulator);
    struct emulated_caller caller = emulator->callers.items[emulator->callers.count - depth];
    return (uint32_t)(caller.avma - caller.has_called);
}

static void show_stacks(const struct view *view, const struct emulator *emulator)
{
    printf("%s:\n  found", view->name);
    vector_for_each (frame, &view->stack.frames)
        printf(" %x%s", frame->tag, frame->guessed ? "?" : "");
    printf("\n  true ");
    for (size_t depth = 0; depth <= emulator->callers.count; depth++)
        printf(" %x", true_tag(emulator, depth));
    printf("\n");
}

static void judge(struct view *view, const struct emulator *emulator)
{
    const struct unwind_stack *stack = &view->stack;
    size_t true_count = emulator->callers.count + 1;
    bool is_complete = stack->end == UNWIND_ROOT;
    bool is_wrong =
        is_complete ? stack->frames.count != true_count : stack->frames.count > true_count;
    for (size_t depth = 0; !is_wrong && depth < stack->frames.count; depth++) {
        uint32_t tag = stack->frames.items[depth].tag;
        is_complete &= tag != 0; // a frame that has no name
        is_wrong = tag && tag != true_tag(emulator, depth);
    }
    view->walks++;
    if (is_complete && !is_wrong)
        return;
    view->incomplete += !is_wrong;
    view->wrong_guesses += is_wrong && stack->guessed;
    view->wrong += is_wrong && !stack->guessed;
    if (view->incomplete + view->wrong_guesses + view->wrong <= FAULTS_SHOWN)
        show_stacks(view, emulator);
}

static void walk(struct view *view, const struct emulator *emulator, uint64_t known_registers)
{
    static uint8_t copy[STACK_COPY_SIZE];
    struct foreign_program *program = view->program;
    if (emulator->trampoline && !program->trampoline) {
        program->trampoline = emulator->trampoline;
        emulator_read(emulator, program->trampoline, program->trampoline_code, TRAMPOLINE_SIZE);
    }
    uint64_t sp = emulator->registers.values[arch_aarch64.sp];
    struct unwind_input input = {
        .arch = &arch_aarch64,
        .space = &program->space,
        .memory = { .bytes = emulator_read(emulator, sp, copy, sizeof copy), .avma = sp },
        .registers.known = known_registers,
    };
    for (size_t column = 0; column <= arch_aarch64.pc; column++)
        if (known_registers >> column & 1)
            input.registers.values[column] = emulator->registers.values[column];
    unwinder_walk(view->unwinder, &input, &view->stack);
    judge(view, emulator);
}

/** Some of glibc's start files put a jump to main() under the CFI of _start(), which is a root. */
static bool has_false_cfi(uint64_t pc, uint64_t wrap_main)
{
    return pc - wrap_main < 2 * arch_aarch64.link->instruction_size;
}

/** Runs the C library's setup unwatched, since it would take most of the time. */
static struct emulator *start(struct view *first, struct view *second)
{
    struct emulator *emulator = emulator_start();
    uint64_t calls_main = foreign_symbol("__libc_start_call_main");
    while (pc_of(emulator) != calls_main) {
        if (emulator->callers.count > 1) {
            emulator_finish_call(emulator);
            continue;
        }
        walk(first, emulator, ALL_REGISTERS);
        walk(second, emulator, ALL_REGISTERS);
        assert_true(emulator_step(emulator));
    }
    return emulator;
}

struct workload {
    const char *name;
    const char *arguments;
    /** A function that would take most of the steps, or NULL. */
    const char *unwatched;
    /** Without CFI. With it, every stack must be right. */
    unsigned most_wrong_guesses;
    /** System calls whose caller nothing but the link register names. */
    unsigned nameless_callers;
};

static void check_view(const struct view *view, unsigned least_walks, unsigned most_incomplete,
                       unsigned most_wrong_guesses)
{
    printf("%s: %u walks, %u incomplete, %u wrong guesses, %u wrong\n", view->name, view->walks,
           view->incomplete, view->wrong_guesses, view->wrong);
    fflush(stdout);
    assert_in_range(view->walks, least_walks, UINT_MAX);
    assert_int_equal(view->wrong, 0);
    assert_in_range(view->wrong_guesses, 0, most_wrong_guesses);
    assert_in_range(view->incomplete, 0, most_incomplete);
}

static void run_workload(void **state)
{
    const struct workload *workload = *state;
    foreign_program_build(workload->arguments);
    struct view *with_cfi = create_view("with CFI", false);
    struct view *without_cfi = create_view("without CFI", true);
    struct view *blocked = create_view("blocked", false);
    struct view *blocked_in_handler = create_view("blocked in a handler", false);
    uint64_t handler = foreign_symbol("on_interruption");
    uint64_t unwatched = workload->unwatched ? foreign_symbol(workload->unwatched) : 0;
    uint64_t wrap_main = foreign_symbol("__wrap_main");

    struct emulator *emulator = start(with_cfi, without_cfi);
    for (unsigned steps = 1; steps <= MOST_STEPS; steps++) {
        if (!has_false_cfi(pc_of(emulator), wrap_main)) {
            walk(with_cfi, emulator, ALL_REGISTERS);
            walk(without_cfi, emulator, ALL_REGISTERS);
        }
        if (emulator->called_kernel)
            walk(emulator->in_handler ? blocked_in_handler : blocked, emulator, BLOCKED_REGISTERS);
        if (pc_of(emulator) == unwatched)
            emulator_finish_call(emulator);
        else if (steps % STEPS_BETWEEN_SIGNALS == 0 && !emulator->in_handler)
            emulator_interrupt(emulator, handler);
        else if (!emulator_step(emulator))
            break;
    }

    check_view(with_cfi, LEAST_STEPS, 0, 0);
    check_view(without_cfi, LEAST_STEPS, 0, workload->most_wrong_guesses);
    check_view(blocked, 1, workload->nameless_callers, 0);
    check_view(blocked_in_handler, 1, blocked_in_handler->walks, 0); // no call names a handler
}

static struct workload workloads[] = {
    { "frames", "-O2 $SRC/step_frames.c", .unwatched = "fibonacci" },
    // main() has no frame record and never returns.
    { "signed_frames", "-O1 -mbranch-protection=standard -fomit-frame-pointer $SRC/step_frames.c",
      .unwatched = "fibonacci", .most_wrong_guesses = 60 },
    // glibc's call_fini() ends in a jump, which hides its frame until it has made its record.
    { "waits", "-O2 $SRC/step_waits.c", .most_wrong_guesses = 4, .nameless_callers = 1 },
};

int main(void)
{
    struct CMUnitTest tests[ARRAY_SIZE(workloads)];
    for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
        tests[i] = (struct CMUnitTest){ workloads[i].name, run_workload, scratch_setup,
                                        scratch_teardown, &workloads[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
