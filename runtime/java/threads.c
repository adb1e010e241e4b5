#include "runtime/java/threads.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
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
#define NAME_LASTS NS_PER_SECOND
/** From JDK 25 on, the kernel gets the start and the end of a long name, around two dots. */
#define KEPT_START 7
/** Generational ZGC keeps its state in up to 16 bits below an address. */
#define COLOUR_BITS 16
#define REMAP_BITS 4
/** Without compressed class pointers. Older JVMs pad the length of an array after that. */
#define LARGE_HEADER_SIZE 16

struct asked_thread {
    /** In a container, it knows itself by another id. */
    uint32_t inner_id;
    uint64_t next_try;
    uint8_t failures;
    /** Of the name that the profile has, or 0. */
    uint64_t name_hash;
};

enum reference_kind {
    REFERENCE_NARROW,
    REFERENCE_WIDE,
    REFERENCE_COLOURED,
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
    threads->listed_in = vm->look;
    return 0;
}

static uint64_t find_thread(struct java_threads *threads, struct vm *vm, uint32_t id)
{
    const uint64_t *known = map_get(&threads->by_id, id);
    if (known && id_of(vm, *known) == id)
        return *known;
    return threads->listed_in == vm->look ? 0 : search_thread(threads, vm, id);
}

/** On x86-64, the address starts right above whichever of the top four of those bits is set. */
static uint64_t uncolour(uint64_t word)
{
    unsigned remap = (uint16_t)word >> (COLOUR_BITS - REMAP_BITS);
    return __builtin_popcount(remap) == 1
               ? word >> (COLOUR_BITS - REMAP_BITS + 1 + __builtin_ctz(remap))
               : word >> COLOUR_BITS;
}

static uint64_t read_reference(struct vm *vm, uint64_t object, uint32_t offset,
                               enum reference_kind kind)
{
    uint64_t word = object ? vm_word(vm, object + offset) : 0;
    if (kind != REFERENCE_NARROW)
        return kind == REFERENCE_COLOURED ? uncolour(word) : word;
    if (!(uint32_t)word)
        return 0;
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
                       enum reference_kind kind)
{
    uint64_t string = read_reference(vm, object, threads->name, kind);
    uint64_t array = read_reference(vm, string, threads->string_value, kind);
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
    // A reference that is taken for another kind leads to no string.
    return read_name(threads, vm, object, REFERENCE_NARROW)
               ?: read_name(threads, vm, object, REFERENCE_WIDE)
               ?: read_name(threads, vm, uncolour(object), REFERENCE_COLOURED);
}

static struct asked_thread *add_thread(struct java_threads *threads, pid_t tid)
{
    if (threads->by_tid.count + threads->by_id.count > MAX_THREADS)
        java_threads_deinit(threads);
    SCOPED(free_guard) char *status = threads->has_our_ids ? NULL : procfs_text(tid, "status");
    struct asked_thread *asked = xcalloc(1, sizeof *asked);
    asked->inner_id = procfs_innermost_id(status, "NSpid", (uint32_t)tid);
    threads->has_our_ids |= status && asked->inner_id == (uint32_t)tid;
    map_put(&threads->by_tid, (uint32_t)tid, asked);
    return asked;
}

static struct asked_thread *asked_of(struct java_threads *threads, pid_t tid)
{
    return map_get(&threads->by_tid, (uint32_t)tid) ?: add_thread(threads, tid);
}

/** Returns whether it is another than before. */
static bool keep_name(struct asked_thread *asked, const char *name, uint64_t time)
{
    uint64_t before = asked->name_hash;
    asked->name_hash = hash_bytes(name, strlen(name));
    asked->next_try = time + NAME_LASTS;
    return asked->name_hash != before;
}

bool java_threads_are_due(const struct java_threads *threads, pid_t tid, uint64_t time)
{
    const struct asked_thread *asked = map_get(&threads->by_tid, (uint32_t)tid);
    return !asked || time >= asked->next_try;
}

char *java_threads_news(struct java_threads *threads, struct vm *vm, pid_t tid)
{
    struct asked_thread *asked = asked_of(threads, tid);
    SCOPED(free_guard) char *name = name_of(threads, vm, find_thread(threads, vm, asked->inner_id));
    // That is what the launcher calls the thread of main() once it is done.
    if (name && (asked->name_hash || vm->is_still || strcmp(name, "DestroyJavaVM") != 0))
        return keep_name(asked, name, vm->looked_at) ? TAKE(name) : NULL;
    asked->next_try = vm->looked_at + (NS_PER_MS << asked->failures);
    asked->failures += asked->failures < MAX_DOUBLINGS;
    return NULL;
}

/** `name` has KERNEL_NAME_LENGTH bytes. */
static bool is_cut_from(const char *name, const char *whole)
{
    const char *end = name + KEPT_START + strlen("..");
    return starts_with(whole, name) ||
           (strncmp(name, whole, KEPT_START) == 0 && starts_with(name + KEPT_START, "..") &&
            strcmp(whole + strlen(whole) - strlen(end), end) == 0);
}

char *java_threads_complete(struct java_threads *threads, struct vm *vm, pid_t tid,
                            const char *name)
{
    free(map_remove(&threads->by_tid, (uint32_t)tid)); // its id may have been another's
    struct asked_thread *asked = add_thread(threads, tid);
    SCOPED(free_guard)
    char *whole = strlen(name) == KERNEL_NAME_LENGTH
                      ? name_of(threads, vm, find_thread(threads, vm, asked->inner_id))
                      : NULL;
    if (whole && is_cut_from(name, whole)) // else it has been renamed again
        name = whole;
    keep_name(asked, name, vm->looked_at);
    return xstrdup(name);
}
