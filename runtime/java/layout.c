#include "runtime/java/layout.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "source/system/remote_memory.h"

#define MAX_ENTRIES 8192
#define MAX_NAME_SIZE 96

#define AS_ROW(id, width, ...) { width, { __VA_ARGS__ } },
static const struct {
    uint8_t width;
    const char *names[3];
} wanted[] = { JVM_ITEMS(AS_ROW) };

#define AS_ID(id, ...) JVM_##id,
static const enum jvm_item needed[] = { JVM_NEEDED_ITEMS(AS_ID) };
static const enum jvm_item for_inner_data[] = { JVM_INNER_DATA_ITEMS(AS_ID) };
static const enum jvm_item for_outer_data[] = { JVM_OUTER_DATA_ITEMS(AS_ID) };

struct reader {
    struct jvm_layout *layout;
    pid_t tid;
    struct jvm_exports exports;
    struct remote_cache *pages;
};

static uint64_t read_number(const struct reader *reader, uint64_t avma, size_t size)
{
    struct cursor cursor = cursor_over(remote_cache_read(reader->pages, reader->tid, 1, avma));
    return cursor_uint(&cursor, size);
}

/** Appends the string that the word at `slot` points at, or as much of it as fits. */
static void append_name(const struct reader *reader, uint64_t slot, char name[MAX_NAME_SIZE])
{
    uint64_t avma = read_number(reader, slot, sizeof avma);
    for (size_t length = strlen(name); avma && length < MAX_NAME_SIZE - 1;) {
        struct span bytes = remote_cache_read(reader->pages, reader->tid, 1, avma);
        size_t size =
            strnlen((const char *)bytes.data, MIN(bytes.size, MAX_NAME_SIZE - 1 - length));
        memcpy(name + length, bytes.data, size);
        name[length += size] = 0;
        avma = size && size == bytes.size ? avma + size : 0;
    }
}

/** The value of the variable gHotSpotVM + `table` + `part`. */
static uint64_t exported(const struct reader *reader, const char *table, const char *part)
{
    char name[MAX_NAME_SIZE];
    snprintf(name, sizeof name, "gHotSpotVM%s%s", table, part);
    uint64_t avma = reader->exports.find(reader->exports.context, name);
    return avma ? read_number(reader, avma, sizeof avma) : 0;
}

/** Returns the item with that name, or JVM_ITEM_COUNT. */
static enum jvm_item take(struct jvm_layout *layout, const char *name, uint64_t value)
{
    enum jvm_item item = 0;
    for (; item < JVM_ITEM_COUNT; item++) {
        const char *const *names = wanted[item].names;
        for (size_t i = 0; i < ARRAY_SIZE(wanted->names) && names[i]; i++) {
            if (*names[i] != *name || strcmp(names[i], name) != 0)
                continue;
            layout->items[item].value = value;
            layout->items[item].width = wanted[item].width;
            layout->items[item].is_known = true;
            return item;
        }
    }
    return item;
}

#define for_each_entry(entry, reader, table, name_offset)                                          \
    for (uint64_t entry = exported(reader, table, "s"), count_ = 0,                                \
                  stride_ = exported(reader, table, "EntryArrayStride");                           \
         entry && count_++ < MAX_ENTRIES && read_number(reader, entry + (name_offset), 8);         \
         entry += stride_)

static void read_fields(const struct reader *reader)
{
    uint64_t owner = exported(reader, "Struct", "EntryTypeNameOffset");
    uint64_t field = exported(reader, "Struct", "EntryFieldNameOffset");
    uint64_t type = exported(reader, "Struct", "EntryTypeStringOffset");
    uint64_t is_static = exported(reader, "Struct", "EntryIsStaticOffset");
    uint64_t offset = exported(reader, "Struct", "EntryOffsetOffset");
    uint64_t address = exported(reader, "Struct", "EntryAddressOffset");
    for_each_entry(entry, reader, "Struct", owner)
    {
        char name[MAX_NAME_SIZE] = "", type_name[MAX_NAME_SIZE] = "";
        append_name(reader, entry + owner, name);
        size_t length = strlen(name);
        snprintf(name + length, sizeof name - length, "::");
        append_name(reader, entry + field, name);
        uint64_t column = read_number(reader, entry + is_static, 4) ? address : offset;
        enum jvm_item item = take(reader->layout, name, read_number(reader, entry + column, 8));
        if (item == JVM_ITEM_COUNT)
            continue;
        append_name(reader, entry + type, type_name);
        if (strcmp(type_name, "u2") == 0 || strstr(type_name, "int16_t"))
            reader->layout->items[item].width = 2;
    }
}

static void read_numbers(const struct reader *reader, const char *table, const char *name_column,
                         const char *value_column, const char *prefix)
{
    uint64_t name_offset = exported(reader, table, name_column);
    uint64_t value_offset = exported(reader, table, value_column);
    for_each_entry(entry, reader, table, name_offset)
    {
        char name[MAX_NAME_SIZE];
        snprintf(name, sizeof name, "%s", prefix);
        append_name(reader, entry + name_offset, name);
        take(reader->layout, name, read_number(reader, entry + value_offset, 4));
    }
}

static bool has_all(const struct jvm_layout *layout, const enum jvm_item *items, size_t count)
{
    while (count && layout->items[items[count - 1]].is_known)
        count--;
    return !count;
}

static bool has_sane_sizes(const struct jvm_layout *layout)
{
    static const enum jvm_item sizes[] = {
        JVM_SIZE_OF_BLOCK, JVM_SIZE_OF_NMETHOD, JVM_SIZE_OF_PC,
        JVM_SIZE_OF_CONST, JVM_SIZE_OF_POOL,    JVM_SYMBOL_TEXT
    };
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
        if (layout->items[sizes[i]].value - 1 >= JVM_MAX_STRUCT_SIZE)
            return false;
    return true;
}

bool jvm_layout_read(struct jvm_layout *layout, pid_t tid, struct jvm_exports exports)
{
    SCOPED(free_guard) struct remote_cache *pages = xcalloc(1, sizeof *pages);
    struct reader reader = { layout, tid, exports, pages };
    *layout = (struct jvm_layout){ 0 };
    read_fields(&reader);
    read_numbers(&reader, "Type", "EntryTypeNameOffset", "EntrySizeOffset", "");
    read_numbers(&reader, "IntConstant", "EntryNameOffset", "EntryValueOffset", "=");
    const char *sweeps = *wanted[JVM_SWEEPS].names;
    uint64_t avma =
        layout->items[JVM_NMETHOD_SWEPT].is_known ? exports.find(exports.context, sweeps) : 0;
    if (avma)
        take(layout, sweeps, avma);
    layout->has_outer_data = has_all(layout, for_outer_data, ARRAY_SIZE(for_outer_data));
    return has_all(layout, needed, ARRAY_SIZE(needed)) && has_sane_sizes(layout) &&
           (layout->has_outer_data || has_all(layout, for_inner_data, ARRAY_SIZE(for_inner_data)));
}
