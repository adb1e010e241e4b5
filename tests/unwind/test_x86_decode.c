// The decoder must split real code into the same instructions as objdump does.
#include <inttypes.h>
#include <stdio.h>

#include "module/elf_file.h"
#include "tests/support/shell.h"
#include "unwind/x86_decode.h"

/** `library` is found as the compiler, with these flags, would find it. */
static void compare_lengths(const char *flags, const char *library)
{
    const char *path = shell_ok("printf %%s \"$(gcc %s -print-file-name=%s)\"", flags, library);
    SCOPED(elf_file_guard) struct elf_file *file = NULL;
    assert_ok(elf_file_open(path, &file));
    // For each instruction, its address and length. objdump joins fwait with what follows it.
    const char *listing = shell_ok("objdump -d --insn-width=16 -j .text '%s' | awk -F'\\t' "
                                   "'NF == 3 && $2 !~ /^9b/ { print $1, split($2, bytes, \" \") }'",
                                   path);
    size_t count = 0;
    for (char *rest = (char *)listing; *rest && rest[1]; count++) {
        uint64_t svma = strtoull(rest, &rest, 16);
        unsigned long length = strtoul(rest + 1, &rest, 10);
        struct x86_instruction instruction;
        if (!x86_decode(elf_file_bytes_at(file, svma), file->address_size == 8, &instruction) ||
            instruction.length != length)
            fail_msg("%s: 0x%" PRIx64 " has %lu bytes, not %u", path, svma, length,
                     instruction.length);
    }
    assert_true(count > 100000);
}

TEST(libc_with_its_vector_code)
{
    compare_lengths("-m64", "libc.so.6");
}

TEST(libm_with_x87_and_fma)
{
    compare_lengths("-m64", "libm.so.6");
}

TEST(libc_for_i386)
{
    compare_lengths("-m32", "libc.so.6");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(libc_with_its_vector_code),
        SCRATCH_TEST(libm_with_x87_and_fma),
        SCRATCH_TEST(libc_for_i386),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
