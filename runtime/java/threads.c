#include "runtime/java/threads.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "source/system/procfs.h"

#define MAX_THREADS 65536
#define MAX_FIELDS_SIZE (4 * KIB)
#define MAX_NAME_BYTES 512
#define ACCESS_STATIC 8
/** In an array of fields, an offset has two bits of tag. */
#define OFFSET_TAG_BITS 2
/** In a stream of fields, each of these flags adds a number: initial value, signature and group. */
#define FLAGS_WITH_NUMBERS 0x15
#define CODER_UTF16 1
#define KERNEL_NAME_LENGTH 15
/**
 * The time between tries for a name doubles from a millisecond. The first thread runs long before
 * it has one, and the collector's threads never do.
 */
#define MAX_DOUBLINGS 16
/** Without compressed class pointers. Older JVMs pad the length of an array after that. */
#define LARGE_HEADER_SIZE 16

struct asked_thread {
    /** In a container, it knows itself by another id. */
    uint32_t inner_id;
    uint32_t renames;
    uint64_t batch;
    uint64_t next_try;
    uint8_t failures;
    bool is_read;
    bool was_told;
};

struct field {
    uint32_t name;
    uint32_t offset;
    bool is_static;
};

struct fields {
    VECTOR_FIELDS(struct field);
};

void java_threads_deinit(struct java_threads *threads)
{
    map_free_all(&threads->by_id);
    map_free_all(&threads->by_tid);
}

static struct field next_in_array(struct cursor *array)
{
    struct field field = { .is_static = cursor_u16(array) & ACCESS_STATIC };
    field.name = cursor_u16(array);
    cursor_skip(array, 2 * sizeof(uint16_t)); // its signature and initial value
    field.offset = cursor_u32(array) >> OFFSET_TAG_BITS;
    return field;
}

static struct field next_in_stream(const struct vm *vm, struct cursor *stream)
{
    struct field field = { .name = vm_unpack(vm, stream) };
    vm_unpack(vm, stream); // its signature
    field.offset = vm_unpack(vm, stream);
    field.is_static = vm_unpack(vm, stream) & ACCESS_STATIC;
    for (int left = __builtin_popcount(vm_unpack(vm, stream) & FLAGS_WITH_NUMBERS); left; left--)
        vm_unpack(vm, stream);
    return field;
}

/** Lists those that the class declares for its objects. */
static void read_fields(struct vm *vm, uint64_t class, struct fields *ret)
{
    bool is_stream = vm_has(vm, JVM_CLASS_FIELD_STREAM);
    uint64_t array =
        vm_field(vm, class, is_stream ? JVM_CLASS_FIELD_STREAM : JVM_CLASS_FIELD_ARRAY);
    uint64_t size = (uint32_t)vm_word(vm, array) * (is_stream ? 1 : sizeof(uint16_t));
    uint64_t start = array + sizeof(uint32_t);
    SCOPED(vector_guard) struct byte_vector bytes = { 0 };
    vm_read_range(vm, start, start + MIN(size, MAX_FIELDS_SIZE), &bytes);
    struct cursor cursor = cursor_over((struct span){ bytes.items, bytes.count });
    uint64_t count =
        is_stream ? vm_unpack(vm, &cursor) : vm_field(vm, class, JVM_CLASS_FIELD_COUNT);
    if (is_stream)
        vm_unpack(vm, &cursor); // how many more the JVM has added
    for (; count && cursor_left(&cursor); count--) {
        struct field field = is_stream ? next_in_stream(vm, &cursor) : next_in_array(&cursor);
        if (!field.is_static)
            vector_push(ret, field);
    }
}

/** 0 if there is none. With no `name`, the least. */
static uint32_t find_offset(struct vm *vm, enum jvm_item class_item, const char *name)
{
    uint64_t class = vm_static(vm, class_item), pool = vm_field(vm, class, JVM_CLASS_POOL);
    SCOPED(vector_guard) struct fields fields = { 0 };
    read_fields(vm, class, &fields);
    uint32_t least = 0;
    vector_for_each (field, &fields) {
        SCOPED(free_guard) char *own = name ? vm_pool_symbol(vm, pool, field->name) : NULL;
        if ((!name || (own && strcmp(own, name) == 0)) && (!least || field->offset < least))
            least = field->offset;
    }
    return least;
}

static uint32_t id_of(struct vm *vm, uint64_t thread)
{
    return (uint32_t)vm_field(vm, vm_field(vm, thread, JVM_THREAD_OS), JVM_OS_THREAD_ID);
}

static bool note_thread(struct java_threads *threads, struct vm *vm, uint64_t thread,
                        uint32_t wanted)
{
    uint32_t id = id_of(vm, thread);
    free(map_remove(&threads->by_id, id));
    map_put(&threads->by_id, id, xmemdup(&thread, sizeof thread));
    return id == wanted;
}

/** Looks at the newest threads first. */
static uint64_t search_thread(struct java_threads *threads, struct vm *vm, uint32_t id)
{
    uint64_t list = vm_static(vm, JVM_THREAD_LIST), data = vm_field(vm, list, JVM_THREAD_LIST_DATA);
    uint64_t count = vm_field(vm, list, JVM_THREAD_LIST_LENGTH);
    for (count = MIN(count, MAX_THREADS); count--;) {
        uint64_t thread = vm_word(vm, data + count * sizeof thread);
        if (note_thread(threads, vm, thread, id))
            return thread;
    }
    uint64_t thread = vm_static(vm, JVM_FIRST_THREAD);
    for (count = 0; thread && count < MAX_THREADS; count++) {
        if (note_thread(threads, vm, thread, id))
            return thread;
        thread = vm_field(vm, thread, JVM_THREAD_NEXT);
    }
    threads->listed_in = vm->batch;
    return 0;
}

