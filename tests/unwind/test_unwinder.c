// Walks on bytes alone: made-up code, CFI and stacks.
#include "tests/test.h"

#include "tests/lul/eh_frame.h"
#include "unwind/unwinder.h"

enum {
    RBX = 3,
    RBP = 6,
    RSP = 7,
    RIP = 16
};
enum {
    CODE = 0x1000,
    CODE_SIZE = 0x1000,
    STACK = 0x70000,
    STACK_WORDS = 32
};

// The functions that have CFI, of 0x40 bytes each.
enum {
    ROOT = 0x1000,
    PLAIN = 0x1040,      // a frame of 32 bytes
    WITH_FP = 0x1080,    // CFA = rbp + 16
    SAVES_RBX = 0x10c0,  // a frame of 16 bytes that holds rbx
    FROM_RBX = 0x1100,   // CFA = rbx + 16
    TRAMPOLINE = 0x1140, // a signal frame: the interrupted sp and pc are on top of the stack
    DAMAGED = 0x1180,
    BARE = 0x1800, // from here on, there is no CFI
};

static struct {
    struct code_space space;
    struct byte_vector cfi;
    struct lul_table *table;
    uint8_t code[CODE_SIZE];
    unsigned finds;
    struct unwinder *unwinder;
    struct unwind_stack stack;
} world;

static bool find(struct code_space *space, uint64_t avma, struct code_site *ret)
{
    (void)space;
    world.finds++;
    *ret = (struct code_site){ 0 };
    ret->cfi = lul_table_find(world.table, avma, &ret->row);
    return avma - CODE < CODE_SIZE;
}

static struct span code_at(struct code_space *space, uint64_t avma)
{
    (void)space;
    struct cursor cursor = cursor_at((struct span){ world.code, CODE_SIZE }, avma - CODE);
    return cursor_span(&cursor, cursor_left(&cursor));
}

static uint32_t tag(struct code_space *space, uint64_t avma, uint64_t start_avma)
{
    (void)space, (void)start_avma;
    return (uint32_t)avma;
}

static void put_code(uint64_t avma, struct span code)
{
    memcpy(&world.code[avma - CODE], code.data, code.size);
}

/** Puts a call at `avma`, through a pointer if `callee` is 0. Returns its return address. */
static uint64_t put_call(uint64_t avma, uint64_t callee)
{
    uint32_t distance = (uint32_t)(callee - (avma + 5));
    put_code(avma, callee ? BYTES("\xe8") : BYTES("\x90\x90\x90\xff\xd0"));
    if (callee)
        put_code(avma + 1, (struct span){ (const uint8_t *)&distance, sizeof distance });
    return avma + 5;
}

