#include "tests/java/mock_jvm.h"

#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "source/system/system.h"

#define NONE (-1)
#define STATIC (-2)
/** The field has 16 bits, though in other versions it has more. */
#define SHORT 0x1000

#define CODE (MOCK_BASE + 20 * KIB)
#define CODE_SIZE (8 * KIB)
#define SEGMENT_BITS 7
#define BLOCK_SIZE KIB
#define CODE_OFFSET 400
#define STACK_END (MOCK_BASE + MOCK_SIZE)
#define FRAME_SIZE 48
#define TRUE_RETURN_OFFSET 8
#define DEOPT_OFFSET 64

/** What release builds for x86-64 report, named as in runtime/java/layout.h. */
static const struct {
    const char *name;
    int values[MOCK_VERSIONS];
} rows[] = {
    { "CodeCache::_heaps", { STATIC, STATIC, STATIC, STATIC } },
    { "CodeCache::_low_bound", { STATIC, STATIC, STATIC, STATIC } },
    { "CodeCache::_high_bound", { STATIC, STATIC, STATIC, STATIC } },
    { "GrowableArrayBase::_len", { NONE, 0, 0, 0 } },
    { "GenericGrowableArray::_len", { 0, NONE, NONE, NONE } },
    { "GrowableArray<int>::_data", { 24, 8, 8, 8 } },
    { "CodeHeap::_memory", { 8, 8, 0, 0 } },
    { "CodeHeap::_segmap", { 120, 120, 112, 112 } },
    { "CodeHeap::_log2_segment_size", { 256, 256, 248, 248 } },
    { "VirtualSpace::_low_boundary", { 0, 0, 0, 0 } },
    { "VirtualSpace::_high_boundary", { 8, 8, 8, 8 } },
    { "HeapBlock", { 16, 16, 16, 8 } },
    { "HeapBlock::Header::_used", { 8, 8, 8, 4 } },
    { "CodeBlob::_name", { 96, 96, 64, 8 } },
    { "CodeBlob::_size", { 12, 12, 72, 24 } },
    { "CodeBlob::_frame_size", { 28, 28, 88, 44 } },
    { "CodeBlob::_frame_complete_offset", { 20, 20, 80, SHORT | 54 } },
    { "nmethod", { 376, 352, 344, 224 } },
    { "nmethod::_method", { NONE, NONE, NONE, 80 } },
    { "CompiledMethod::_method", { 112, 112, 112, NONE } },
    { "nmethod::_compile_id", { 324, 304, 308, 212 } },
    { "nmethod::_scopes_pcs_offset", { 300, 268, 276, 196 } },
    { "nmethod::_orig_pc_offset", { 320, 300, 304, 208 } },
    { "PcDesc", { 16, 16, 16, 16 } },
    { "PcDesc::_pc_offset", { 0, 0, 0, 0 } },
    { "PcDesc::_scope_decode_offset", { 4, 4, 4, 4 } },
    { "Method::_constMethod", { 8, 8, 8, 8 } },
    { "ConstMethod", { 56, 48, 56, 56 } },
    { "ConstMethod::_constants", { 8, 8, 8, 8 } },
    { "ConstMethod::_constMethod_size", { 32, 24, 24, 24 } },
    { "ConstMethod::_flags", { SHORT | 36, SHORT | 28, NONE, NONE } },
    { "ConstMethod::_flags._flags", { NONE, NONE, 28, 28 } },
    { "ConstMethod::_code_size", { 40, 32, 34, 34 } },
    { "ConstMethod::_name_index", { 42, 34, 36, 36 } },
    { "=ConstMethod::_has_linenumber_table", { 1, 1, NONE, NONE } },
    { "=ConstMethodFlags::_misc_has_linenumber_table", { NONE, NONE, 1, 1 } },
    { "ConstantPool", { 64, 72, 72, 72 } },
    { "ConstantPool::_pool_holder", { 24, 24, 24, 24 } },
    { "Klass::_name", { 24, 24, 24, 24 } },
    { "Symbol::_length", { 0, 4, 4, 4 } },
    { "Symbol::_body", { 6, 6, 6, 6 } },
    { "AbstractInterpreter::_code", { STATIC, STATIC, STATIC, STATIC } },
    { "StubQueue::_stub_buffer", { 8, 8, 8, 8 } },
    { "StubQueue::_queue_end", { 28, 28, 28, 28 } },
    { "InterpreterCodelet::_size", { 0, 8, 8, 8 } },
    { "InterpreterCodelet::_description", { 8, 0, 0, 0 } },
    { "StubRoutines::_call_stub_return_address", { STATIC, STATIC, STATIC, STATIC } },
    { "Universe::_collectedHeap", { STATIC, STATIC, STATIC, STATIC } },
    { "CollectedHeap::_total_collections", { 36, 64, 64, 80 } },
    { "CodeBlob::_code_begin", { 32, 32, 8, NONE } },
    { "nmethod::_verified_entry_point", { 256, 224, 224, NONE } },
    { "CompiledMethod::_deopt_handler_begin", { 128, 128, 128, NONE } },
    { "CompiledMethod::_deopt_mh_handler_begin", { 136, 136, 136, NONE } },
    { "nmethod::_metadata_offset", { 292, 260, 268, NONE } },
    { "CompiledMethod::_scopes_data_begin", { 120, 120, 120, NONE } },
    { "nmethod::_dependencies_offset", { 304, 272, 280, NONE } },
    { "CodeBlob::_code_offset", { NONE, NONE, NONE, 36 } },
    { "CodeBlob::_mutable_data", { NONE, NONE, NONE, 16 } },
    { "CodeBlob::_mutable_data_size", { NONE, NONE, NONE, 48 } },
    { "CodeBlob::_relocation_size", { NONE, NONE, NONE, 28 } },
    { "nmethod::_verified_entry_offset", { NONE, NONE, NONE, SHORT | 154 } },
    { "nmethod::_deopt_handler_offset", { NONE, NONE, NONE, 176 } },
    { "nmethod::_deopt_mh_handler_offset", { NONE, NONE, NONE, 180 } },
    { "nmethod::_immutable_data", { NONE, NONE, NONE, 96 } },
    { "nmethod::_immutable_data_size", { NONE, NONE, NONE, 160 } },
    { "nmethod::_scopes_data_offset", { NONE, NONE, NONE, 200 } },
    { "ConstantPool::_source_file_name_index", { NONE, 54, 54, 54 } },
    { "InstanceKlass::_source_file_name_index", { 298, NONE, NONE, NONE } },
    { "InstanceKlass::_fieldinfo_stream", { NONE, NONE, 448, 448 } },
};

