// The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's src/runtime.
#include "symbols/go_table.h"

#include "base/alloc.h"
#include "symbols/dynamic.h"

#define PCDATA_INLINED_CALL 2
#define FUNCDATA_INLINED_CALLS 3
#define FLAG_TOP_FRAME 1

// Words of the runtime's moduledata, which starts with the address of the table.
#define MODULE_NAMES_WORD 1
#define MODULE_FIRST_FUNCTION_WORD 20
#define MODULE_TEXT_WORD 22
// Its gofunc has moved under one magic number: from word 40 to word 43, in Go 1.27.
#define MODULE_FIRST_FUNCDATA_WORD 38
#define MODULE_LAST_FUNCDATA_WORD 56
/** So many functions' inlined calls must make sense for a word to be taken as gofunc. */
#define WITNESSES 16

/** What differs between versions of Go. */
struct go_layout {
    uint32_t magic;
    /** In a function: the offset of the count of its funcdata, which its pcdata follow. */
    uint8_t funcdata_count_offset;
    uint8_t call_size;
    /** In an inlined call: the offset of its name, which the place of its caller follows. */
    uint8_t call_name_offset;
};

static const struct go_layout layouts[] = {
    { 0xfffffff0, 39, 20, 12 }, // 1.18 and 1.19
    { 0xfffffff1, 43, 16, 4 },  // since 1.20
};

struct go_table {
    const struct go_layout *layout;
    uint8_t instruction_unit;
    uint64_t function_count;
    uint64_t text_svma;
    struct span names;
    struct span unit_files;
    struct span files;
    struct span values;
    struct span functions;
    /** Empty where it was not found. */
    struct span funcdata;
};

struct go_function {
    uint32_t size;
    uint32_t name;
    /** These three are offsets in `values`. */
    uint32_t files;
    uint32_t lines;
    uint32_t inlined_call;
    uint32_t first_unit_file;
    /** An offset in `funcdata`. */
    uint32_t inlined_calls;
};

static struct span tail(struct span span, uint64_t offset)
{
    struct cursor cursor = cursor_at(span, offset);
    return cursor_span(&cursor, cursor_left(&cursor));
}

static uint64_t item_at(struct span array, size_t item_size, uint64_t index)
{
    struct cursor cursor = cursor_at(array, index * item_size);
    return cursor_uint(&cursor, item_size);
}

static uint32_t u32_at(struct span array, uint64_t index)
{
    return (uint32_t)item_at(array, sizeof(uint32_t), index);
}

/** Takes `module` for the runtime's moduledata if it leads to a table that agrees with it. */
static bool read_module(const struct elf_file *file, struct span module, struct go_table *table)
{
    size_t word = file->address_size;
    uint64_t svma = item_at(module, word, 0);
    uint64_t names_offset = item_at(module, word, MODULE_NAMES_WORD) - svma;
    if (names_offset < 8 * word || names_offset > 32 * word)
        return false;
    struct span bytes = elf_file_bytes_at(file, svma);
    struct cursor header = cursor_over(bytes);
    uint32_t magic = cursor_u32(&header);
    table->layout = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
        if (layouts[i].magic == magic)
            table->layout = &layouts[i];
    cursor_u16(&header); // padding
    table->instruction_unit = cursor_u8(&header);
    if (!table->layout || cursor_u8(&header) != word)
        return false;

    table->function_count = cursor_uint(&header, word);
    cursor_skip(&header, 2 * word); // the count of files; a start of text that may not be filled in
    struct span *parts[] = { &table->names, &table->unit_files, &table->files, &table->values,
                             &table->functions };
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        *parts[i] = tail(bytes, cursor_uint(&header, word));
    table->text_svma = item_at(module, word, MODULE_TEXT_WORD);
    return table->names.size == bytes.size - names_offset &&
           table->function_count < table->functions.size / (2 * sizeof(uint32_t)) &&
           item_at(module, word, MODULE_FIRST_FUNCTION_WORD) ==
               table->text_svma + u32_at(table->functions, 0);
}

/** `functions` starts with sorted pairs: where in the text one starts, and where its record is. */
static bool find_function(const struct go_table *table, uint64_t text_offset, uint64_t *index_ret)
{
    uint64_t low = 0;
    uint64_t high = table->function_count;
    if (text_offset < u32_at(table->functions, 0) ||
        text_offset >= u32_at(table->functions, 2 * high))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (u32_at(table->functions, 2 * middle) <= text_offset)
            low = middle;
        else
            high = middle;
    }
    *index_ret = low;
    return true;
}

static struct span function_record(const struct go_table *table, uint64_t index)
{
    return tail(table->functions, u32_at(table->functions, 2 * index + 1));
}

static struct go_function read_function(const struct go_table *table, uint64_t index)
{
    struct span record = function_record(table, index);
    size_t count_offset = table->layout->funcdata_count_offset;
    uint64_t funcdata_count = item_at(record, 1, count_offset);
    uint64_t pcdata_count = u32_at(record, 7);
    struct span data = tail(record, count_offset + 1);
    bool inlines = pcdata_count > PCDATA_INLINED_CALL && funcdata_count > FUNCDATA_INLINED_CALLS;
    return (struct go_function){
        .size = u32_at(table->functions, 2 * index + 2) - u32_at(table->functions, 2 * index),
        .name = u32_at(record, 1),
        .files = u32_at(record, 5),
        .lines = u32_at(record, 6),
        .first_unit_file = u32_at(record, 8),
        .inlined_call = inlines ? u32_at(data, PCDATA_INLINED_CALL) : 0,
        .inlined_calls = u32_at(data, pcdata_count + FUNCDATA_INLINED_CALLS),
    };
}

