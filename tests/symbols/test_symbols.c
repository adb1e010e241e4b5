// Names from symbol tables and PLT stubs.
#include <sys/auxv.h>

#include "base/alloc.h"
#include "tests/symbols/lookups.h"

static const char *const word_sizes[] = { "", ON_X86("-m32") };

static void build_kinds(const char *flags)
{
    shell_ok("gcc %s -shared -nostdlib $SRC/symbol_kinds.s -o full.so && "
             "strip -o stripped.so full.so",
             flags);
}

static uint64_t start_of(const char *symbol)
{
    return symbol_range("full.so", symbol).start;
}

static void remove_section_headers(const char *path)
{
    struct span bytes = read_bytes(path);
    if (bytes.data[EI_CLASS] == ELFCLASS64) {
        Elf64_Ehdr *header = (Elf64_Ehdr *)bytes.data;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = (Elf32_Ehdr *)bytes.data;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
    write_bytes(path, bytes);
}

TEST(symtab_names_every_function)
{
    for (size_t i = 0; i < ARRAY_SIZE(word_sizes); i++) {
        build_kinds(word_sizes[i]);
        struct symbolizer *full = symbolizer_for("full.so", NULL);
        uint64_t take = start_of("take");
        assert_string_equal(names_at(full, take + 15, take), "take");
        assert_string_equal(names_at(full, take + 16, take + 16), "hidden");
        assert_string_equal(names_at(full, take + 40, take + 40), "unsized");
        // CFI says that another function starts after the symbol.
        assert_string_equal(names_at(full, take + 40, take + 36), "");

        uint64_t whole = start_of("whole");
        assert_string_equal(names_at(full, whole + 12, whole), "whole");
        assert_string_equal(names_at(full, whole + 20, whole), "second_entry");
        assert_string_equal(names_at(full, whole + 4000, whole), "whole");
        assert_string_equal(problems_of(full), "");
    }
}

static void check_stripped(void)
{
    struct symbolizer *stripped = symbolizer_for("stripped.so", NULL);
    uint64_t take = start_of("take");
    assert_string_equal(names_at(stripped, take + 4, take), "take");
    assert_string_equal(names_at(stripped, take + 40, take + 32), "unsized");
    assert_string_equal(names_at(stripped, take + 64, take + 64), "whole");
    assert_string_equal(problems_of(stripped), "");

    assert_string_equal(names_at(stripped, take + 16, take + 16), "");
    assert_string_equal(names_at(stripped, take + 52, take + 48), "");
    assert_string_equal(names_at(stripped, take + 52, take + 52), "");
    assert_matches(problems_of(stripped), "^stripped.so is stripped.*sps symbolize --symbols");
    assert_string_equal(problems_of(stripped), "");
}

TEST(a_stripped_function_never_takes_a_neighbours_name)
{
    static const char *const flags[] = { "-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv",
                                         ON_X86("-m32 -Wl,--hash-style=gnu") };
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        build_kinds(flags[i]);
        check_stripped();
        remove_section_headers("stripped.so");
        check_stripped();
    }
}

TEST(nor_where_only_local_symbols_were_removed)
{
    build_kinds("");
    shell_ok("strip -x -o partial.so full.so");
    uint64_t svma = start_of("after_unsized") + 4;
    assert_string_equal(names_at(symbolizer_for("partial.so", NULL), svma, svma), "");
}

TEST(embedded_symbols_add_to_the_exported_ones)
{
    build_kinds("");
    shell_ok("objcopy --only-keep-debug full.so mini && "
             "objcopy -S -K hidden -K after_unsized mini && xz mini && "
             "objcopy --add-section .gnu_debugdata=mini.xz stripped.so");
    struct symbolizer *symbolizer = symbolizer_for("stripped.so", NULL);
    uint64_t take = start_of("take");
    assert_string_equal(names_at(symbolizer, take + 4, take), "take");
    assert_string_equal(names_at(symbolizer, take + 20, take + 16), "hidden");
    assert_string_equal(problems_of(symbolizer), "");
}

TEST(the_c_library_has_its_public_names)
{
    const char *libc = shell_ok("realpath -z \"$(gcc -print-file-name=libc.so.6)\"");
    struct symbolizer *symbolizer = symbolizer_for(libc, NULL);
    static const char *const names[] = { "malloc", "free", "__libc_start_main", "read", "puts" };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        uint64_t svma =
            symbol_range(textf("-D --without-symbol-versions %s", libc), names[i]).start;
        assert_matches(names_at(symbolizer, svma, svma), textf("^%s(;|$)", names[i]));
    }
}

/** The names of all that main calls, as far as `path` gives them. */
static const char *callees_of_main(const char *path)
{
    struct symbolizer *symbolizer = symbolizer_for(path, NULL);
    const char *targets = shell_ok("objdump --disassemble=main --no-show-raw-insn app | "
                                   "awk '$2 ~ /^(call|bl)$/ { print $3 }'");
    const char *names = "";
    for (char *end; *targets; targets = end + 1) {
        uint64_t svma = strtoull(targets, &end, 16);
        const char *name = names_at(symbolizer, svma, svma);
        if (strstr(name, "@plt"))
            assert_string_equal(names_at(symbolizer, svma + 5, svma + 5), name);
        names = textf("%s%s\n", names, name);
    }
    return names;
}

