#include "bench/libunwind_walk.h"

#include <libunwind-x86_64.h>

#include "tests/unwind/mapped_code.h"

#define CACHE_SIZE 32768
/** An .eh_frame_hdr as linkers write it: 4 bytes of encodings, a pointer, a count and a table. */
#define HEADER_COUNT_OFFSET 8
#define HEADER_TABLE_OFFSET 12

// Exported for remote unwinders, though no header declares it.
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t avma, unw_dyn_info_t *table,
                        unw_proc_info_t *ret, int need_unwind_info, void *input);

static const struct mapped_code *code_of(const struct unwind_input *input)
{
    return CONTAINER_OF(input->space, struct mapped_code, space);
}

static int find_proc_info(unw_addr_space_t space, unw_word_t avma, unw_proc_info_t *ret,
                          int need_unwind_info, void *input)
{
    const struct mapped_module *module = mapped_code_find(code_of(input), avma);
    const struct elf_segment *header =
        module ? elf_file_segment(module->cfi.module->file, PT_GNU_EH_FRAME) : NULL;
    if (!header)
        return -UNW_ENOINFO;
    struct cursor count = cursor_at(header->bytes, HEADER_COUNT_OFFSET);
    unw_dyn_info_t table = {
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .start_ip = module->avmas.start,
        .end_ip = module->avmas.end,
        .u.rti = { .segbase = module->load_bias + header->svma,
                   .table_data = module->load_bias + header->svma + HEADER_TABLE_OFFSET,
                   .table_len = cursor_u32(&count) },
    };
    return search_unwind_table(space, avma, &table, ret, need_unwind_info, input);
}

/** The loaded segment that holds `avma`; no bytes if none does. */
static struct stack_memory segment_at(const struct mapped_code *code, uint64_t avma)
{
    vector_for_each (module, &code->modules)
        vector_for_each (segment, &module->cfi.module->file->segments)
            if (segment->type == PT_LOAD &&
                avma - module->load_bias - segment->svma < segment->bytes.size)
                return (struct stack_memory){ .bytes = segment->bytes,
                                              .avma = module->load_bias + segment->svma };
    return (struct stack_memory){ 0 };
}

static int access_mem(unw_addr_space_t space, unw_word_t avma, unw_word_t *ret, int write,
                      void *context)
{
    (void)space, (void)write;
    const struct unwind_input *input = context;
    static struct stack_memory last_segment;
    if (stack_read(&input->memory, avma, sizeof *ret, ret) ||
        stack_read(&last_segment, avma, sizeof *ret, ret))
        return 0;
    last_segment = segment_at(code_of(input), avma);
    if (!stack_read(&last_segment, avma, sizeof *ret, ret))
        *ret = 0; // not a failure: libunwind also reads pointers to personality routines
    return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *ret, int write,
                      void *input)
{
    (void)space, (void)write;
    if (number > UNW_X86_64_RIP)
        return -UNW_EBADREG;
    *ret = ((const struct unwind_input *)input)->registers.values[number];
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *input)
{
    (void)space, (void)info, (void)input;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *ret, void *input)
{
    (void)space, (void)ret, (void)input;
    return -UNW_ENOINFO;
}

size_t libunwind_walk(const struct unwind_input *input)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    static unw_addr_space_t space;
    if (!space) {
        space = unw_create_addr_space(&accessors, 0);
        unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
        unw_set_cache_size(space, CACHE_SIZE, 0);
    }
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, space, (void *)input) < 0)
        return 0;
    size_t frames = 1;
    while (frames < UNWIND_MAX_FRAMES && unw_step(&cursor) > 0)
        frames++;
    return frames;
}
