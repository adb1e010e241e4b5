// Everything that names an address.
#include <fcntl.h>

#include "profile/query/names/short_name.h"
#include "runtime/jit/reader.h"
#include "symbols/breakpad.h"
#include "symbols/common/demangle.h"
#include "symbols/symbolizer.h"
#include "tests/fuzz/targets.h"
#include "unwind/module_cfi.h"

#define LOOKUPS 128

static void touch_places(const struct source_places *places)
{
    vector_for_each (place, places) {
        touch_text(place->function);
        touch_text(place->file);
    }
}

void fuzz_breakpad(struct span input)
{
    struct breakpad *breakpad;
    if (failed(breakpad_open(file_with(input), &breakpad)))
        return;
    failed(breakpad_damage(breakpad));
    SCOPED(vector_guard) struct source_places places = { 0 };
    for (uint64_t address = 0; address < LOOKUPS; address++, places.count = 0) {
        breakpad_lookup(breakpad, address, address & ~15U, &places);
        touch_places(&places);
    }
    breakpad_destroy(breakpad);
}

void fuzz_names(struct span input)
{
    SCOPED(free_guard) char *symbol = xstrndup((const char *)input.data, input.size);
    symbol[strcspn(symbol, "\n")] = '\0';
    SCOPED(free_guard) char *demangled = demangle(symbol);
    SCOPED(free_guard) char *shortened = short_name(demangled);
    REQUIRE(strlen(shortened) <= strlen(demangled));
}

void fuzz_elf(struct span input)
{
    struct elf_file *file;
    struct file_image image = file_image_adopt(xmemdup(input.data, input.size), input.size);
    if (failed(elf_file_create("/fuzzed", image, &file)))
        return;
    // Under a root that doesn't exist, the paths in the input lead nowhere.
    SCOPED(module_guard)
    struct module *module =
        module_create("/fuzzed", "/dev/null", &(struct build_id){ 0 }, file, NULL);
    SCOPED(module_cfi_deinit) struct module_cfi cfi = { .module = module };
    SCOPED(symbolizer_guard) struct symbolizer *symbolizer = symbolizer_create(module, true);
    SCOPED(vector_guard) struct source_places places = { 0 };
    for (size_t i = 0; i < LOOKUPS && file->segments.count; i++) {
        const struct elf_segment *segment = &file->segments.items[i % file->segments.count];
        uint64_t svma = segment->svma + segment->memory_size / LOOKUPS * i;
        struct lul_row row;
        bool has_rule = module_cfi_find(&cfi, svma, &row) == LUL_FOUND;
        symbolizer_lookup(symbolizer, svma, has_rule ? row.function_svma : svma, &places);
        touch_places(&places);
        touch(elf_file_bytes_at(file, svma));
    }
    while (failed(symbolizer_take_problem(symbolizer)))
        continue;
}

static void look_up_code(const struct jit_reader *reader, uint64_t avma, uint64_t time)
{
    const struct jit_code *code = jit_reader_find(reader, avma, time);
    if (!code || code == &jit_code_in_doubt)
        return;
    REQUIRE(range_contains(code->avmas, avma));
    const char *file;
    jit_code_line(code, avma, &file);
    touch_text(file);
    touch_text(code->name);
    touch((struct span){ code->eh_frame.items, code->eh_frame.count });
}

/** The file grows as it is read. Whatever looks like an address in it is looked up. */
static void fuzz_jit(enum jit_format format, struct span input)
{
    int fd = open(file_with((struct span){ input.data, input.size / 2 }), O_RDONLY | O_CLOEXEC);
    SCOPED(jit_reader_guard) struct jit_reader *reader = jit_reader_create(format, fd, "fuzzed");
    failed(jit_reader_refresh(reader, (struct jit_look){ .time = 1 }));
    file_with(input);
    failed(jit_reader_refresh(reader, (struct jit_look){ .time = 2, .is_complete = true }));
    for (size_t at = 0; at < input.size; at++) {
        struct cursor word = cursor_at(input, at);
        char digits[17] = "";
        memcpy(digits, input.data + at, MIN(input.size - at, sizeof digits - 1));
        uint64_t avma = format == JIT_DUMP ? cursor_u64(&word) : strtoull(digits, NULL, 16);
        look_up_code(reader, avma + at % 8, at % 2 ? 1 : UINT64_MAX - 1);
    }
    jit_reader_forget(reader, input.size % 2 ? 1 : UINT64_MAX - 1);
}

void fuzz_jitdump(struct span input)
{
    fuzz_jit(JIT_DUMP, input);
}

void fuzz_perf_map(struct span input)
{
    fuzz_jit(JIT_PERF_MAP, input);
}
