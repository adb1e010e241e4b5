#include "runtime/java/methods.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/hash.h"

/** In a table of lines: the steps are too large for one byte, and follow. */
#define LONG_STEPS 0xff
#define LINE_STEP_BITS 3
#define MAX_LINES_SIZE (64 * KIB)

struct java_class {
    char *name;
    char *file;
    uint64_t identity;
    uint64_t state;
    struct sighting sighting;
};

static void destroy_class(struct java_class *class)
{
    free(class->name);
    free(class->file);
    free(class);
}

static void destroy_method(struct method *method)
{
    free(method->name);
    free(method->file);
    vector_deinit(&method->frames);
    vector_deinit(&method->lines);
    free(method);
}

void methods_deinit(struct methods *methods)
{
    map_for_each (entry, &methods->by_avma)
        destroy_method(entry->value);
    map_for_each (entry, &methods->classes)
        destroy_class(entry->value);
    map_deinit(&methods->by_avma);
    map_deinit(&methods->classes);
}

/** In the folder of the class's package, as compilers have it. */
static char *read_source_path(struct vm *vm, uint64_t pool, uint64_t holder, const char *name)
{
    uint64_t index = vm_field(vm, pool, JVM_POOL_SOURCE) ?: vm_field(vm, holder, JVM_CLASS_SOURCE);
    SCOPED(free_guard) char *file = vm_pool_symbol(vm, pool, index);
    const char *slash = strrchr(name, '/');
    return file ? xasprintf("%.*s%s", slash ? (int)(slash + 1 - name) : 0, name, file) : NULL;
}

/** A lambda's class has its address in its name, which would differ from run to run. */
static char *plain_class_name(char *name)
{
    char *address = strstr(name, "+0x");
    if (address)
        *address = 0;
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return name;
}

/**
 * A class may be unloaded, and after another be loaded again at the same addresses. Its serial
 * number tells, but the tables don't say which of these bytes that is. The others seldom change.
 */
static uint64_t read_state(struct vm *vm, uint64_t holder)
{
    uint8_t bytes[JVM_MAX_STRUCT_SIZE];
    size_t size = MIN(vm_value(vm, JVM_SIZE_OF_CLASS), sizeof bytes);
    return vm_read(vm, holder, bytes, size) ? hash_bytes(bytes, size) : 0;
}

static const struct java_class *find_class(struct methods *methods, struct vm *vm, uint64_t pool)
{
    struct java_class *old = map_get(&methods->classes, pool);
    if (old && is_trusted(vm, old->sighting, CLASSES))
        return old;
    uint64_t holder = vm_field(vm, pool, JVM_POOL_CLASS);
    SCOPED(free_guard) char *name = vm_symbol(vm, vm_field(vm, holder, JVM_CLASS_NAME));
    if (!name)
        return NULL;
    uint64_t identity = hash_combine(hash_bytes(name, strlen(name)), holder);
    struct java_class *class = old;
    if (!old || old->identity != identity) {
        class = xcalloc(1, sizeof *class);
        class->identity = identity;
        class->file = read_source_path(vm, pool, holder, name);
        class->name = plain_class_name(TAKE(name));
        vm->cached_bytes += sizeof *class + 2 * strlen(class->name);
        map_put(&methods->classes, pool, class);
    }
    uint64_t state = read_state(vm, holder);
    if (class != old || class->state != state)
        class->sighting = sighting_first(vm, CLASSES);
    class->state = state;
    if (old && old != class)
        destroy_class(old);
    sighting_confirm(vm, &class->sighting);
    return class;
}

/** `fixed` is the start of the ConstMethod at `avma`. Its bytecodes follow, and then its lines. */
static struct method *create_method(struct vm *vm, const struct java_class *class, uint64_t avma,
                                    struct span fixed)
{
    SCOPED(free_guard)
    char *name = vm_pool_symbol(vm, vm_field_in(vm, fixed, JVM_CONST_POOL),
                                vm_field_in(vm, fixed, JVM_CONST_NAME));
    uint64_t code_end = avma + fixed.size + vm_field_in(vm, fixed, JVM_CONST_CODE_SIZE);
    uint64_t end = avma + vm_field_in(vm, fixed, JVM_CONST_WORDS) * sizeof end;
    if (!name || end < code_end)
        return NULL;
    struct method *method = xcalloc(1, sizeof *method);
    method->name = xasprintf("%s.%s", class->name, name);
    method->file = class->file ? xstrdup(class->file) : NULL;
    method->bytecodes = (struct address_range){ avma + fixed.size, code_end };
    if (vm_field_in(vm, fixed, JVM_CONST_FLAGS) & vm_value(vm, JVM_HAS_LINES))
        vm_read_range(vm, code_end, MIN(end, code_end + MAX_LINES_SIZE), &method->lines);
    vm->cached_bytes += sizeof *method + 2 * strlen(method->name) + method->lines.capacity;
    return method;
}

struct method *methods_find(struct methods *methods, struct vm *vm, uint64_t avma)
{
    struct method *old = map_get(&methods->by_avma, avma);
    if (LIKELY(old && is_trusted(vm, old->sighting, CLASSES)))
        return old;
    uint8_t bytes[JVM_MAX_STRUCT_SIZE];
    struct span fixed = { bytes, vm_value(vm, JVM_SIZE_OF_CONST) };
    uint64_t fixed_avma = avma % sizeof avma ? 0 : vm_field(vm, avma, JVM_METHOD_CONST);
    const struct java_class *class =
        fixed_avma && vm_read(vm, fixed_avma, bytes, fixed.size)
            ? find_class(methods, vm, vm_field_in(vm, fixed, JVM_CONST_POOL))
            : NULL;
    if (!class)
        return vm->is_gone ? old : NULL;

    uint64_t identity = hash_combine(hash_combine(class->identity, fixed_avma),
                                     vm_field_in(vm, fixed, JVM_CONST_NAME) << 16 |
                                         vm_field_in(vm, fixed, JVM_CONST_CODE_SIZE));
    struct method *method = old;
    if (!old || old->identity != identity) {
        if (!(method = create_method(vm, class, fixed_avma, fixed)))
            return NULL;
        method->identity = identity;
        map_put(&methods->by_avma, avma, method);
    }
    if (old && old != method)
        destroy_method(old);
    method->sighting.sure_from = class->sighting.sure_from; // it came with its class
    sighting_confirm(vm, &method->sighting);
    return method;
}

static int64_t unpack_signed(const struct vm *vm, struct cursor *stream)
{
    int64_t folded = vm_unpack(vm, stream);
    return folded >> 1 ^ -(folded & 1);
}

uint32_t method_line(const struct method *method, const struct vm *vm, int64_t bytecode_index)
{
    // The entries are in no order.
    struct cursor stream = cursor_over((struct span){ method->lines.items, method->lines.count });
    int64_t wanted = MAX(bytecode_index, 0), index = 0, line = 0, best_index = 0, best_line = 0;
    for (uint8_t steps; (steps = cursor_u8(&stream));) {
        index += steps == LONG_STEPS ? unpack_signed(vm, &stream) : steps >> LINE_STEP_BITS;
        line += steps == LONG_STEPS ? unpack_signed(vm, &stream) : steps % (1 << LINE_STEP_BITS);
        if (index == wanted)
            return (uint32_t)line;
        if (index < wanted && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return (uint32_t)best_line;
}
