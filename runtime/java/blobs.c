#include "runtime/java/blobs.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/hash.h"

#define FREE_SEGMENT 0xff
#define MAX_HOPS 4096
#define MAX_SEGMENT_BITS 16
#define MAX_FRAME_WORDS (128 * KIB)

static const struct {
    const char *name;
    enum blob_kind kind;
} kinds[] = {
    { "nmethod", BLOB_METHOD },
    { "native nmethod", BLOB_METHOD },
    { "vtable chunks", BLOB_DISPATCH },
    { "InlineCacheBuffer", BLOB_DISPATCH },
    { "I2C/C2I adapters", BLOB_ADAPTER },
    { "MethodHandles adapters", BLOB_ADAPTER },
    { "DeoptimizationBlob", BLOB_DEOPTIMISER },
    { "UncommonTrapBlob", BLOB_DEOPTIMISER },
};

static void blob_destroy(struct blob *blob)
{
    if (!blob)
        return;
    free(blob->name);
    vector_deinit(&blob->keys);
    vector_deinit(&blob->points);
    vector_deinit(&blob->scopes);
    vector_deinit(&blob->metadata);
    free(blob);
}
DEFINE_GUARD(blob)

void blobs_clear(struct blobs *blobs)
{
    vector_for_each (entry, &blobs->all)
        blob_destroy(entry->blob);
    vector_deinit(&blobs->all);
}

static void read_heaps(struct blobs *blobs, struct vm *vm)
{
    uint64_t list = vm_static(vm, JVM_CODE_HEAPS);
    uint64_t count = vm_field(vm, list, JVM_LIST_LENGTH), data = vm_field(vm, list, JVM_LIST_DATA);
    for (size_t i = 0; i < MIN(count, MAX_CODE_HEAPS); i++) {
        uint64_t heap = vm_word(vm, data + i * sizeof heap);
        uint64_t memory = heap + vm_value(vm, JVM_HEAP_MEMORY);
        uint64_t bits = vm_field(vm, heap, JVM_HEAP_SHIFT);
        blobs->heaps[i] = (struct code_heap){
            { vm_field(vm, memory, JVM_SPACE_START), vm_field(vm, memory, JVM_SPACE_END) },
            vm_field(vm, heap + vm_value(vm, JVM_HEAP_MAP), JVM_SPACE_START),
            (uint8_t)MIN(bits, MAX_SEGMENT_BITS),
        };
    }
}

/** Where the block with `avma` starts, or 0. */
static uint64_t find_block(struct blobs *blobs, struct vm *vm, uint64_t avma)
{
    if (!blobs->heaps->map_avma)
        read_heaps(blobs, vm);
    const struct code_heap *heap = blobs->heaps;
    while (!range_contains(heap->avmas, avma))
        if (++heap == blobs->heaps + MAX_CODE_HEAPS)
            return 0;
    uint64_t segment = (avma - heap->avmas.start) >> heap->segment_bits;
    for (int hops = 0; hops < MAX_HOPS; hops++) {
        uint8_t back;
        if (!vm_read(vm, heap->map_avma + segment, &back, 1) || back == FREE_SEGMENT ||
            back > segment)
            break;
        if (!back)
            return heap->avmas.start + (segment << heap->segment_bits);
        segment -= back;
    }
    return 0;
}

struct header {
    uint64_t avma;
    struct span fields;
    uint8_t bytes[2 * JVM_MAX_STRUCT_SIZE];
};

/** Returns false if the block is free. It reads a method's header, which is the largest. */
static bool read_header(struct vm *vm, uint64_t block, struct header *ret)
{
    size_t gap = vm_value(vm, JVM_SIZE_OF_BLOCK);
    ret->avma = block + gap;
    ret->fields = (struct span){ ret->bytes + gap, vm_value(vm, JVM_SIZE_OF_NMETHOD) };
    return block && vm_read(vm, block, ret->bytes, gap + ret->fields.size) &&
           vm_field_in(vm, (struct span){ ret->bytes, gap }, JVM_BLOCK_USED);
}

