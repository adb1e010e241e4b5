// The memory of a JVM.
#include "tests/fuzz/targets.h"
#include "tests/java/image.h"
#include "tests/java/mock_jvm.h"

/** That of a real one, with its threads and counters. */
void fuzz_java_image(struct span input)
{
    SCOPED(free_guard) char *stacks = describe_java_image(input);
    touch_text(stacks);
}

/** The input is a series of changes to a sound JVM, between samples. */
void fuzz_java(struct span input)
{
    struct cursor steps = cursor_over(input);
    uint8_t choice = cursor_u8(&steps);
    const struct arch *arch = choice % 2 ? &arch_aarch64 : &arch_x86_64;
    SCOPED(mock_jvm_guard) struct mock_jvm *jvm = mock_jvm_create(arch, choice / 2 % MOCK_VERSIONS);
    const uint64_t places[] = { jvm->start_code, jvm->outer_code, jvm->entry_code,
                                jvm->bytecode_code };
    struct unwind_registers registers = { .known = UINT64_MAX };
    registers.values[arch->fp] = jvm->run_fp;
    bool is_met = false;
    for (uint64_t samples = 0; cursor_left(&steps) && samples < 8;) {
        uint8_t step = cursor_u8(&steps);
        uint64_t offset = cursor_u16(&steps) % MOCK_SIZE;
        if (step % 4 == 0) {
            jvm->memory[offset] = cursor_u8(&steps);
        } else if (step % 4 == 1) {
            mock_jvm_put(jvm, MOCK_BASE + offset / 8 * 8,
                         MOCK_BASE + cursor_u16(&steps) % MOCK_SIZE);
        } else if (step % 4 == 2) {
            registers.values[step / 4 % LUL_COLUMNS] = MOCK_BASE + offset;
        } else {
            if (!is_met && !(is_met = mock_jvm_meet(jvm)))
                return;
            registers.values[arch->pc] = places[step / 4 % ARRAY_SIZE(places)] + offset % 32;
            registers.values[arch->sp] = jvm->run_sp - offset / 32 % 16 * 8;
            free(mock_jvm_walk(jvm, ++samples << step / 8, registers));
        }
    }
}