/** In the order of `exports`. An entry of any table is six words. */
static const struct {
    const char *name;
    uint64_t value;
} exports[] = {
    { "Structs", 0 },
    { "Types", 0 },
    { "IntConstants", 0 },
    { "StructEntryArrayStride", 48 },
    { "TypeEntryArrayStride", 48 },
    { "IntConstantEntryArrayStride", 48 },
    { "StructEntryTypeNameOffset", 0 },
    { "StructEntryFieldNameOffset", 8 },
    { "StructEntryTypeStringOffset", 16 },
    { "StructEntryIsStaticOffset", 24 },
    { "StructEntryOffsetOffset", 32 },
    { "StructEntryAddressOffset", 40 },
    { "TypeEntryTypeNameOffset", 0 },
    { "TypeEntrySizeOffset", 32 },
    { "IntConstantEntryNameOffset", 0 },
    { "IntConstantEntryValueOffset", 32 },
};

static struct mock_jvm *current;

static struct span bytes_at(const struct mock_jvm *jvm, uint64_t avma)
{
    struct cursor rest = cursor_at((struct span){ jvm->memory, MOCK_SIZE }, avma - MOCK_BASE);
    return cursor_span(&rest, cursor_left(&rest));
}

static int read_memory(pid_t tid, uint64_t avma, void *buffer, size_t size, size_t *size_ret)
{
    (void)tid;
    struct span bytes = bytes_at(current, avma);
    if (current->is_gone || !bytes.size)
        return current->is_gone ? ESRCH : EFAULT;
    memcpy(buffer, bytes.data, *size_ret = MIN(size, bytes.size));
    return 0;
}

