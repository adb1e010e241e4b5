#include "runtime/code.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "symbols/common/demangle.h"

const struct jit_code jit_code_in_doubt = { .id = UINT64_MAX, .name = (char *)"[unknown]" };

struct jit_code *jit_code_create(void)
{
    static atomic_uint_fast64_t last_id;
    struct jit_code *code = xcalloc(1, sizeof *code);
    code->id = ++last_id;
    code->references = 1;
    return code;
}

struct jit_code *jit_code_moved(const struct jit_code *code, uint64_t avma)
{
    uint64_t distance = avma - code->avmas.start;
    struct jit_code *moved = jit_code_create();
    moved->avmas = (struct address_range){ avma, code->avmas.end + distance };
    moved->name = xstrdup(code->name);
    moved->eh_frame_avma = code->eh_frame_avma + distance;
    vector_append(&moved->eh_frame, code->eh_frame.items, code->eh_frame.count);
    vector_append(&moved->lines, code->lines.items, code->lines.count);
    vector_append(&moved->files, code->files.items, code->files.count);
    return moved;
}

void jit_code_release(struct jit_code *code)
{
    if (!code || --code->references)
        return;
    vector_deinit(&code->files);
    vector_deinit(&code->lines);
    vector_deinit(&code->eh_frame);
    free(code->name);
    free(code);
}

size_t jit_code_bytes(const struct jit_code *code)
{
    return sizeof *code + strlen(code->name) + code->eh_frame.capacity + code->files.capacity +
           code->lines.capacity * sizeof *code->lines.items;
}

bool jit_code_describe(struct jit_code *code, uint64_t avma, uint64_t size, const char *name)
{
    if (size > JIT_CODE_MAX_SIZE || avma > UINT64_MAX - JIT_CODE_MAX_SIZE)
        return false;
    code->avmas = (struct address_range){ avma, avma + size };
    // Only a linker's names: in a script's, what follows a dot or an @ is no suffix.
    code->name = is_mangled(name) ? demangle(name) : xstrdup(*name ? name : "[anonymous]");
    return true;
}

uint32_t jit_code_line(const struct jit_code *code, uint64_t avma, const char **file_ret)
{
    size_t count = vector_count_up_to(&code->lines, offset, avma - code->avmas.start);
    *file_ret = count ? &code->files.items[code->lines.items[count - 1].file] : NULL;
    return count ? code->lines.items[count - 1].line : 0;
}