static uint64_t find_thread(struct java_threads *threads, struct vm *vm, uint32_t id)
{
    const uint64_t *known = map_get(&threads->by_id, id);
    if (known && id_of(vm, *known) == id)
        return *known;
    return threads->listed_in == vm->batch ? 0 : search_thread(threads, vm, id);
}

static uint64_t read_reference(struct vm *vm, uint64_t object, uint32_t offset, bool is_narrow)
{
    uint64_t word = object ? vm_word(vm, object + offset) : 0;
    if (!is_narrow || !(uint32_t)word)
        return is_narrow ? 0 : word;
    return vm_static(vm, JVM_OOP_BASE) + ((word & UINT32_MAX) << vm_static(vm, JVM_OOP_SHIFT) % 32);
}

/** In the JVM's own form of UTF-8 where it is a surrogate, as the kernel has it too. */
static void append_utf8(struct byte_vector *text, unsigned point)
{
    if (point >= 0x800)
        vector_push(text, (uint8_t)(0xe0 | point >> 12));
    if (point >= 0x80)
        vector_push(text, (uint8_t)((point < 0x800 ? 0xc0 : 0x80) | (point >> 6 & 0x3f)));
    vector_push(text, (uint8_t)(point < 0x80 ? point : 0x80 | (point & 0x3f)));
}

static char *read_name(const struct java_threads *threads, struct vm *vm, uint64_t object,
                       bool is_narrow)
{
    uint64_t string = read_reference(vm, object, threads->name, is_narrow);
    uint64_t array = read_reference(vm, string, threads->string_value, is_narrow);
    uint64_t length_avma = array + threads->header_size;
    uint64_t word = array ? vm_word(vm, length_avma) : 0;
    uint32_t size = (uint32_t)word;
    bool is_padded = threads->header_size == LARGE_HEADER_SIZE && word == size;
    uint64_t start = length_avma + (is_padded ? sizeof word : sizeof size);
    uint8_t bytes[MAX_NAME_BYTES];
    if (!size || size > sizeof bytes || !vm_read(vm, start, bytes, size))
        return NULL;
    size_t width = (uint8_t)vm_word(vm, string + threads->string_coder) == CODER_UTF16 ? 2 : 1;
    SCOPED(vector_guard) struct byte_vector text = { 0 };
    for (struct cursor cursor = cursor_over((struct span){ bytes, size }); cursor_left(&cursor);) {
        unsigned point = (unsigned)cursor_uint(&cursor, width);
        if (point < ' ')
            return NULL;
        append_utf8(&text, point);
    }
    return xstrndup((char *)text.items, text.count);
}

static char *name_of(struct java_threads *threads, struct vm *vm, uint64_t thread)
{
    uint64_t object = vm_field(vm, thread, JVM_THREAD_OBJECT);
    if (vm_has(vm, JVM_HANDLE_OBJECT))
        object = vm_word(vm, object);
    if (!object)
        return NULL;
    if (!threads->name) {
        threads->name = find_offset(vm, JVM_THREAD_CLASS, "name");
        threads->string_value = find_offset(vm, JVM_STRING_CLASS, "value");
        threads->string_coder = find_offset(vm, JVM_STRING_CLASS, "coder");
        threads->header_size = find_offset(vm, JVM_STRING_CLASS, NULL);
    }
    // Half of a whole pointer leads to no string.
    return read_name(threads, vm, object, true) ?: read_name(threads, vm, object, false);
}

static struct asked_thread *add_thread(struct java_threads *threads, pid_t tid)
{
    if (threads->by_tid.count + threads->by_id.count > MAX_THREADS)
        java_threads_deinit(threads);
    SCOPED(free_guard) char *status = procfs_text(tid, "status");
    struct asked_thread *asked = xcalloc(1, sizeof *asked);
    asked->inner_id = procfs_innermost_id(status, "NSpid", (uint32_t)tid);
    map_put(&threads->by_tid, (uint32_t)tid, asked);
    return asked;
}

char *java_threads_news(struct java_threads *threads, struct vm *vm, pid_t tid, uint32_t renames)
{
    struct asked_thread *asked =
        map_get(&threads->by_tid, (uint32_t)tid) ?: add_thread(threads, tid);
    if ((asked->is_read && asked->renames == renames) || asked->batch == vm->batch ||
        vm->time < asked->next_try)
        return NULL;
    uint64_t thread = find_thread(threads, vm, asked->inner_id);
    SCOPED(free_guard) char *name = name_of(threads, vm, thread);
    asked->batch = vm->batch;
    asked->renames = renames;
    asked->is_read = name;
    if (!name) {
        asked->next_try = vm->time + (NS_PER_MS << asked->failures);
        asked->failures += asked->failures < MAX_DOUBLINGS;
        return NULL;
    }
    // The kernel also knows just when a name changes. The JVM doesn't tell it of the first thread.
    asked->was_told |= strlen(name) > KERNEL_NAME_LENGTH || strcmp(name, "main") == 0;
    return asked->was_told ? TAKE(name) : NULL;
}