static int read_clock(clockid_t clock, uint64_t *ret)
{
    (void)clock;
    *ret = current->now;
    return 0;
}

static bool find_site(struct code_space *space, uint64_t avma, struct code_site *ret)
{
    (void)space;
    *ret = (struct code_site){ .cfi = LUL_UNCOVERED };
    return avma - MOCK_BASE < MOCK_SIZE;
}

static struct span code_at(struct code_space *space, uint64_t avma)
{
    const struct mock_jvm *jvm = CONTAINER_OF(space, struct mock_jvm, space);
    return bytes_at(jvm, jvm->is_gone ? 0 : avma);
}

static void put(struct mock_jvm *jvm, uint64_t avma, const void *bytes, size_t size)
{
    memcpy(jvm->memory + (avma - MOCK_BASE), bytes, size);
}

void mock_jvm_put(struct mock_jvm *jvm, uint64_t avma, uint64_t word)
{
    put(jvm, avma, &word, sizeof word);
}

static uint64_t allocate(struct mock_jvm *jvm, size_t size)
{
    uint64_t avma = MOCK_BASE + jvm->used;
    jvm->used += (size + 7) / 8 * 8;
    return avma;
}

static uint64_t add_bytes(struct mock_jvm *jvm, const void *bytes, size_t size)
{
    uint64_t avma = allocate(jvm, size + 1);
    put(jvm, avma, bytes, size);
    return avma;
}

static uint64_t add_text(struct mock_jvm *jvm, const char *text)
{
    return add_bytes(jvm, text, strlen(text));
}

/** The address of a static field, or else the value in the row. */
static int64_t value_of(const struct mock_jvm *jvm, const char *name)
{
    size_t i = 0;
    while (strcmp(rows[i].name, name) != 0)
        i++;
    int value = rows[i].values[jvm->version];
    return value == STATIC ? (int64_t)jvm->statics[i] : value == NONE ? NONE : value & ~SHORT;
}

/** Does nothing in a version without that field. Memory starts zeroed, so no width is needed. */
static void set(struct mock_jvm *jvm, uint64_t object, const char *field, uint64_t value)
{
    int64_t offset = value_of(jvm, field);
    for (uint64_t at = object + (uint64_t)offset; offset != NONE && value; value >>= 8)
        jvm->memory[at++ - MOCK_BASE] = (uint8_t)value;
}

static void add_tables(struct mock_jvm *jvm)
{
    uint64_t ends[] = { allocate(jvm, 80 * 48), allocate(jvm, 8 * 48), allocate(jvm, 2 * 48) };
    for (size_t i = 0; i < ARRAY_SIZE(exports); i++)
        mock_jvm_put(jvm, jvm->exports[i] = allocate(jvm, 8), i < 3 ? ends[i] : exports[i].value);
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        const char *name = rows[i].name, *colons = *name == '=' ? NULL : strstr(name, "::");
        int value = rows[i].values[jvm->version];
        if (value == NONE)
            continue;
        uint64_t *end = &ends[colons ? 0 : *name == '=' ? 2 : 1];
        name += *name == '=';
        uint64_t entry[] = {
            add_bytes(jvm, name, colons ? (size_t)(colons - name) : strlen(name)),
            colons ? add_text(jvm, colons + 2) : 0,
            value > 0 && value & SHORT ? add_text(jvm, "u2") : 0,
            value == STATIC,
            (uint64_t)(value & ~SHORT),
            jvm->statics[i] = value == STATIC ? allocate(jvm, 8) : 0,
        };
        put(jvm, *end, entry, sizeof entry);
        *end += sizeof entry;
    }
}