static uint64_t identity_of(const struct vm *vm, struct span fields, enum blob_kind kind)
{
    return hash_combine(
        vm_field_in(vm, fields, kind == BLOB_METHOD ? JVM_NMETHOD_ID : JVM_BLOB_NAME),
        vm_field_in(vm, fields, JVM_BLOB_SIZE));
}

struct debug_tables {
    struct address_range metadata;
    struct address_range scopes;
    struct address_range points;
};

#define FIELD(name) vm_field_in(vm, header->fields, JVM_##name)

static struct debug_tables place_inner_data(const struct vm *vm, const struct header *header,
                                            struct blob *blob)
{
    uint64_t points = header->avma + FIELD(NMETHOD_PCS), scopes = FIELD(NMETHOD_SCOPES);
    blob->code_avma = FIELD(BLOB_CODE);
    blob->entry_avma = FIELD(NMETHOD_ENTRY);
    blob->deopt_avmas[0] = FIELD(NMETHOD_DEOPT);
    blob->deopt_avmas[1] = FIELD(NMETHOD_HANDLE_DEOPT);
    return (struct debug_tables){ { header->avma + FIELD(NMETHOD_METADATA), scopes },
                                  { scopes, points },
                                  { points, header->avma + FIELD(NMETHOD_PCS_END) } };
}

static struct debug_tables place_outer_data(const struct vm *vm, const struct header *header,
                                            struct blob *blob)
{
    uint64_t changing = FIELD(BLOB_MUTABLE), fixed = FIELD(NMETHOD_IMMUTABLE);
    uint64_t scopes = fixed + FIELD(NMETHOD_SCOPES_OFFSET);
    blob->code_avma = header->avma + FIELD(BLOB_CODE_OFFSET);
    blob->entry_avma = blob->code_avma + FIELD(NMETHOD_ENTRY_OFFSET);
    blob->deopt_avmas[0] = header->avma + FIELD(NMETHOD_DEOPT_OFFSET);
    blob->deopt_avmas[1] = header->avma + FIELD(NMETHOD_HANDLE_DEOPT_OFFSET);
    return (struct debug_tables){
        { changing + FIELD(BLOB_RELOCATION_SIZE), changing + FIELD(BLOB_MUTABLE_SIZE) },
        { scopes, fixed + FIELD(NMETHOD_IMMUTABLE_SIZE) },
        { fixed + FIELD(NMETHOD_PCS), scopes },
    };
}

static void take_points(const struct vm *vm, struct span table, struct blob *blob)
{
    size_t size = vm_value(vm, JVM_SIZE_OF_PC);
    vector_reserve(&blob->points, table.size / size);
    for (struct cursor cursor = cursor_over(table); cursor_left(&cursor) >= size;) {
        struct span entry = cursor_span(&cursor, size);
        struct scope_point point = { (uint32_t)vm_field_in(vm, entry, JVM_PC_OFFSET),
                                     (uint32_t)vm_field_in(vm, entry, JVM_PC_SCOPE) };
        if (point.scope) // the first and the last only mark the ends
            vector_push(&blob->points, point);
    }
}

static bool read_method(struct vm *vm, const struct header *header, struct blob *blob)
{
    struct debug_tables at =
        (vm->layout.has_outer_data ? place_outer_data : place_inner_data)(vm, header, blob);
    blob->method = FIELD(NMETHOD_METHOD);
    blob->body_avma = blob->code_avma + FIELD(BLOB_FRAME_COMPLETE);
    blob->true_return_offset = (uint32_t)FIELD(NMETHOD_ORIGINAL_PC);
    if (at.points.start == at.points.end)
        return true; // the wrapper of a native method
    SCOPED(vector_guard) struct byte_vector points = { 0 };
    if (!vm_read_range(vm, at.points.start, at.points.end, &points) ||
        !vm_read_range(vm, at.scopes.start, at.scopes.end, &blob->scopes) ||
        !vm_read_range(vm, at.metadata.start, at.metadata.end, &blob->metadata))
        return false;
    take_points(vm, (struct span){ points.items, points.count }, blob);
    vm->cached_bytes += points.count + blob->scopes.count + blob->metadata.count;
    return true;
}