/** Follows a list of changes of value and of place up to `offset` in the function. -1 for none. */
static int32_t value_at(const struct go_table *table, uint32_t list, uint64_t offset)
{
    struct cursor cursor = cursor_at(table->values, list);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; list && cursor_left(&cursor);) {
        uint32_t zigzag = (uint32_t)cursor_uleb(&cursor);
        if (!zigzag && end)
            break;
        value += zigzag >> 1 ^ -(zigzag & 1);
        end += cursor_uleb(&cursor) * table->instruction_unit;
        if (offset < end)
            return (int32_t)value;
    }
    return -1;
}

static struct source_place place_at(const struct go_table *table,
                                    const struct go_function *function, uint32_t name,
                                    uint64_t offset)
{
    struct source_place place = { .function = string_at(table->names, name) };
    int32_t file = value_at(table, function->files, offset);
    int32_t line = value_at(table, function->lines, offset);
    if (file >= 0 && line > 0) {
        uint32_t path = u32_at(table->unit_files, function->first_unit_file + (uint64_t)file);
        place.file = string_at(table->files, path);
        place.line = (uint32_t)line;
    }
    return place;
}

struct inlined_call {
    uint32_t name;
    /** In the function: an instruction that has its caller's place. */
    uint32_t caller_offset;
};

/** Returns whether what it has read makes sense. */
static bool read_call(const struct go_table *table, const struct go_function *function,
                      int32_t number, struct inlined_call *ret)
{
    struct cursor fields = cursor_at(
        table->funcdata, function->inlined_calls + (uint64_t)number * table->layout->call_size +
                             table->layout->call_name_offset);
    ret->name = cursor_u32(&fields);
    ret->caller_offset = cursor_u32(&fields);
    return !fields.failed && *string_at(table->names, ret->name) &&
           (!ret->name || !table->names.data[ret->name - 1]) &&
           ret->caller_offset < function->size &&
           value_at(table, function->inlined_call, ret->caller_offset) < number;
}

static bool has_sound_funcdata(const struct go_table *table)
{
    size_t witnesses = 0;
    bool all_named_alike = true;
    for (uint64_t i = 0; i < table->function_count && witnesses < WITNESSES; i++) {
        struct go_function function = read_function(table, i);
        struct inlined_call call;
        if (!function.inlined_call || function.inlined_calls == UINT32_MAX)
            continue;
        if (!read_call(table, &function, 0, &call))
            return false;
        all_named_alike &= !call.name; // as zeros would be
        witnesses++;
    }
    return !all_named_alike;
}

static void find_funcdata(const struct elf_file *file, struct span module, struct go_table *table)
{
    for (size_t word = MODULE_FIRST_FUNCDATA_WORD; word <= MODULE_LAST_FUNCDATA_WORD; word++) {
        table->funcdata = elf_file_bytes_at(file, item_at(module, file->address_size, word));
        if (has_sound_funcdata(table))
            return;
    }
    table->funcdata = (struct span){ 0 };
}

/** NULL unless `data` has the runtime's moduledata. */
static struct go_table *find_table(const struct elf_file *file, struct span data)
{
    struct go_table table;
    for (size_t offset = 0; offset < data.size; offset += file->address_size) {
        if (read_module(file, tail(data, offset), &table)) {
            find_funcdata(file, tail(data, offset), &table);
            return xmemdup(&table, sizeof table);
        }
    }
    return NULL;
}

struct go_table *go_table_create(const struct elf_file *file)
{
    const struct elf_section *section =
        elf_file_section(file, ".go.module") ?: elf_file_section(file, ".noptrdata");
    if (!section || !section->stored.size)
        return NULL;
    struct go_table *table = find_table(file, section->stored);
    if (table)
        return table;
    // lld and mold leave a pointer 0 that the loader will fill in.
    SCOPED(free_guard) uint8_t *relocated = dynamic_relocate(file, section);
    return find_table(file, (struct span){ relocated, section->stored.size });
}

void go_table_destroy(struct go_table *table)
{
    free(table);
}

bool go_table_lookup(const struct go_table *table, uint64_t svma, struct source_places *ret)
{
    uint64_t index;
    if (!find_function(table, svma - table->text_svma, &index))
        return true;
    uint64_t offset = svma - table->text_svma - u32_at(table->functions, 2 * index);
    struct go_function function = read_function(table, index);
    if (!*string_at(table->names, function.name))
        return true;

    // From the innermost call outwards. Their numbers fall, so there is no loop.
    struct inlined_call call;
    for (int32_t number; (number = value_at(table, function.inlined_call, offset)) >= 0;
         offset = call.caller_offset) {
        if (ret->count == DEEPEST_INLINING || !read_call(table, &function, number, &call)) {
            ret->count = 0;
            vector_push(ret, { .function = string_at(table->names, function.name) });
            return false;
        }
        vector_push(ret, place_at(table, &function, call.name, offset));
    }
    vector_push(ret, place_at(table, &function, function.name, offset));
    for (struct source_place *inner = ret->items, *outer = &vector_last(ret); inner < outer;
         inner++, outer--) {
        struct source_place place = *inner;
        *inner = *outer;
        *outer = place;
    }
    return true;
}

bool go_table_is_root(const struct go_table *table, uint64_t svma)
{
    uint64_t index;
    size_t flags_offset = table->layout->funcdata_count_offset - 2; // a byte of padding parts them
    return find_function(table, svma - table->text_svma, &index) &&
           item_at(function_record(table, index), 1, flags_offset) & FLAG_TOP_FRAME;
}
