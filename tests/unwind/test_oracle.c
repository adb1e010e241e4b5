// Unwinds real code at every instruction, and compares each stack with the true one.
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "source/system/procfs.h"
#include "tests/support/shell.h"
#include "tests/unwind/mapped_code.h"
#include "tests/unwind/stepper.h"
#include "unwind/unwinder.h"

#define STACK_COPY_SIZE 65528
#define FAULTS_SHOWN 10
#define NO_CFI "-fno-asynchronous-unwind-tables -fno-unwind-tables"
#define SIGNED "-mbranch-protection=standard"

struct workload {
    const char *name;
    const char *build;
    bool skip_loader;
    uint64_t least_steps;
    /** Of all stacks. */
    double least_reaching_root;
};

struct count {
    uint64_t all;
    uint64_t wrong;
};

/** Stacks that were right up to the frame at `avma`. */
struct fault {
    const char *verdict;
    uint64_t avma;
    uint64_t stacks;
};

struct oracle {
    struct stepper *stepper;
    struct mapped_code code;
    struct unwinder *unwinder;
    struct unwind_stack stack;
    struct count complete;
    struct count guessed;
    /** Stacks that miss their root. Such a one is wrong if one of its frames is. */
    struct count partial;
    VECTOR(struct fault) faults;
};

static uint64_t steps_of_all_workloads;

static void release_oracle(void *resource)
{
    struct oracle *oracle = resource;
    mapped_code_deinit(&oracle->code);
    unwinder_destroy(oracle->unwinder);
    vector_deinit(&oracle->stack.frames);
    vector_deinit(&oracle->faults);
    free(oracle);
}

static void add_mapping(const struct event *event, void *code)
{
    mapped_code_add(code, &event->mapping);
}

static void unwind(struct oracle *oracle)
{
    const struct stepper *stepper = oracle->stepper;
    if (stepper->called_kernel || !oracle->code.modules.count)
        procfs_tell_mappings((struct thread_id){ stepper->pid, stepper->pid }, 0, add_mapping,
                             &oracle->code);
    static uint8_t copy[STACK_COPY_SIZE];
    const struct user_regs_struct *r = &stepper->registers;
    struct unwind_input input = {
        .arch = &STEPPED_ARCH,
        .space = &oracle->code.space,
        .registers = registers_to_unwind(r),
        .memory = { .bytes = stepper_read(stepper, r->SP, copy, sizeof copy), .avma = r->SP },
    };
    unwinder_walk(oracle->unwinder, &input, &oracle->stack);
}

static uint64_t found_address(const struct oracle *oracle, size_t depth)
{
    return oracle->code.tagged.items[oracle->stack.frames.items[depth].tag];
}

/** A caller's address is a byte of its call. */
static uint64_t true_address(const struct stepper *stepper, size_t depth)
{
    if (depth == 0)
        return stepper->registers.PC;
    const struct caller *caller = &stepper->callers.items[stepper->callers.count - depth];
    return caller->avma - (caller->kind == CALLER_CALLED);
}

/** How many frames are right, from the leaf on. */
static size_t count_right_frames(const struct oracle *oracle)
{
    size_t both = MIN(oracle->stack.frames.count, oracle->stepper->callers.count + 1);
    size_t depth = 0;
    while (depth < both && found_address(oracle, depth) == true_address(oracle->stepper, depth))
        depth++;
    return depth;
}

static void blame(struct oracle *oracle, const char *verdict, uint64_t avma)
{
    vector_for_each (fault, &oracle->faults) {
        if (fault->avma == avma && fault->verdict == verdict) {
            fault->stacks++;
            return;
        }
    }
    vector_push(&oracle->faults, { verdict, avma, 1 });
}

static void judge(struct oracle *oracle)
{
    const struct unwind_stack *stack = &oracle->stack;
    bool has_root = stack->end == UNWIND_ROOT;
    struct count *count = stack->guessed ? &oracle->guessed : &oracle->complete;
    if (!has_root)
        count = &oracle->partial;
    size_t right = count_right_frames(oracle);
    bool is_wrong =
        right < stack->frames.count || (has_root && right <= oracle->stepper->callers.count);
    count->all++;

    count->wrong += is_wrong;

    uint64_t last_right = true_address(oracle->stepper, right ? right - 1 : 0);
    if (is_wrong)
        blame(oracle, count == &oracle->complete ? "WRONG AND COMPLETE" : "wrong", last_right);
    else if (!has_root)
        blame(oracle, "short", last_right);
}

