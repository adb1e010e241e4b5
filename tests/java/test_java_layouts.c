// Walks of one known stack in each version of HotSpot, on x86-64 and AArch64.
#include "base/clock.h"
#include "tests/java/mock_jvm.h"
#include "tests/test.h"

#define FRAME_SIZE 48
#define IN_INNER MOCK_CALLERS ";p.App.outer:40;p.App.inner:51"
#define IN_OUTER MOCK_CALLERS ";p.App.outer:40"
#define JUNK 0x1234

static void for_each_jvm(void (*check)(struct mock_jvm *jvm))
{
    for (unsigned i = 0; i < 2 * MOCK_VERSIONS; i++) {
        SCOPED(mock_jvm_guard)
        struct mock_jvm *jvm = mock_jvm_create(i % 2 ? &arch_aarch64 : &arch_x86_64, i / 2);
        assert_true(mock_jvm_meet(jvm));
        check(jvm);
    }
}

static struct unwind_registers registers_at(const struct arch *arch, uint64_t pc, uint64_t sp,
                                            uint64_t fp)
{
    struct unwind_registers registers = { .known = UINT64_MAX };
    registers.values[arch->pc] = pc;
    registers.values[arch->sp] = sp;
    registers.values[arch->fp] = fp;
    return registers;
}

static void expect(struct mock_jvm *jvm, uint64_t ms, struct unwind_registers registers,
                   const char *wanted)
{
    SCOPED(free_guard) char *stack = mock_jvm_walk(jvm, ms * NS_PER_MS, registers);
    assert_string_equal(stack, wanted);
    assert_false(jvm->stack.guessed);
}

/** App.outer at `offset`, with `depth` bytes of stack. Its caller's registers may be saved. */
static struct unwind_registers in_outer(struct mock_jvm *jvm, unsigned offset, unsigned depth,
                                        bool is_saved)
{
    const struct arch *arch = jvm->arch;
    struct unwind_registers registers = registers_at(
        arch, jvm->outer_code + offset, jvm->run_sp - depth, is_saved ? JUNK : jvm->run_fp);
    mock_jvm_put(jvm, jvm->run_sp - 16, is_saved ? jvm->run_fp : JUNK);
    mock_jvm_put(jvm, jvm->run_sp - 8, is_saved || !arch->link ? jvm->run_return : JUNK);
    if (arch->link)
        registers.values[arch->link->column] = is_saved ? JUNK : jvm->run_return;
    return registers;
}

static struct unwind_registers in_inner(struct mock_jvm *jvm)
{
    return in_outer(jvm, jvm->arch->link ? 8 : 5, FRAME_SIZE, true);
}

static void check_each_instruction(struct mock_jvm *jvm)
{
    static const struct {
        unsigned offset, depth;
        bool is_saved;
        const char *stack;
    } x86
        [] = { { 0, 8, false, IN_OUTER },  { 1, 16, true, IN_OUTER },  { 5, 48, true, IN_INNER },
               { 10, 48, true, IN_INNER }, { 14, 16, true, IN_OUTER }, { 15, 8, false, IN_OUTER } },
     a64[] = {
         { 0, 0, false, IN_OUTER },  { 4, 48, false, IN_OUTER },  { 8, 48, true, IN_INNER },
         { 12, 48, true, IN_INNER }, { 16, 48, false, IN_OUTER }, { 20, 0, false, IN_OUTER }
     };
    for (size_t i = 0; i < ARRAY_SIZE(x86); i++) {
        __auto_type at = jvm->arch->link ? a64[i] : x86[i];
        expect(jvm, 1, in_outer(jvm, at.offset, at.depth, at.is_saved), at.stack);
    }
}

TEST(each_instruction_of_a_compiled_method)
{
    for_each_jvm(check_each_instruction);
}

static void check_entry(struct mock_jvm *jvm)
{
    const struct interpreter_abi *abi = interpreter_abi_of(jvm->arch);
    bool has_link = jvm->arch->link;
    mock_jvm_put(jvm, jvm->run_fp - 8, JUNK);
    mock_jvm_put(jvm, jvm->run_fp - 24, JUNK);
    // Before and after the frame pointer is set.
    struct unwind_registers moments[] = {
        registers_at(jvm->arch, jvm->entry_code + (has_link ? 4 : 1), jvm->run_fp + 16,
                     jvm->call_stub_fp),
        registers_at(jvm->arch, jvm->entry_code + (has_link ? 12 : 6), jvm->run_fp, jvm->run_fp),
    };
    for (size_t i = 0; i < ARRAY_SIZE(moments); i++) {
        moments[i].values[13] = jvm->start_sp;
        moments[i].values[abi->method] = jvm->run_method;
        moments[i].values[abi->return_address] = i ? JUNK : jvm->start_return;
        expect(jvm, 1, moments[i], "call_stub;p.App.start:20;p.App.run:30");
    }
}

TEST(an_interpreted_frame_that_is_being_built)
{
    for_each_jvm(check_entry);
}