TEST(stubs_of_every_linker)
{
    static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };
    static const char *const flags[] = { "-fPIC -pie", "-fPIC -pie -Wl,-z,now", "-fno-pic -no-pie",
                                         ON_X86("-m32 -fPIC -pie", "-m32 -fno-pic -no-pie") };
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        shell_ok("gcc -O1 -c %s $SRC/stubs.c", flags[i]);
        for (size_t j = 0; j < ARRAY_SIZE(linkers); j++) {
            shell_ok("gcc %s -fuse-ld=%s stubs.o -o app", flags[i], linkers[j]);
            assert_matches(textf("%s %s\n%s", linkers[j], flags[i], callees_of_main("app")),
                           "^strtol@plt\nchosen@plt\ngetpid@plt\ngetppid@plt\ngetuid@plt$");
        }
    }
}

#ifdef __aarch64__
TEST(stubs_for_branch_tracking)
{
    static const char *const flags[] = { "-no-pie -Wl,-z,force-bti", "-Wl,-z,pac-plt",
                                         "-fuse-ld=lld -Wl,-z,force-bti,-z,pac-plt" };
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        shell_ok("gcc -O1 -mbranch-protection=standard %s $SRC/stubs.c -o app", flags[i]);
        assert_matches(callees_of_main("app"), "^strtol@plt\nchosen@plt\ngetpid@plt\ngetppid@plt$");
    }
}
#else
TEST(stubs_for_branch_tracking)
{
    static const char *const flags[] = { "-Wl,-z,ibtplt", "-m32 -Wl,-z,ibtplt",
                                         "-fuse-ld=lld -Wl,-z,force-ibt" };
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        shell_ok("gcc -O1 -fPIC -fcf-protection %s $SRC/stubs.c -o app", flags[i]);
        assert_matches(callees_of_main("app"), "^strtol@plt\nchosen@plt\ngetpid@plt\ngetppid@plt$");
        // The halves that bind lazily are in another section.
        uint64_t plt =
            strtoull(shell_ok("objdump -h app | awk '$2 == \".plt\" { print $4 }'"), NULL, 16);
        assert_matches(
            places_in(symbolizer_for("app", NULL), (struct address_range){ plt + 16, plt + 112 }),
            "^getpid@plt$");
    }
}
#endif

TEST(stubs_in_static_and_bare_programs)
{
    for (size_t i = 0; i < ARRAY_SIZE(word_sizes); i++) {
        shell_ok("gcc -O1 -static %s $SRC/stubs.c -o app", word_sizes[i]);
        assert_matches(callees_of_main("app"), "^chosen@plt$");
        shell_ok("gcc -O1 %s $SRC/stubs.c -o app && cp app bare", word_sizes[i]);
        remove_section_headers("bare");
        assert_matches(callees_of_main("bare"), "^getpid@plt$");
    }
}

TEST(a_file_that_was_read_from_memory_is_not_called_stripped)
{
    build_kinds(word_sizes[0]);
    struct span bytes = read_bytes("stripped.so");
    struct file_image image = file_image_adopt(xmemdup(bytes.data, bytes.size), bytes.size);
    struct elf_file *file;
    assert_ok(elf_file_create("/gone.so", image, &file));
    SCOPED(module_guard) struct module *module = module_create("/gone.so", "", NULL, file, NULL);
    SCOPED(symbolizer_guard) struct symbolizer *symbolizer = symbolizer_create(module, false);
    assert_string_equal(names_at(symbolizer, start_of("hidden"), start_of("hidden")), "");
    assert_matches(problems_of(symbolizer),
                   "^gone.so could be read only from the program's memory");
}

TEST(the_vdso_keeps_its_prefix)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*-to-ptr)
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    write_bytes("vdso", (struct span){ (const uint8_t *)header, size });
    struct elf_file *file;
    assert_ok(elf_file_create("[vdso]", file_image_adopt(xmemdup(header, size), size), &file));
    SCOPED(module_guard) struct module *module = module_create("[vdso]", "", NULL, file, NULL);
    SCOPED(symbolizer_guard) struct symbolizer *symbolizer = symbolizer_create(module, false);
    const char *name = ON_X86("__vdso") ON_AARCH64("__kernel") "_clock_gettime";
    uint64_t svma = symbol_range("-D --without-symbol-versions vdso", name).start;
    assert_string_equal(names_at(symbolizer, svma, svma), name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(symtab_names_every_function),
        SCRATCH_TEST(a_stripped_function_never_takes_a_neighbours_name),
        SCRATCH_TEST(nor_where_only_local_symbols_were_removed),
        SCRATCH_TEST(embedded_symbols_add_to_the_exported_ones),
        SCRATCH_TEST(the_c_library_has_its_public_names),
        SCRATCH_TEST(stubs_of_every_linker),
        SCRATCH_TEST(stubs_for_branch_tracking),
        SCRATCH_TEST(stubs_in_static_and_bare_programs),
        SCRATCH_TEST(a_file_that_was_read_from_memory_is_not_called_stripped),
        SCRATCH_TEST(the_vdso_keeps_its_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