static int compare_faults(const void *a, const void *b)
{
    return COMPARE(((const struct fault *)b)->stacks, ((const struct fault *)a)->stacks);
}

static void show_faults(struct oracle *oracle)
{
    vector_sort(&oracle->faults, compare_faults);
    for (size_t i = 0; i < MIN(oracle->faults.count, FAULTS_SHOWN); i++) {
        const struct fault *fault = &oracle->faults.items[i];
        const struct mapped_module *module = mapped_code_find(&oracle->code, fault->avma);
        printf("  %" PRIu64 " %s after %s+0x%" PRIx64 "\n", fault->stacks, fault->verdict,
               module ? basename(module->cfi.module->path) : "?",
               fault->avma - (module ? module->load_bias : 0));
    }
}

static void show_count(const char *kind, struct count count, uint64_t steps)
{
    printf("  %-9s %8.4f%%, %" PRIu64 " wrong\n", kind, 100.0 * (double)count.all / (double)steps,
           count.wrong);
}

static void run_workload(void **state)
{
    const struct workload *workload = *state;
    shell_ok("%s -o app", workload->build);
    struct oracle *oracle = keep(xcalloc(1, sizeof *oracle), release_oracle);
    mapped_code_init(&oracle->code);
    oracle->unwinder = unwinder_create();
    oracle->stepper = stepper_start("./app", workload->skip_loader);
    do {
        unwind(oracle);
        judge(oracle);
    } while (stepper_step(oracle->stepper));

    uint64_t steps = oracle->complete.all + oracle->guessed.all + oracle->partial.all;
    steps_of_all_workloads += steps;
    printf("%" PRIu64 " instructions, %" PRIu64 " signals\n", steps, oracle->stepper->signals);
    show_count("complete", oracle->complete, steps);
    show_count("guessed", oracle->guessed, steps);
    show_count("partial", oracle->partial, steps);
    show_faults(oracle);
    fflush(stdout);
    assert_true(steps >= workload->least_steps && oracle->stepper->signals > 0);
    assert_int_equal(oracle->complete.wrong, 0);
    assert_in_range(oracle->guessed.wrong + oracle->partial.wrong, 0, steps / 100);
    assert_in_range(oracle->partial.all, 0, (1 - workload->least_reaching_root) * (double)steps);
}

static struct workload workloads[] = {
    { "libc_and_the_loader", "gcc -O2 -Wl,-z,lazy $SRC/step_libc.c -lm", false, 250000, 0.999 },
    { "long_libstdcxx", "g++ -O2 -Wl,-z,lazy $SRC/step_cxx.cc", true, 250000, 0.999 },
    { "long_openssl", "gcc -O2 $SRC/step_openssl.c -lcrypto", true, 250000, 0.99 },
    { "gcc_without_cfi", "gcc -O2 " NO_CFI " $SRC/step_frames.c", true, 20000, 0.99 },
    { "clang_without_cfi", "clang -O2 " NO_CFI " $SRC/step_frames.c", true, 20000, 0.99 },
    { "frame_pointers_only", "gcc -O1 -fno-omit-frame-pointer " NO_CFI " $SRC/step_frames.c", true,
      20000, 0.99 },
    { "static_with_lld", "clang -O2 -static -fuse-ld=lld $SRC/step_frames.c", false, 20000, 0.99 },
#ifdef __aarch64__
    { "signed", "gcc -O2 " SIGNED " $SRC/step_frames.c", true, 20000, 0.999 },
    { "signed_without_cfi", "clang -O2 " SIGNED " " NO_CFI " $SRC/step_frames.c", true, 20000,
      0.99 },
#endif
};

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else
        cmocka_set_skip_filter("long_*");
    struct CMUnitTest tests[ARRAY_SIZE(workloads)];
    for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
        tests[i] = (struct CMUnitTest){ workloads[i].name, run_workload, scratch_setup,
                                        scratch_teardown, &workloads[i] };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    printf("%" PRIu64 " instructions in all\n", steps_of_all_workloads);
    return failures;
}
