// Routes through machine code of both architectures, on any host. tests/cases has whole recordings.
#include "base/alloc.h"
#include "record/stacks/tail_calls.h"
#include "tests/support/shell.h"

struct machine {
    const char *target;
    /** Defines the macros that the program is written in. */
    const char *macros;
};

static const struct machine machines[] = {
    { "x86_64", ".macro CALL to; call \\to; .endm; .macro JUMP to; jmp \\to; .endm\n"
                ".macro BRANCH to; jne \\to; .endm; .macro ANYWHERE; jmp *%rax; .endm\n" },
    { "aarch64", ".macro CALL to; bl \\to; .endm; .macro JUMP to; b \\to; .endm\n"
                 ".macro BRANCH to; cbz x0, \\to; .endm; .macro ANYWHERE; br x0; .endm\n" },
};

static const char program[] =
    ".macro BEGIN name; .type \\name, %function; \\name: .cfi_startproc; .endm\n"
    ".macro END name; .cfi_endproc; .size \\name, . - \\name; .endm\n"
    "BEGIN leaf; nop; BRANCH leaf.cold; ret; END leaf\n"
    "BEGIN leaf.cold; .cfi_def_cfa_offset 32; nop; ret; END leaf.cold\n"
    "BEGIN idle; nop; ret; END idle\n"
    "BEGIN one; JUMP leaf; END one\n"
    "BEGIN two; BRANCH idle; JUMP one; END two\n"
    "BEGIN twice; BRANCH leaf; JUMP leaf; END twice\n"
    "BEGIN maybe; BRANCH leaf; ret; END maybe\n"
    "BEGIN fork; BRANCH one; JUMP twice; END fork\n"
    "BEGIN vague; BRANCH one; ANYWHERE; END vague\n"
    "BEGIN split; JUMP split.part.0; END split\n"
    "BEGIN split.part.0; nop; JUMP leaf; END split.part.0\n"
    "BEGIN framed; JUMP framed.cold; END framed\n"
    "BEGIN framed.cold; .cfi_def_cfa_offset 32; nop; ret; END framed.cold\n"
    "BEGIN ping; JUMP pong; END ping\n"
    "BEGIN pong; JUMP ping; END pong\n"
    ".globl _start; BEGIN _start\n"
    ".irp name, leaf, idle, one, two, twice, maybe, fork, vague, split, framed, ping\n"
    "CALL \\name; after_\\name:\n"
    ".endr; ret; END _start\n";

static uint64_t address_of(const char *name)
{
    const char *found = strstr(read_text("symbols"), textf(" %s\n", name));
    assert_non_null(found);
    return strtoull(found - strlen("0123456789abcdef T"), NULL, 16);
}

static const char *name_at(uint64_t svma)
{
    const char *name =
        strstr(read_text("symbols"), textf("%016lx", svma)) + strlen("0123456789abcdef T ");
    return textf("%.*s", (int)strcspn(name, "\n"), name);
}

/** The tail calls from a call of `called` to a frame in `callee`. A "?" follows one with no line.
 */
static const char *route(struct module_cfi *cfi, const char *called, const char *callee)
{
    uint64_t start = address_of(callee);
    struct destination destination =
        call_destination(cfi->module->file, address_of(textf("after_%s", called)));
    struct route found = find_route(cfi, destination, cfi, start + 1, start);
    const char *text = "";
    for (size_t i = 0; i + 1 < found.count; i++)
        text = textf("%s%s%s;", text, name_at(found.steps[i].start_svma),
                     found.steps[i].jump_svma ? "" : "?");
    return text;
}

static void check_routes(const char *path, bool has_names)
{
    struct elf_file *file;
    assert_ok(elf_file_open(path, &file));
    SCOPED(module_guard) struct module *module = module_create(path, "", NULL, file, NULL);
    SCOPED(module_cfi_deinit) struct module_cfi cfi = { .module = module };
    assert_string_equal(route(&cfi, "leaf", "leaf"), "");
    assert_string_equal(route(&cfi, "leaf", "leaf.cold"), "");
    assert_string_equal(route(&cfi, "framed", "framed.cold"), "");
    assert_string_equal(route(&cfi, "idle", "leaf"), "");
    assert_string_equal(route(&cfi, "one", "leaf"), "one;");
    assert_string_equal(route(&cfi, "one", "idle"), "");
    assert_string_equal(route(&cfi, "fork", "leaf"), "");
    assert_string_equal(route(&cfi, "vague", "leaf"), "");
    assert_string_equal(route(&cfi, "ping", "leaf"), "");
    assert_string_equal(route(&cfi, "maybe", "leaf"), has_names ? "maybe;" : "");
    if (!has_names)
        return;
    assert_string_equal(route(&cfi, "one", "leaf.cold"), "one;");
    assert_string_equal(route(&cfi, "two", "leaf"), "two;one;");
    assert_string_equal(route(&cfi, "twice", "leaf"), "twice?;");
    assert_string_equal(route(&cfi, "split", "split.part.0"), "");
    assert_string_equal(route(&cfi, "split", "leaf"), "split.part.0;");
}

TEST(only_what_the_code_proves)
{
    for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
        write_text("app.s", textf("%s%s", machines[i].macros, program));
        shell_ok("clang --target=%s-linux-gnu -fuse-ld=lld -nostdlib -static app.s -o app && "
                 "llvm-nm app >symbols && llvm-strip app -o stripped",
                 machines[i].target);
        check_routes("app", true);
        check_routes("stripped", false);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { SCRATCH_TEST(only_what_the_code_proves) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