static uint64_t add_symbol(struct mock_jvm *jvm, const char *text)
{
    uint64_t symbol = allocate(jvm, 8 + strlen(text));
    set(jvm, symbol, "Symbol::_length", strlen(text));
    put(jvm, symbol + (uint64_t)value_of(jvm, "Symbol::_body"), text, strlen(text));
    return symbol;
}

static uint64_t add_class(struct mock_jvm *jvm)
{
    static const char *const symbols[] = { "App.java", "start", "run", "outer", "inner" };
    uint64_t class = allocate(jvm, 512), pool = allocate(jvm, 256);
    for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
        mock_jvm_put(jvm, pool + (uint64_t)value_of(jvm, "ConstantPool") + 8 * (i + 1),
                     add_symbol(jvm, symbols[i]));
    set(jvm, class, "Klass::_name", jvm->class_name = add_symbol(jvm, "p/App"));
    set(jvm, class, "InstanceKlass::_source_file_name_index", 1);
    set(jvm, pool, "ConstantPool::_source_file_name_index", 1);
    set(jvm, pool, "ConstantPool::_pool_holder", class);
    return pool;
}

/** For a number below 191. */
static uint8_t packed(const struct mock_jvm *jvm, unsigned number)
{
    return (uint8_t)(number + (jvm->version >= 2));
}

/** It has eight bytecodes: four on the line 10 * `name`, and four on the next. */
static uint64_t add_method(struct mock_jvm *jvm, uint64_t pool, unsigned name)
{
    uint64_t method = allocate(jvm, 16), fixed = allocate(jvm, 80);
    const uint8_t lines[] = { 0xff, packed(jvm, 0), packed(jvm, 20 * name), 4 << 3 | 1 };
    put(jvm, fixed + (uint64_t)value_of(jvm, "ConstMethod") + 8, lines, sizeof lines);
    set(jvm, method, "Method::_constMethod", fixed);
    set(jvm, fixed, "ConstMethod::_constants", pool);
    set(jvm, fixed, "ConstMethod::_constMethod_size", 10);
    set(jvm, fixed, "ConstMethod::_flags", 1);
    set(jvm, fixed, "ConstMethod::_flags._flags", 1);
    set(jvm, fixed, "ConstMethod::_code_size", 8);
    set(jvm, fixed, "ConstMethod::_name_index", name);
    return method;
}

static void add_code_heap(struct mock_jvm *jvm)
{
    uint64_t heap = allocate(jvm, 264), list = allocate(jvm, 32);
    uint64_t map = allocate(jvm, CODE_SIZE >> SEGMENT_BITS);
    for (size_t i = 0; i < CODE_SIZE >> SEGMENT_BITS; i++)
        jvm->memory[map - MOCK_BASE + i] = (uint8_t)(i % (BLOCK_SIZE >> SEGMENT_BITS));
    uint64_t space = heap + (uint64_t)value_of(jvm, "CodeHeap::_memory");
    set(jvm, space, "VirtualSpace::_low_boundary", CODE);
    set(jvm, space, "VirtualSpace::_high_boundary", CODE + CODE_SIZE);
    set(jvm, heap + (uint64_t)value_of(jvm, "CodeHeap::_segmap"), "VirtualSpace::_low_boundary",
        map);
    set(jvm, heap, "CodeHeap::_log2_segment_size", SEGMENT_BITS);
    set(jvm, list, "GrowableArrayBase::_len", 1);
    set(jvm, list, "GenericGrowableArray::_len", 1);
    set(jvm, list, "GrowableArray<int>::_data", add_bytes(jvm, &heap, sizeof heap));
    set(jvm, 0, "CodeCache::_heaps", list);
    set(jvm, 0, "CodeCache::_low_bound", CODE);
    set(jvm, 0, "CodeCache::_high_bound", CODE + CODE_SIZE);
    set(jvm, 0, "Universe::_collectedHeap", MOCK_BASE);
}

