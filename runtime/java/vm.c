#include "runtime/java/vm.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/cleanup.h"

#define MAX_RANGE_SIZE (8 * MIB)
#define MAX_TEXT_SIZE 64
#define MAX_SYMBOL_LENGTH 4096

#define PACKED_MAX_BYTES 5
#define PACKED_BITS 6
#define PACKED_FIRST_HIGH_BYTE 192

void vm_forget_pages(struct vm *vm)
{
    vm->look = vm->look % UINT32_MAX + 1;
    vm->is_gone = false; // it may have been only the thread that was
}

bool vm_find_reader(struct vm *vm)
{
    if (vm->is_gone || !remote_is_gone(vm->pid))
        return false;
    if ((vm->is_gone = remote_is_gone(vm->tid)))
        return false;
    vm->pid = vm->tid;
    vm_forget_pages(vm);
    return true;
}

struct span vm_page_at(struct vm *vm, uint64_t avma)
{
    errno = 0;
    struct span bytes = remote_cache_read(&vm->pages, vm->pid, vm->look, avma);
    return !bytes.size && errno == ESRCH && vm_find_reader(vm)
               ? remote_cache_read(&vm->pages, vm->pid, vm->look, avma)
               : bytes;
}

static size_t read_some(struct vm *vm, uint64_t avma, void *buffer, size_t size)
{
    if (size > 2 * REMOTE_PAGE_SIZE)
        return system_read_memory(vm->pid, avma, buffer, size);
    size_t got = 0;
    for (struct span bytes; got < size && (bytes = vm_page_at(vm, avma + got)).size;) {
        bytes.size = MIN(bytes.size, size - got);
        memcpy((uint8_t *)buffer + got, bytes.data, bytes.size);
        got += bytes.size;
    }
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
    return vm_has(vm, field) ? read_number(vm, vm_value(vm, field), vm->layout.items[field].width)
                             : 0;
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
    char text[MAX_SYMBOL_LENGTH];
    size_t length = vm_field(vm, symbol, JVM_SYMBOL_LENGTH);
    length = MIN(length, sizeof text);
    return vm_read(vm, symbol + vm_value(vm, JVM_SYMBOL_TEXT), text, length)
               ? copy_text(text, length)
               : NULL;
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
