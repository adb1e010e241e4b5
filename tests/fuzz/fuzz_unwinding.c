// CFI, its expressions, and the unwinder.
#include <elf.h>

#include "lul/expression.h"
#include "runtime/runtime.h"
#include "tests/fuzz/targets.h"
#include "unwind/unwinder.h"

// make_seeds.sh links its programs so.
#define CODE_AVMA 0x500000
#define CFI_AVMA 0x600000
#define CFI_HEADER_AVMA 0x700000
#define STACK_AVMA 0x800000

static bool read_some_memory(void *context, uint64_t avma, size_t size, uint64_t *ret)
{
    (void)context;
    REQUIRE(size >= 1 && size <= sizeof *ret);
    *ret = avma * 3;
    return avma % 64;
}

void fuzz_expression(struct span input)
{
    static const uint64_t registers[LUL_COLUMNS] = { 1, UINT64_MAX, INT64_MIN, STACK_AVMA };
    struct lul_frame frame = { registers, .known_registers = 0xffef, .read = read_some_memory };
    uint64_t result = 0;
    for (frame.address_size = 4; frame.address_size <= 8; frame.address_size += 4) {
        lul_evaluate(input, &frame, NULL, &result);
        lul_evaluate(input, &frame, &result, &result);
    }
}

static void look_up_rule(struct lul_table *table, uint64_t svma)
{
    struct lul_row row;
    if (lul_table_find(table, svma, &row) != LUL_FOUND)
        return;
    REQUIRE(svma - row.svmas.start < row.svmas.end - row.svmas.start);
    REQUIRE(row.rule->return_column < LUL_COLUMNS);
    if (row.rule->cfa_expression)
        fuzz_expression(row.expressions[row.rule->cfa_expression]);
}

/** The parts are a section, and perhaps .eh_frame_hdr. */
void fuzz_cfi(struct span input)
{
    SCOPED(part_guard) struct span section = take_part(&input);
    SCOPED(part_guard) struct span header = take_part(&input);
    for (unsigned form = 0; form < 4; form++) {
        uint8_t address_size = form & 1 ? 4 : 8;
        struct lul_section index = { header, CFI_HEADER_AVMA, address_size, false };
        SCOPED(lul_table_guard)
        struct lul_table *table =
            lul_table_create(&(struct lul_section){ section, CFI_AVMA, address_size, form & 2 },
                             header.size ? &index : NULL);
        for (uint64_t offset = 0; offset < 2 * KIB; offset += 61)
            look_up_rule(table, CODE_AVMA + offset);
        lul_table_compile_all(table);
    }
}

struct program {
    struct code_space space;
    struct span code;
    struct lul_table *cfi;
    struct code_site site;
};

static struct span code_at(struct code_space *space, uint64_t avma)
{
    struct cursor code =
        cursor_at(CONTAINER_OF(space, struct program, space)->code, avma - CODE_AVMA);
    return cursor_span(&code, cursor_left(&code));
}

static bool find_site(struct code_space *space, uint64_t avma, struct code_site *ret)
{
    const struct program *program = CONTAINER_OF(space, struct program, space);
    *ret = program->site;
    ret->cfi = lul_table_find(program->cfi, avma, &ret->row);
    return code_at(space, avma).size;
}

static uint32_t tag(struct code_space *space, uint64_t avma, uint64_t start_avma)
{
    (void)space, (void)start_avma;
    return (uint32_t)avma;
}

/** Two bytes make a word, which mostly points into the code or the stack. */
static uint64_t take_word(struct cursor *words, size_t code_size)
{
    uint16_t bits = cursor_u16(words);
    uint64_t choices[] = { CODE_AVMA + bits / 4 % (code_size + 1), STACK_AVMA + bits / 4 % 512 * 4,
                           CODE_AVMA + bits / 4 % (code_size + 1), (uint64_t)((int16_t)bits / 4) };
    return choices[bits % 4];
}

/** The parts are code, its .eh_frame, and words: options, registers and the stack. */
void fuzz_unwinder(struct span input)
{
    static const struct code_space_ops ops = { .find = find_site, .code_at = code_at, .tag = tag };
    SCOPED(part_guard) struct span code = take_part(&input);
    SCOPED(part_guard) struct span cfi = take_part(&input);
    struct cursor words = cursor_over(input);
    uint8_t options = cursor_u8(&words);
    const struct arch *arch = arch_find(options & 2 ? EM_AARCH64 : EM_X86_64, options & 1 ? 4 : 8);
    if (!arch)
        return;
    SCOPED(lul_table_guard)
    struct lul_table *table =
        lul_table_create(&(struct lul_section){ cfi, CFI_AVMA, arch->address_size, false }, NULL);
    struct program program = {
        { &ops, .generation = 1, .jit_generation = 2, .last_avma = CFI_AVMA },
        code,
        table,
        { .entry_avma = options & 4 ? CODE_AVMA : 0,
          .is_jit = options & 8,
          .dialect = options & 16 ? runtime_go.dialect : NULL },
    };
    struct unwind_input walk = { arch, &program.space, .may_be_stale = options & 32 };
    for (unsigned column = 0; column <= arch->pc; column++) {
        walk.registers.values[column] = take_word(&words, code.size);
        walk.registers.known |= UINT64_C(1) << column;
    }
    walk.registers.values[arch->sp] = STACK_AVMA;
    SCOPED(vector_guard) struct byte_vector stack = { 0 };
    while (cursor_left(&words))
        vector_append(&stack, &(uint64_t){ take_word(&words, code.size) }, arch->address_size);
    walk.memory = (struct stack_memory){ { stack.items, stack.count }, .avma = STACK_AVMA };

    SCOPED(unwinder_guard) struct unwinder *unwinder = unwinder_create();
    SCOPED(vector_guard) struct unwind_stack frames = { 0 };
    for (int round = 0; round < 2; round++) { // cold and warm
        unwinder_walk(unwinder, &walk, &frames);
        REQUIRE(frames.frames.count <= UNWIND_MAX_FRAMES);
    }
    unwinder_follow_chain(unwinder, &walk, walk.memory.bytes, &frames);
}
