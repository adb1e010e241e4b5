// Made-up stacks over AArch64 code that starts threads and switches stacks, on any host.
#include "runtime/runtime.h"
#include "tests/support/scratch.h"
#include "tests/unwind/foreign_program.h"
#include "unwind/unwinder.h"

enum {
    FP = 29,
    LINK = 30,
    SP = 31,
    PC = 32
};
enum {
    STACK = 0x70000,
    /** A goroutine's stack, and before it the runtime's record of it. Only `fetch` reads these. */
    GOROUTINE = 0x50000,
    WORDS = 16
};

#define AT(word) (STACK + 8 * (word))
#define IN_GOROUTINE(word) (GOROUTINE + 8 * (word))
#define LIST(...) ((const char *[]){ __VA_ARGS__, NULL })

struct thread {
    const char *pc;
    const char *link;
    uint64_t fp;
    uint64_t x0;
    uint64_t stack[WORDS];
    uint64_t goroutine[WORDS];
    bool is_go;
};

static bool fetch(void *context, uint64_t avma, size_t size, uint64_t *ret)
{
    const struct thread *thread = context;
    struct span memory = { (const uint8_t *)thread->goroutine, sizeof thread->goroutine };
    struct cursor cursor = cursor_at(memory, avma - GOROUTINE);
    *ret = cursor_uint(&cursor, size);
    return !cursor.failed;
}

/** `callers` are labels after calls. Returns whether the stack is a guess. */
static bool check_walk(struct thread *thread, bool hides_cfi, enum unwind_end end,
                       const char **callers)
{
    struct foreign_program *program = foreign_program_open();
    program->hides_cfi = hides_cfi;
    program->dialect = thread->is_go ? runtime_go.dialect : NULL;
    struct unwind_input input = {
        .arch = &arch_aarch64,
        .space = &program->space,
        .registers = { { [0] = thread->x0,
                         [FP] = thread->fp,
                         [LINK] = foreign_symbol(thread->link),
                         [SP] = STACK,
                         [PC] = foreign_symbol(thread->pc) },
                       (UINT64_C(2) << PC) - 1 },
        .memory = { .bytes = { (const uint8_t *)thread->stack, sizeof thread->stack },
                    .avma = STACK,
                    .fetch = fetch,
                    .context = thread },
    };
    SCOPED(unwinder_guard) struct unwinder *unwinder = unwinder_create();
    struct unwind_stack stack = { 0 };
    unwinder_walk(unwinder, &input, &stack);
    keep(stack.frames.items, free);

    size_t depth = 1;
    for (; *callers; callers++, depth++) {
        assert_in_range(depth, 1, stack.frames.count - 1);
        // A frame's address is a byte of its call, or of the instruction that stands in for one.
        assert_in_range(foreign_symbol(*callers) - stack.frames.items[depth].tag, 0, 1);
    }
    assert_int_equal(stack.frames.count, depth);
    assert_int_equal(stack.end, end);
    return stack.guessed;
}

static void assert_callers(struct thread *thread, const char **callers)
{
    check_walk(thread, false, UNWIND_ROOT, callers);
    check_walk(thread, true, UNWIND_ROOT, callers);
}

TEST(only_the_result_of_clone_tells_a_new_thread_from_its_parent)
{
    struct thread thread = { "after_clone", "in_spawner", AT(0), .x0 = 1234,
                             .stack = { 0, foreign_symbol("in_start") } };
    assert_callers(&thread, LIST("in_spawner", "in_start"));
    thread.x0 = 0;
    assert_callers(&thread, LIST(NULL));
}

TEST(a_thread_begins_in_clone)
{
    struct thread thread = { "calls_thread", "in_spawner", .x0 = 1234 };
    assert_callers(&thread, LIST(NULL));
    thread = (struct thread){ "leaf", .link = "in_clone" };
    assert_callers(&thread, LIST("in_clone"));
}

/** It is in a function of 16 bytes, which its only other one has called before `label`. */
static struct thread leaf_off_goroutine(const char *link, const char *label)
{
    return (struct thread){
        "leaf",
        link,
        .is_go = true,
        .goroutine = { [1] = IN_GOROUTINE(WORDS),
                       [5] = IN_GOROUTINE(7),
                       [6] = foreign_symbol(label),
                       [8] = foreign_symbol("in_goroutine_exit") },
    };
}

TEST(the_frame_pointer_leads_back_to_a_goroutine)
{
    struct thread thread = leaf_off_goroutine("switched", "asked_for_switch");
    thread.fp = IN_GOROUTINE(5);
    assert_callers(&thread, LIST("switched", "asked_for_switch", "in_goroutine_exit"));
    assert_true(check_walk(&thread, false, UNWIND_ROOT,
                           LIST("switched", "asked_for_switch", "in_goroutine_exit")));
}

TEST(a_goroutine_that_has_moved_on_is_not_followed)
{
    struct thread thread = leaf_off_goroutine("switched", "asked_for_room");
    thread.fp = IN_GOROUTINE(5);
    check_walk(&thread, false, UNWIND_CUT, LIST("switched"));
}

TEST(its_depth_leads_back_from_c_to_a_goroutine)
{
    struct thread thread = leaf_off_goroutine("called_c", "asked_for_c");
    thread.stack[0] = GOROUTINE;
    thread.stack[1] = IN_GOROUTINE(WORDS) - IN_GOROUTINE(6);
    assert_callers(&thread, LIST("called_c", "asked_for_c", "in_goroutine_exit"));
}

TEST(the_code_corrects_the_cfi_of_go)
{
    struct thread thread = {
        "leaf",
        "made_room",
        AT(3),
        .is_go = true,
        .stack = { [0] = foreign_symbol("switched"),
                   [3] = AT(5),
                   [4] = foreign_symbol("asked_for_room"),
                   [6] = foreign_symbol("in_goroutine_exit") },
    };
    assert_callers(&thread, LIST("made_room", "asked_for_room", "in_goroutine_exit"));
}

TEST(the_scheduler_of_go_is_a_root)
{
    struct thread thread = leaf_off_goroutine("in_scheduler", "asked_for_switch");
    thread.fp = IN_GOROUTINE(5);
    assert_callers(&thread, LIST("in_scheduler"));
}

static int set_up(void **state)
{
    int result = scratch_setup(state);
    foreign_program_build("-nostdlib $SRC/runtimes_aarch64.S");
    return result;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_result_of_clone_tells_a_new_thread_from_its_parent),
        cmocka_unit_test(a_thread_begins_in_clone),
        cmocka_unit_test(the_frame_pointer_leads_back_to_a_goroutine),
        cmocka_unit_test(a_goroutine_that_has_moved_on_is_not_followed),
        cmocka_unit_test(its_depth_leads_back_from_c_to_a_goroutine),
        cmocka_unit_test(the_code_corrects_the_cfi_of_go),
        cmocka_unit_test(the_scheduler_of_go_is_a_root),
    };
    return cmocka_run_group_tests(tests, set_up, scratch_teardown);
}