static int set_up(void **state)
{
    (void)state;
    static const struct code_space_ops ops = { find, code_at, tag, NULL };
    memset(&world, 0, sizeof world);
    memset(world.code, 0xcc, CODE_SIZE);
    world.space = (struct code_space){ &ops, .generation = 1, .jit_generation = 2 };
    world.unwinder = unwinder_create();

    size_t cie = put_usual_cie(&world.cfi);
    put_fde(&world.cfi, cie, ROOT, 0x40, BYTES("\x07\x10"));
    put_fde(&world.cfi, cie, PLAIN, 0x40, BYTES("\x0e\x20"));
    put_fde(&world.cfi, cie, WITH_FP, 0x40, BYTES("\x0c\x06\x10\x86\x02"));
    put_fde(&world.cfi, cie, SAVES_RBX, 0x40, BYTES("\x0e\x10\x83\x02"));
    put_fde(&world.cfi, cie, FROM_RBX, 0x40, BYTES("\x0c\x03\x10"));
    put_fde(&world.cfi, cie, DAMAGED, 0x40, BYTES("\x3f"));
    cie = put_cie(&world.cfi, BYTES("\x01S\0\x01\x78\x10"), BYTES(""));
    put_fde(&world.cfi, cie, TRAMPOLINE - 1, 0x40,
            BYTES("\x0f\x03\x77\x00\x06\x10\x10\x02\x77\x08"));
    struct lul_section section = section_of(&world.cfi);
    world.table = lul_table_create(&section, NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    vector_deinit(&world.stack.frames);
    unwinder_destroy(world.unwinder);
    lul_table_destroy(world.table);
    vector_deinit(&world.cfi);
    return 0;
}

#define AT(word) (STACK + 8 * (word))

/** `other` is both rbp and rbx. */
static enum unwind_end walk(uint64_t pc, uint64_t other, const uint64_t *words, size_t count)
{
    struct unwind_input input = {
        &arch_x86_64,
        &world.space,
        .registers = { { [RBX] = other, [RBP] = other, [RSP] = STACK, [RIP] = pc }, (1 << 17) - 1 },
        .memory = { .bytes = { (const uint8_t *)words, 8 * count }, .avma = STACK },
    };
    unwinder_walk(world.unwinder, &input, &world.stack);
    return world.stack.end;
}

#define WORDS(...) (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8

static void assert_frames(const uint64_t *tags, size_t count)
{
    assert_int_equal(world.stack.frames.count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(world.stack.frames.items[i].tag, tags[i]);
}

TEST(simple_frames_are_walked_and_then_cached)
{
    for (int turn = 0; turn < 2; turn++) {
        world.finds = 0;
        assert_int_equal(walk(PLAIN + 9, AT(6), WORDS(0, 0, 0, WITH_FP + 9, 0, 0, 0, ROOT + 9)),
                         UNWIND_ROOT);
        assert_frames(WORDS(PLAIN + 9, WITH_FP + 8, ROOT + 8));
        assert_false(world.stack.guessed);
        assert_int_equal(world.finds == 0, turn == 1);
    }
    world.space.generation = 3;
    walk(ROOT + 9, 0, WORDS(0));
    assert_true(world.finds > 0);
}

TEST(a_call_may_end_its_function)
{
    uint64_t after = put_call(PLAIN + 0x40 - 5, SAVES_RBX);
    assert_int_equal(walk(SAVES_RBX + 9, 0, WORDS(0, after, 0, 0, 0, ROOT + 9)), UNWIND_ROOT);
    assert_frames(WORDS(SAVES_RBX + 9, PLAIN + 0x3f, ROOT + 8));
}

TEST(a_register_that_the_fast_path_skipped_is_recovered)
{
    assert_int_equal(walk(SAVES_RBX + 9, 77, WORDS(AT(3), FROM_RBX + 9, 0, 0, ROOT + 9)),
                     UNWIND_ROOT);
    assert_frames(WORDS(SAVES_RBX + 9, FROM_RBX + 8, ROOT + 8));
    assert_false(world.stack.guessed);
}

TEST(an_interrupted_frame_is_looked_up_at_its_own_address)
{
    assert_int_equal(walk(SAVES_RBX + 9, 0, WORDS(0, TRAMPOLINE, AT(4), PLAIN, 0, 0, 0, ROOT + 9)),
                     UNWIND_ROOT);
    assert_frames(WORDS(SAVES_RBX + 9, TRAMPOLINE, PLAIN, ROOT + 8));
}

TEST(each_way_to_fail_is_told_apart)
{
    assert_int_equal(walk(PLAIN + 9, 0, WORDS(0, 0, 0, PLAIN + 9, 0)), UNWIND_CUT);
    assert_frames(WORDS(PLAIN + 9, PLAIN + 8));
    assert_int_equal(world.stack.frames.items[1].cfa, AT(8));
    assert_int_equal(walk(PLAIN + 9, 0, WORDS(0, 0, 0, 0x42)), UNWIND_NONSENSE);
    assert_int_equal(walk(PLAIN + 9, 0, WORDS(0, 0, 0, 0)), UNWIND_NONSENSE);
    assert_int_equal(walk(WITH_FP + 9, STACK - 64, WORDS(0, 0)), UNWIND_NONSENSE);
    assert_int_equal(walk(DAMAGED + 9, 0, WORDS(0, 0)), UNWIND_DAMAGED_CFI);
    assert_int_equal(walk(BARE, 0, WORDS(0, 0)), UNWIND_NO_CFI);
    assert_int_equal(walk(0x42, 0, WORDS(0, 0)), UNWIND_UNMAPPED);
    assert_int_equal(world.stack.frames.count, 0);
}

TEST(analysis_passes_over_a_stale_return_address)
{
    put_code(BARE, BYTES("\x5b\x5d\xc3")); // pop rbx; pop rbp; ret
    uint64_t stale = put_call(ROOT + 0x10, 0);
    uint64_t real = put_call(WITH_FP + 0x10, BARE);
    assert_int_equal(walk(BARE, 1, WORDS(stale, AT(3), real, 0, ROOT + 9)), UNWIND_ROOT);
    assert_frames(WORDS(BARE, real - 1, ROOT + 8));
    assert_true(world.stack.guessed);
}

TEST(a_leaf_with_no_frame_record_keeps_its_caller)
{
    put_code(BARE, BYTES("\xeb\xfe")); // a loop with no way out
    uint64_t real = put_call(WITH_FP + 0x10, BARE);
    uint64_t outer = put_call(ROOT + 0x10, WITH_FP);
    assert_int_equal(walk(BARE, AT(1), WORDS(real, 0, outer)), UNWIND_ROOT);
    assert_frames(WORDS(BARE, real - 1, outer - 1));
}

TEST(a_sound_frame_record_is_no_guess)
{
    put_code(BARE, BYTES("\xc9\xc3")); // leave; ret
    uint64_t outer = put_call(ROOT + 0x10, BARE);
    assert_int_equal(walk(BARE, AT(2), WORDS(0, 0, 0, outer)), UNWIND_ROOT);
    assert_frames(WORDS(BARE, outer - 1));
    assert_false(world.stack.guessed);
}

TEST(a_call_may_lead_to_the_next_instruction)
{
    uint64_t callee = put_call(ROOT + 0x40 - 5, ROOT + 0x40);
    put_code(BARE, BYTES("\xc3"));
    assert_int_equal(walk(BARE, 0, WORDS(callee)), UNWIND_ROOT);
    assert_frames(WORDS(BARE, callee - 1));
}

TEST(a_guess_needs_a_call_before_the_return_address)
{
    put_code(BARE, BYTES("\xc3"));
    assert_int_equal(walk(BARE, 0, WORDS(ROOT + 9, ROOT + 9)), UNWIND_NO_CFI);
}

TEST(walks_end_and_climb_whatever_the_bytes)
{
    uint64_t seed = 3;
    for (int turn = 0; turn < 3000; turn++) {
        uint64_t words[STACK_WORDS];
        for (size_t i = 0; i < STACK_WORDS; i++)
            words[i] = random_below(&seed, 3)
                           ? CODE + random_below(&seed, turn % 2 ? 0x140 : CODE_SIZE)
                           : AT(random_below(&seed, STACK_WORDS));
        for (size_t i = 0; i < 64; i++)
            world.code[random_below(&seed, CODE_SIZE)] = (uint8_t)random_below(&seed, 256);
        world.space.generation += 2;
        walk(words[0], words[1], words, STACK_WORDS);
        assert_in_range(world.stack.frames.count, 0,
                        turn % 2 ? STACK_WORDS + 1 : UNWIND_MAX_FRAMES);
    }
}

#define WALK_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WALK_TEST(simple_frames_are_walked_and_then_cached),
        WALK_TEST(a_call_may_end_its_function),
        WALK_TEST(a_register_that_the_fast_path_skipped_is_recovered),
        WALK_TEST(an_interrupted_frame_is_looked_up_at_its_own_address),
        WALK_TEST(each_way_to_fail_is_told_apart),
        WALK_TEST(analysis_passes_over_a_stale_return_address),
        WALK_TEST(a_leaf_with_no_frame_record_keeps_its_caller),
        WALK_TEST(a_sound_frame_record_is_no_guess),
        WALK_TEST(a_call_may_lead_to_the_next_instruction),
        WALK_TEST(a_guess_needs_a_call_before_the_return_address),
        WALK_TEST(walks_end_and_climb_whatever_the_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