static uint64_t add_blob(struct mock_jvm *jvm, unsigned number, const char *name)
{
    uint64_t block = CODE + number * BLOCK_SIZE, gap = (uint64_t)value_of(jvm, "HeapBlock");
    set(jvm, block, "HeapBlock::Header::_used", 1);
    set(jvm, block + gap, "CodeBlob::_name", add_text(jvm, name));
    set(jvm, block + gap, "CodeBlob::_size", BLOCK_SIZE - gap);
    return block + gap;
}

static uint64_t return_offset(const struct mock_jvm *jvm)
{
    return jvm->arch->link ? 12 : 10;
}

/** `inlined` may be 0. Returns the address of its code. */
static uint64_t add_compiled(struct mock_jvm *jvm, unsigned number, uint64_t method,
                             uint64_t inlined)
{
    // push %rbp; sub $32,%rsp; call; add $32,%rsp; pop %rbp; ret
    static const char x86[] = "\x55\x48\x83\xec\x20\xe8\1\0\0\0\x48\x83\xc4\x20\x5d\xc3";
    // sub sp,sp,#48; stp x29,x30,[sp,#32]; bl; ldp x29,x30,[sp,#32]; add sp,sp,#48; ret
    static const uint32_t a64[] = { 0xd100c3ff, 0xa9027bfd, 0x94000010,
                                    0xa9427bfd, 0x9100c3ff, 0xd65f03c0 };
    uint64_t blob = add_blob(jvm, number, "nmethod"), code = blob + CODE_OFFSET;
    put(jvm, code, jvm->arch->link ? (const void *)a64 : x86,
        jvm->arch->link ? sizeof a64 : sizeof x86);

    // The tables lie within it in all versions, though the newest has them elsewhere.
    bool is_outer = value_of(jvm, "nmethod::_immutable_data") != NONE;
    uint64_t metadata = blob + 600, scopes = blob + (is_outer ? 656 : 616), points = blob + 640;
    const uint8_t stream[] = { 0xff,           packed(jvm, 0), packed(jvm, 1), packed(jvm, 1),
                               packed(jvm, 1), packed(jvm, 2), packed(jvm, 5) };
    put(jvm, metadata, (uint64_t[]){ method, inlined }, 16);
    put(jvm, scopes, stream, sizeof stream);
    set(jvm, points, "PcDesc::_pc_offset", return_offset(jvm));
    set(jvm, points, "PcDesc::_scope_decode_offset", inlined ? 4 : 1);
    const struct {
        const char *field;
        uint64_t value;
    } fields[] = {
        { "CodeBlob::_frame_size", FRAME_SIZE / 8 },
        { "CodeBlob::_frame_complete_offset", jvm->arch->link ? 8 : 5 },
        { "CodeBlob::_code_begin", code },
        { "CodeBlob::_code_offset", CODE_OFFSET },
        { "CodeBlob::_mutable_data", metadata - 8 },
        { "CodeBlob::_relocation_size", 8 },
        { "CodeBlob::_mutable_data_size", 24 },
        { "CompiledMethod::_method", method },
        { "CompiledMethod::_scopes_data_begin", scopes },
        { "CompiledMethod::_deopt_handler_begin", code + DEOPT_OFFSET },
        { "nmethod::_method", method },
        { "nmethod::_compile_id", number },
        { "nmethod::_verified_entry_point", code },
        { "nmethod::_deopt_handler_offset", CODE_OFFSET + DEOPT_OFFSET },
        { "nmethod::_orig_pc_offset", TRUE_RETURN_OFFSET },
        { "nmethod::_metadata_offset", metadata - blob },
        { "nmethod::_scopes_pcs_offset", is_outer ? 0 : points - blob },
        { "nmethod::_dependencies_offset", points + 16 - blob },
        { "nmethod::_immutable_data", points },
        { "nmethod::_scopes_data_offset", 16 },
        { "nmethod::_immutable_data_size", 24 },
    };
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        set(jvm, blob, fields[i].field, fields[i].value);
    return code;
}

