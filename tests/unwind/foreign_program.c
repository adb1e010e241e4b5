#include "tests/unwind/foreign_program.h"

#include <elf.h>

#include "base/alloc.h"
#include "tests/support/shell.h"

/** Of a process with addresses of 48 bits. Signatures lie above. */
#define LAST_AVMA ((UINT64_C(1) << 48) - 1)

static struct foreign_program *program_of(struct code_space *space)
{
    return CONTAINER_OF(space, struct foreign_program, space);
}

static struct span code_at(struct code_space *space, uint64_t avma)
{
    const struct foreign_program *program = program_of(space);
    uint64_t offset = avma - program->trampoline;
    if (program->trampoline && offset < TRAMPOLINE_SIZE)
        return (struct span){ program->trampoline_code + offset, TRAMPOLINE_SIZE - offset };
    const struct elf_file *file = program->cfi.module->file;
    vector_for_each (segment, &file->segments)
        if (segment->flags & PF_X && avma - segment->svma < segment->file_size)
            return elf_file_bytes_at(file, avma);
    return (struct span){ 0 };
}

static bool find(struct code_space *space, uint64_t avma, struct code_site *ret)
{
    struct foreign_program *program = program_of(space);
    *ret = (struct code_site){ .cfi = LUL_UNCOVERED,
                               .entry_avma = program->cfi.module->file->entry_svma,
                               .dialect = program->dialect };
    if (!program->hides_cfi)
        ret->cfi = module_cfi_find(&program->cfi, avma, &ret->row);
    // A return address is looked up a byte back, and so the kernel has code before its trampoline.
    return code_at(space, avma).size || (program->trampoline && avma == program->trampoline - 1);
}

static uint32_t tag(struct code_space *space, uint64_t avma, uint64_t start_avma)
{
    (void)space, (void)start_avma;
    return (uint32_t)avma;
}

void foreign_program_build(const char *arguments)
{
    shell_ok("clang --target=aarch64-linux-gnu -fuse-ld=lld -static %s -o app && "
             "llvm-nm app >symbols",
             arguments);
}

static void release_program(void *resource)
{
    struct foreign_program *program = resource;
    module_cfi_deinit(&program->cfi);
    module_destroy(program->cfi.module);
    free(program);
}

struct foreign_program *foreign_program_open(void)
{
    static const struct code_space_ops ops = { find, code_at, tag, NULL };
    struct elf_file *file;
    assert_ok(elf_file_open("app", &file));
    struct foreign_program *program = keep(xmalloc(sizeof *program), release_program);
    *program = (struct foreign_program){
        .space = { &ops, .generation = 2, .jit_generation = 1, .last_avma = LAST_AVMA },
        .cfi.module = module_create("app", "", &(struct build_id){ 0 }, file, NULL),
    };
    return program;
}

uint64_t foreign_symbol(const char *name)
{
    const char *found = strstr(read_text("symbols"), textf(" %s\n", name));
    if (!found)
        FAIL("there is no symbol %s", name);
    return strtoull(found - strlen("0123456789abcdef T"), NULL, 16);
}
