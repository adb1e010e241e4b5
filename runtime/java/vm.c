#include "runtime/java/vm.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "source/system/system.h"

#define MAX_RANGE_SIZE (8 * MIB)
#define MAX_TEXT_SIZE 64
#define MAX_SYMBOL_LENGTH 4096
/** Most symbols take one read of this size. */
#define SYMBOL_READ_SIZE (JVM_MAX_STRUCT_SIZE / 2)
/** What no sample has shown for this long is taken to have been gone at the sample in hand. */
#define RECENT_TIME (250 * NS_PER_MS)

#define PACKED_MAX_BYTES 5
#define PACKED_BITS 6
#define PACKED_FIRST_HIGH_BYTE 192

void vm_begin_batch(struct vm *vm)
{
    vm->batch++;
    vm->is_gone = false; // it may have been only the thread that was
    uint64_t collections = vm_field(vm, vm_static(vm, JVM_JAVA_HEAP), JVM_COLLECTIONS);
    if (collections != vm->collections && !vm->is_gone) {
        vm->collections = collections;
        vm->collected_by = system_now();
    }
}

static size_t read_some(struct vm *vm, uint64_t avma, void *buffer, size_t size)
{
    size_t got = system_read_memory(vm->tid, avma, buffer, size);
    vm->is_gone = !got && errno == ESRCH;
    return got;
}

bool vm_read(struct vm *vm, uint64_t avma, void *buffer, size_t size)
{
    return !size || read_some(vm, avma, buffer, size) == size;
}

bool vm_read_range(struct vm *vm, uint64_t start, uint64_t end, struct byte_vector *ret)
{
    size_t size = end - start;
    if (size > MAX_RANGE_SIZE)
        return false;
    ret->items = xmalloc(size + 1);
    ret->capacity = size;
    ret->count = vm_read(vm, start, ret->items, size) ? size : 0;
    return ret->count == size;
}

static uint64_t read_number(struct vm *vm, uint64_t avma, size_t size)
{
    uint64_t value = 0;
    return vm_read(vm, avma, &value, size) ? value : 0;
}

uint64_t vm_word(struct vm *vm, uint64_t avma)
{
    return avma ? read_number(vm, avma, sizeof avma) : 0;
}

uint64_t vm_field(struct vm *vm, uint64_t object, enum jvm_item field)
{
    return object ? read_number(vm, object + vm_value(vm, field), vm->layout.items[field].width)
                  : 0;
}

uint64_t vm_static(struct vm *vm, enum jvm_item field)
{
    return read_number(vm, vm_value(vm, field), vm->layout.items[field].width);
}

uint64_t vm_field_in(const struct vm *vm, struct span object, enum jvm_item field)
{
    struct cursor cursor = cursor_at(object, vm_value(vm, field));
    return vm_has(vm, field) ? cursor_uint(&cursor, vm->layout.items[field].width) : 0;
}

static char *copy_text(const void *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (((const uint8_t *)text)[i] < ' ')
            return NULL;
    return length ? xstrndup(text, length) : NULL;
}

char *vm_text(struct vm *vm, uint64_t avma)
{
    char text[MAX_TEXT_SIZE];
    return copy_text(text, strnlen(text, read_some(vm, avma, text, sizeof text)));
}

char *vm_symbol(struct vm *vm, uint64_t symbol)
{
    uint8_t bytes[JVM_MAX_STRUCT_SIZE + MAX_SYMBOL_LENGTH];
    size_t size = symbol ? read_some(vm, symbol, bytes, SYMBOL_READ_SIZE) : 0;
    size_t start = vm_value(vm, JVM_SYMBOL_TEXT);
    size_t length = vm_field_in(vm, (struct span){ bytes, size }, JVM_SYMBOL_LENGTH);
    length = MIN(length, MAX_SYMBOL_LENGTH);
    if (!length || (start + length > size && !vm_read(vm, symbol, bytes, start + length)))
        return NULL;
    return copy_text(bytes + start, length);
}

char *vm_pool_symbol(struct vm *vm, uint64_t pool, uint64_t index)
{
    uint64_t slot = pool + vm_value(vm, JVM_SIZE_OF_POOL) + index * sizeof slot;
    return index ? vm_symbol(vm, vm_word(vm, slot)) : NULL;
}

uint32_t vm_unpack(const struct vm *vm, struct cursor *stream)
{
    // The builds that pack their classes' fields keep the byte 0 out of all streams.
    uint32_t least = vm_has(vm, JVM_CLASS_FIELD_STREAM), sum = 0;
    for (unsigned i = 0; i < PACKED_MAX_BYTES; i++) {
        uint32_t byte = cursor_u8(stream);
        sum += (byte - least) << i * PACKED_BITS;
        if (byte < PACKED_FIRST_HIGH_BYTE)
            break;
    }
    return sum;
}

void vm_replace(const struct vm *vm, struct sighting old, struct sighting *new)
{
    if (vm->time < old.time + RECENT_TIME)
        new->sure_from = system_now();
}