static void add_interpreter(struct mock_jvm *jvm)
{
    // pop %rax; push %rax; push %rbp; mov %rsp,%rbp; push %r13; and seven more pushes
    static const char x86[] = "\x58\x50\x55\x48\x8b\xec\x41\x55\x52\x53\x52\x52\x52\x52\x52\x90";
    // stp x20,x22,[sp,#-96]!; stp x29,x30,[sp,#80]; add x29,sp,#80; stp xzr,x13,[sp,#64]
    static const uint32_t a64[] = { 0xa9ba5bf4, 0xa9057bfd, 0x910143fd, 0xa90437ff };
    static const char *const names[] = { "method entry point (kind = zerolocals)", "ireturn",
                                         "invoke return entry points" };
    const uint64_t size = 128, start = add_blob(jvm, 1, "Interpreter") / size * size + size;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        set(jvm, start + i * size, "InterpreterCodelet::_size", size);
        set(jvm, start + i * size, "InterpreterCodelet::_description", add_text(jvm, names[i]));
    }
    uint64_t queue = allocate(jvm, 32);
    set(jvm, queue, "StubQueue::_stub_buffer", start);
    set(jvm, queue, "StubQueue::_queue_end", ARRAY_SIZE(names) * size);
    set(jvm, 0, "AbstractInterpreter::_code", queue);
    jvm->entry_code = start + 32;
    jvm->bytecode_code = jvm->entry_code + size;
    jvm->run_return = jvm->bytecode_code + size;
    put(jvm, jvm->entry_code, jvm->arch->link ? (const void *)a64 : x86, sizeof a64);
}

static void put_record(struct mock_jvm *jvm, uint64_t avma, uint64_t fp, uint64_t pc)
{
    put(jvm, avma, (uint64_t[]){ fp, pc }, 16);
}

static void add_stack(struct mock_jvm *jvm)
{
    uint64_t stub_return = add_blob(jvm, 0, "StubRoutines (1)") + CODE_OFFSET;
    set(jvm, 0, "StubRoutines::_call_stub_return_address", stub_return);
    jvm->call_stub_fp = STACK_END - 64;
    put_record(jvm, jvm->call_stub_fp, 0, MOCK_BASE);
    jvm->start_sp = jvm->call_stub_fp - 96 - FRAME_SIZE;
    put_record(jvm, jvm->start_sp + FRAME_SIZE - 16, jvm->call_stub_fp, stub_return);
    jvm->start_return = jvm->start_code + return_offset(jvm);
    jvm->run_fp = jvm->start_sp - 48;
    jvm->run_sp = jvm->run_fp - 96;
    put_record(jvm, jvm->run_fp, jvm->call_stub_fp, jvm->start_return);
    put(jvm, jvm->run_fp - 24, (uint64_t[]){ jvm->run_method, jvm->run_sp, jvm->start_sp }, 24);
    uint64_t bytecodes = jvm->run_method + 16 + (uint64_t)value_of(jvm, "ConstMethod");
    mock_jvm_put(jvm, jvm->run_fp - (jvm->arch->link ? 72 : 64), bytecodes + 5);
}

struct mock_jvm *mock_jvm_create(const struct arch *arch, unsigned version)
{
    static const struct system_ops system = { .read_memory = read_memory,
                                              .read_clock = read_clock };
    static const struct code_space_ops space = { .find = find_site, .code_at = code_at };
    struct mock_jvm *jvm = current = xcalloc(1, sizeof *jvm);
    jvm->arch = arch;
    jvm->version = version;
    jvm->space.ops = &space;
    jvm->profile = profile_create();
    system_use(&system);
    allocate(jvm, 128); // the Java heap
    add_tables(jvm);
    add_code_heap(jvm);
    add_interpreter(jvm);
    uint64_t pool = add_class(jvm), inner = add_method(jvm, pool, 5);
    jvm->start_code = add_compiled(jvm, 2, add_method(jvm, pool, 2), 0);
    jvm->run_method = add_method(jvm, pool, 3);
    jvm->outer_code = add_compiled(jvm, 3, add_method(jvm, pool, 4), inner);
    add_stack(jvm);
    return jvm;
}

