#include "runtime/python/binary.h"

#include "base/text.h"
#include "symbols/dynamic.h"

#define LOOP_NAME "_PyEval_EvalFrameDefault"
#define RUNTIME_SECTION ".PyRuntime"

struct landmark {
    uint64_t svma;
    bool is_python;
};

struct symbol_table {
    struct span symbols;
    struct span strings;
};

static bool exports(const struct elf_file *file, const struct dynamic_tables *dynamic,
                    const char *function)
{
    return dynamic_find_export(dynamic, file->address_size, function).svma;
}

bool python_lives_in(const struct elf_file *file)
{
    struct dynamic_tables dynamic = dynamic_tables_find(file);
    // Versions back to 2 have that function, and so get their note.
    return exports(file, &dynamic, "PyEval_EvalFrameEx") || elf_file_section(file, RUNTIME_SECTION);
}

/** The exports, unless CPython is linked in without them. */
static struct symbol_table symbols_of(const struct elf_file *file)
{
    struct dynamic_tables dynamic = dynamic_tables_find(file);
    const struct elf_section *all = elf_file_section(file, ".symtab");
    if (exports(file, &dynamic, LOOP_NAME) || !all || all->link >= file->sections.count)
        return (struct symbol_table){ dynamic.symbols, dynamic.strings };
    return (struct symbol_table){ all->stored, file->sections.items[all->link].stored };
}

static size_t symbol_count(struct symbol_table table)
{
    return table.symbols.size / sizeof(Elf64_Sym);
}

static struct elf_symbol find_symbol(struct symbol_table table, const char *name)
{
    for (size_t i = 0; i < symbol_count(table); i++) {
        struct elf_symbol symbol = elf_symbol_at(table.symbols, sizeof(uint64_t), i);
        if (symbol.section != SHN_UNDEF && !strcmp(string_at(table.strings, symbol.name), name))
            return symbol;
    }
    return (struct elf_symbol){ 0 };
}

/** 3.9 and 3.10 tell it only by the functions that were new in them. */
static uint8_t find_minor(const struct elf_file *file, struct symbol_table table)
{
    uint64_t svma = find_symbol(table, "Py_Version").svma;
    struct cursor version = cursor_over(elf_file_bytes_at(file, svma));
    if (svma)
        return (uint8_t)(cursor_u32(&version) >> 16);
    return find_symbol(table, "Py_NewRef").svma       ? 10
           : find_symbol(table, "PyCMethod_New").svma ? 9
                                                      : 0;
}

static struct address_range find_text(const struct elf_file *file, uint64_t load_bias)
{
    struct address_range text = { UINT64_MAX, 0 };
    vector_for_each (segment, &file->segments) {
        if (segment->type == PT_LOAD && segment->flags & PF_X) {
            text.start = MIN(text.start, load_bias + segment->svma);
            text.end = MAX(text.end, load_bias + segment->svma + segment->memory_size);
        }
    }
    return text;
}

bool python_identify(const struct elf_file *file, uint64_t load_bias, struct python *ret)
{
    memset(ret, 0, sizeof *ret);
    if (file->address_size != sizeof(uint64_t))
        return false;
    struct symbol_table table = symbols_of(file);
    const struct elf_section *section = elf_file_section(file, RUNTIME_SECTION);
    uint64_t svma = section ? section->svma : find_symbol(table, "_PyRuntime").svma;
    if (!svma)
        return false;
    ret->runtime_avma = load_bias + svma;
    struct elf_symbol loop = find_symbol(table, LOOP_NAME);
    ret->loop = (struct address_range){ load_bias + loop.svma, load_bias + loop.svma + loop.size };
    ret->text = find_text(file, load_bias);
    if (python_layout_read(elf_file_bytes_at(file, svma), &ret->layout))
        return true;
    ret->layout.minor = ret->layout.minor ?: find_minor(file, table);
    const struct python_layout *known = python_layout_of_version(ret->layout.minor);
    if (known)
        ret->layout = *known;
    return known;
}

/** By x86-64's conditional jumps of 32 bits. GCC splits no function on AArch64. */
static void find_cold_part(struct python_binary *binary, const struct elf_file *file)
{
    struct address_range loop = binary->loop_svmas;
    struct span code = elf_file_bytes_at(file, loop.start);
    const size_t jump_size = 6;
    for (size_t at = 0; at + jump_size <= MIN(code.size, loop.end - loop.start); at++) {
        if (code.data[at] != 0x0f || (code.data[at + 1] & 0xf0) != 0x80)
            continue;
        struct cursor distance = cursor_at(code, at + 2);
        uint64_t target = loop.start + at + jump_size + (uint64_t)cursor_int(&distance, 4);
        if (!range_contains(loop, target))
            vector_push(&binary->cold_svmas, target);
    }
    vector_sort(&binary->cold_svmas, compare_u64);
}

static void find_landmarks(struct python_binary *binary, struct symbol_table table)
{
    for (size_t i = 0; i < symbol_count(table); i++) {
        struct elf_symbol symbol = elf_symbol_at(table.symbols, sizeof(uint64_t), i);
        const char *name = string_at(table.strings, symbol.name);
        name += *name == '_';
        if (symbol.section != SHN_UNDEF && symbol.info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC))
            vector_push(&binary->landmarks, { symbol.svma, starts_with(name, "Py") });
    }
    vector_sort(&binary->landmarks, compare_u64);
}

void python_binary_init(struct python_binary *binary, const struct elf_file *file)
{
    struct symbol_table table = symbols_of(file);
    struct elf_symbol loop = find_symbol(table, LOOP_NAME);
    *binary = (struct python_binary){ .loop_svmas = { loop.svma, loop.svma + loop.size } };
    if (file->machine == EM_X86_64)
        find_cold_part(binary, file);
    const char *name = basename(file->path);
    if (!starts_with(name + prefix_length(name, "lib"), "python"))
        find_landmarks(binary, table);
}

void python_binary_deinit(struct python_binary *binary)
{
    vector_deinit(&binary->cold_svmas);
    vector_deinit(&binary->landmarks);
}

bool python_binary_is_loop(const struct python_binary *binary, uint64_t start_svma, uint64_t svma)
{
    vector_for_each (target, &binary->cold_svmas)
        if (*target >= start_svma)
            return *target <= svma || range_contains(binary->loop_svmas, svma);
    return range_contains(binary->loop_svmas, svma);
}

/** The linker keeps each object's functions together, so a local one goes with its neighbour. */
bool python_binary_is_interpreter(const struct python_binary *binary, uint64_t svma)
{
    size_t before = vector_count_up_to(&binary->landmarks, svma, svma);
    return !before || binary->landmarks.items[before - 1].is_python;
}