/** App.outer has called an interpreted method, and left the frame pointer at App.run. */
static void check_exit(struct mock_jvm *jvm)
{
    struct way_out way = interpreter_abi_of(jvm->arch)->exit;
    uint64_t outer_sp = in_inner(jvm).values[jvm->arch->sp];
    struct unwind_registers registers =
        registers_at(jvm->arch, jvm->bytecode_code, outer_sp - 16, jvm->run_fp);
    registers.values[way.caller_sp] = outer_sp;
    registers.values[way.return_address] = jvm->outer_code + (jvm->start_return - jvm->start_code);
    expect(jvm, 1, registers, IN_INNER ";Interpreter");
}

TEST(an_interpreted_frame_that_has_been_left_skips_no_compiled_one)
{
    for_each_jvm(check_exit);
}

/** App.run has called itself, and its callee has taken back the room for its operands. */
static void check_low_caller(struct mock_jvm *jvm)
{
    uint64_t fp = jvm->run_sp - 16;
    memcpy(jvm->memory + (fp - 80 - MOCK_BASE), jvm->memory + (jvm->run_fp - 80 - MOCK_BASE), 64);
    mock_jvm_put(jvm, fp - 16, 0);
    mock_jvm_put(jvm, fp - 8, fp - 32);
    mock_jvm_put(jvm, fp, jvm->run_fp);
    mock_jvm_put(jvm, fp + 8, jvm->run_return);
    expect(jvm, 1, registers_at(jvm->arch, jvm->bytecode_code, fp - 96, fp),
           MOCK_CALLERS ";p.App.run:31");
}

TEST(an_interpreted_caller_may_have_a_lower_stack_pointer)
{
    for_each_jvm(check_low_caller);
}

static void check_deoptimised(struct mock_jvm *jvm)
{
    mock_jvm_deoptimise(jvm);
    expect(jvm, 1, in_inner(jvm), IN_INNER);
}

TEST(a_frame_that_awaits_deoptimisation)
{
    for_each_jvm(check_deoptimised);
}

static void check_replaced(struct mock_jvm *jvm)
{
    expect(jvm, 1, in_inner(jvm), IN_INNER);
    mock_jvm_replace_class(jvm);
    jvm->now = 20 * NS_PER_MS;
    SCOPED(free_guard) char *in_doubt = mock_jvm_walk(jvm, 10 * NS_PER_MS, in_inner(jvm));
    assert_null(strstr(in_doubt, "p."));
    expect(jvm, 21, in_inner(jvm),
           "call_stub;p.New.start:20;p.New.run:31;p.New.outer:40;p.New.inner:51");
}

TEST(replaced_code_has_its_name_at_the_sample_or_none)
{
    for_each_jvm(check_replaced);
}

/** What was there at the sample has come and gone between two looks. */
static void check_unseen(struct mock_jvm *jvm)
{
    unloading_enter(&jvm->code.vm, jvm->now = NS_PER_MS, false);
    mock_jvm_replace_class(jvm);
    jvm->now = 20 * NS_PER_MS;
    SCOPED(free_guard) char *stack = mock_jvm_walk(jvm, 10 * NS_PER_MS, in_inner(jvm));
    assert_string_equal(stack, "[unknown];[unknown];[unknown];[unknown]");
}

TEST(code_that_was_replaced_before_it_was_read_has_no_name)
{
    for_each_jvm(check_unseen);
}

/** Its old code is still there, and a sample from before is at an address that is new to sps. */
static void check_outlived(struct mock_jvm *jvm)
{
    expect(jvm, 1, in_outer(jvm, 0, jvm->arch->link ? 0 : 8, false), IN_OUTER);
    uint8_t *blobs = jvm->memory + (jvm->start_code - MOCK_BASE) / KIB * KIB, old[2 * KIB];
    memcpy(old, blobs, sizeof old);
    mock_jvm_replace_class(jvm);
    memcpy(blobs, old, sizeof old);
    jvm->now = 20 * NS_PER_MS;
    SCOPED(free_guard) char *stack = mock_jvm_walk(jvm, 10 * NS_PER_MS, in_inner(jvm));
    assert_null(strstr(stack, "p.New"));
}

TEST(code_that_outlives_its_class_gets_no_name_from_the_next)
{
    for_each_jvm(check_outlived);
}

static void check_ended(struct mock_jvm *jvm)
{
    expect(jvm, 1, in_inner(jvm), IN_INNER);
    jvm->is_gone = true;
    expect(jvm, 1000, in_inner(jvm), IN_INNER);
}

TEST(known_code_keeps_its_names_once_the_process_has_ended)
{
    for_each_jvm(check_ended);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_of_a_compiled_method),
        cmocka_unit_test(an_interpreted_frame_that_is_being_built),
        cmocka_unit_test(an_interpreted_frame_that_has_been_left_skips_no_compiled_one),
        cmocka_unit_test(an_interpreted_caller_may_have_a_lower_stack_pointer),
        cmocka_unit_test(code_that_was_replaced_before_it_was_read_has_no_name),
        cmocka_unit_test(a_frame_that_awaits_deoptimisation),
        cmocka_unit_test(replaced_code_has_its_name_at_the_sample_or_none),
        cmocka_unit_test(code_that_outlives_its_class_gets_no_name_from_the_next),
        cmocka_unit_test(known_code_keeps_its_names_once_the_process_has_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