void mock_jvm_destroy(struct mock_jvm *jvm)
{
    system_use(&real_system);
    java_code_deinit(&jvm->code);
    java_frames_deinit(&jvm->frames);
    vector_deinit(&jvm->stack.frames);
    profile_destroy(jvm->profile);
    free(jvm);
}

static uint64_t find_export(const void *context, const char *name)
{
    const struct mock_jvm *jvm = context;
    for (size_t i = 0; i < ARRAY_SIZE(exports); i++)
        if (strcmp(name + strlen("gHotSpotVM"), exports[i].name) == 0)
            return jvm->exports[i];
    return 0;
}

bool mock_jvm_meet(struct mock_jvm *jvm)
{
    vm_forget_pages(&jvm->code.vm);
    return jvm_layout_read(&jvm->code.vm.layout, 1, (struct jvm_exports){ find_export, jvm }) &&
           java_code_init(&jvm->code);
}

void mock_jvm_deoptimise(struct mock_jvm *jvm)
{
    mock_jvm_put(jvm, jvm->start_sp + TRUE_RETURN_OFFSET, jvm->start_return);
    mock_jvm_put(jvm, jvm->run_fp + 8, jvm->start_code + DEOPT_OFFSET);
}

void mock_jvm_replace_class(struct mock_jvm *jvm)
{
    put(jvm, jvm->class_name + (uint64_t)value_of(jvm, "Symbol::_body"), "p/New", 5);
    set(jvm, jvm->start_code - CODE_OFFSET, "nmethod::_compile_id", 12);
    set(jvm, jvm->outer_code - CODE_OFFSET, "nmethod::_compile_id", 13);
    set(jvm, MOCK_BASE, "CollectedHeap::_total_collections", 1);
}

char *describe_java_stack(const struct profile *profile, const struct unwind_stack *stack,
                          bool has_root)
{
    char *text;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    fputs(has_root ? "" : "[broken];", out);
    for (size_t i = stack->frames.count; i--;) {
        const struct profile_frame *frame = &profile->frames.items[stack->frames.items[i].tag];
        for (size_t j = 0; j < frame->place_count; j++) {
            struct profile_place place = profile->places.items[frame->first_place + j];
            fputs(profile_string(profile, profile->functions.items[place.function].name), out);
            if (place.line)
                fprintf(out, ":%u", place.line);
            fputs(i || j + 1 < frame->place_count ? ";" : "", out);
        }
    }
    fclose(out);
    return text;
}

char *mock_jvm_walk(struct mock_jvm *jvm, uint64_t time, struct unwind_registers registers)
{
    uint64_t sp = registers.values[jvm->arch->sp];
    struct unwind_input input = { jvm->arch, &jvm->space, registers,
                                  .memory = { bytes_at(jvm, sp), .avma = sp } };
    struct frame_state state = { .registers = registers };
    jvm->now = MAX(jvm->now, time);
    jvm->code.vm.looked_at = MIN(jvm->code.vm.looked_at, time);
    unloading_enter(&jvm->code.vm, time, false);
    java_code_enter(&jvm->code, jvm->profile, &jvm->frames);
    jvm->stack = (struct unwind_stack){ .frames = jvm->stack.frames };
    jvm->stack.frames.count = 0;
    return describe_java_stack(jvm->profile, &jvm->stack,
                               java_walk(&jvm->code, &input, &state, &jvm->stack) == STEP_OK);
}