static struct blob *read_blob(struct vm *vm, const struct header *header)
{
    SCOPED(blob_guard) struct blob *blob = xcalloc(1, sizeof *blob);
    uint64_t frame_words = FIELD(BLOB_FRAME_WORDS);
    blob->avmas = (struct address_range){ header->avma, header->avma + FIELD(BLOB_SIZE) };
    blob->frame_size =
        frame_words < MAX_FRAME_WORDS ? (uint32_t)(frame_words * sizeof(uint64_t)) : 0;
    if (!(blob->name = vm_text(vm, FIELD(BLOB_NAME))))
        return NULL;
    blob->kind = BLOB_STUB;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (strcmp(blob->name, kinds[i].name) == 0)
            blob->kind = kinds[i].kind;
    blob->identity = identity_of(vm, header->fields, blob->kind);
    vm->cached_bytes += sizeof *blob;
    return blob->kind != BLOB_METHOD || read_method(vm, header, blob) ? TAKE(blob) : NULL;
}

static bool is_still_there(struct vm *vm, const struct blob *blob)
{
    struct header header;
    if (is_trusted(vm, blob->sighting, CODE))
        return true;
    if (!read_header(vm, blob->avmas.start - vm_value(vm, JVM_SIZE_OF_BLOCK), &header))
        return vm->is_gone;
    return identity_of(vm, header.fields, blob->kind) == blob->identity;
}

static void insert(struct blobs *blobs, struct blob *blob)
{
    size_t first = vector_count_up_to(&blobs->all, end, blob->avmas.start), end = first;
    for (; end < blobs->all.count && blobs->all.items[end].blob->avmas.start < blob->avmas.end;
         end++) {
        struct blob *old = blobs->all.items[end].blob;
        blobs->on_drop(blobs->context, old);
        blob_destroy(old);
    }
    struct blob_entry entry = { blob->avmas.end, blob };
    vector_replace(&blobs->all, first, end - first, &entry, 1);
}

struct blob *blobs_find(struct blobs *blobs, struct vm *vm, uint64_t avma)
{
    size_t position = vector_count_up_to(&blobs->all, end, avma);
    struct blob *blob = position < blobs->all.count ? blobs->all.items[position].blob : NULL;
    if (!blob || avma < blob->avmas.start || !is_still_there(vm, blob)) {
        struct header header;
        blob =
            read_header(vm, find_block(blobs, vm, avma), &header) ? read_blob(vm, &header) : NULL;
        if (!blob || !range_contains(blob->avmas, avma)) {
            blob_destroy(blob);
            return NULL;
        }
        blob->sighting = sighting_first(vm, CODE);
        insert(blobs, blob);
    }
    sighting_confirm(vm, &blob->sighting);
    return blob;
}

const struct scope_point *blob_next_point(const struct blob *blob, uint64_t avma)
{
    size_t before = avma > blob->code_avma
                        ? vector_count_up_to(&blob->points, offset, avma - blob->code_avma - 1)
                        : 0;
    return before < blob->points.count ? &blob->points.items[before] : NULL;
}

struct scope blob_scope(const struct blob *blob, const struct vm *vm, uint32_t scope)
{
    struct cursor stream =
        cursor_at((struct span){ blob->scopes.items, blob->scopes.count }, scope);
    struct scope found = { .outer = vm_unpack(vm, &stream) };
    uint64_t number = vm_unpack(vm, &stream); // from 1
    found.bytecode_index = (int64_t)vm_unpack(vm, &stream) - 1;
    struct cursor method = cursor_at((struct span){ blob->metadata.items, blob->metadata.count },
                                     (number - 1) * sizeof found.method);
    found.method = stream.failed ? 0 : cursor_u64(&method);
    return found;
}
