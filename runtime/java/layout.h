// Where one build of HotSpot keeps what, by the tables that it exports for debuggers.
#pragma once

#include <sys/types.h>

#include "base/cursor.h"

/** No structure that is read whole is larger. */
#define JVM_MAX_STRUCT_SIZE 512

// An id, its width in bytes, and its names in the tables. "Type" is a size, "Type::field" an offset
// or the address of a static field, and "=name" a constant. A field of 16 bits says so itself.
// clang-format off
#define JVM_NEEDED_ITEMS(X) \
    X(CODE_HEAPS, 8, "CodeCache::_heaps") \
    X(CODE_LOW, 8, "CodeCache::_low_bound") \
    X(CODE_HIGH, 8, "CodeCache::_high_bound") \
    X(LIST_LENGTH, 4, "GrowableArrayBase::_len", "GenericGrowableArray::_len") \
    X(LIST_DATA, 8, "GrowableArray<int>::_data") \
    X(HEAP_MEMORY, 0, "CodeHeap::_memory") \
    X(HEAP_MAP, 0, "CodeHeap::_segmap") \
    X(HEAP_SHIFT, 4, "CodeHeap::_log2_segment_size") \
    X(SPACE_START, 8, "VirtualSpace::_low_boundary") \
    X(SPACE_END, 8, "VirtualSpace::_high_boundary") \
    X(SIZE_OF_BLOCK, 0, "HeapBlock") \
    X(BLOCK_USED, 1, "HeapBlock::Header::_used") \
    X(BLOB_NAME, 8, "CodeBlob::_name") \
    X(BLOB_SIZE, 4, "CodeBlob::_size") \
    X(BLOB_FRAME_WORDS, 4, "CodeBlob::_frame_size") \
    X(BLOB_FRAME_COMPLETE, 4, "CodeBlob::_frame_complete_offset") \
    X(SIZE_OF_NMETHOD, 0, "nmethod") \
    X(NMETHOD_METHOD, 8, "nmethod::_method", "CompiledMethod::_method") \
    X(NMETHOD_ID, 4, "nmethod::_compile_id") \
    X(NMETHOD_PCS, 4, "nmethod::_scopes_pcs_offset") \
    X(NMETHOD_ORIGINAL_PC, 4, "nmethod::_orig_pc_offset") \
    X(SIZE_OF_PC, 0, "PcDesc") \
    X(PC_OFFSET, 4, "PcDesc::_pc_offset") \
    X(PC_SCOPE, 4, "PcDesc::_scope_decode_offset") \
    X(METHOD_CONST, 8, "Method::_constMethod") \
    X(SIZE_OF_CONST, 0, "ConstMethod") \
    X(CONST_POOL, 8, "ConstMethod::_constants") \
    X(CONST_WORDS, 4, "ConstMethod::_constMethod_size") \
    X(CONST_FLAGS, 4, "ConstMethod::_flags", "ConstMethod::_flags._flags") \
    X(CONST_CODE_SIZE, 2, "ConstMethod::_code_size") \
    X(CONST_NAME, 2, "ConstMethod::_name_index") \
    X(HAS_LINES, 0, "=ConstMethod::_has_linenumber_table", \
      "=ConstMethodFlags::_misc_has_linenumber_table") \
    X(SIZE_OF_POOL, 0, "ConstantPool") \
    X(POOL_CLASS, 8, "ConstantPool::_pool_holder") \
    X(CLASS_NAME, 8, "Klass::_name") \
    X(SYMBOL_LENGTH, 2, "Symbol::_length") \
    X(SYMBOL_TEXT, 0, "Symbol::_body") \
    X(INTERPRETER, 8, "AbstractInterpreter::_code") \
    X(QUEUE_BUFFER, 8, "StubQueue::_stub_buffer") \
    X(QUEUE_END, 4, "StubQueue::_queue_end") \
    X(CODELET_SIZE, 4, "InterpreterCodelet::_size") \
    X(CODELET_NAME, 8, "InterpreterCodelet::_description") \
    X(CALL_STUB_RETURN, 8, "StubRoutines::_call_stub_return_address") \
    X(JAVA_HEAP, 8, "Universe::_collectedHeap") \
    X(COLLECTIONS, 4, "CollectedHeap::_total_collections")

// A compiled method has its debug information within it, or else beside it.
#define JVM_INNER_DATA_ITEMS(X) \
    X(BLOB_CODE, 8, "CodeBlob::_code_begin") \
    X(NMETHOD_ENTRY, 8, "nmethod::_verified_entry_point") \
    X(NMETHOD_DEOPT, 8, "CompiledMethod::_deopt_handler_begin") \
    X(NMETHOD_HANDLE_DEOPT, 8, "CompiledMethod::_deopt_mh_handler_begin") \
    X(NMETHOD_METADATA, 4, "nmethod::_metadata_offset") \
    X(NMETHOD_SCOPES, 8, "CompiledMethod::_scopes_data_begin") \
    X(NMETHOD_PCS_END, 4, "nmethod::_dependencies_offset")

#define JVM_OUTER_DATA_ITEMS(X) \
    X(BLOB_CODE_OFFSET, 4, "CodeBlob::_code_offset") \
    X(BLOB_MUTABLE, 8, "CodeBlob::_mutable_data") \
    X(BLOB_MUTABLE_SIZE, 4, "CodeBlob::_mutable_data_size") \
    X(BLOB_RELOCATION_SIZE, 4, "CodeBlob::_relocation_size") \
    X(NMETHOD_ENTRY_OFFSET, 4, "nmethod::_verified_entry_offset") \
    X(NMETHOD_DEOPT_OFFSET, 4, "nmethod::_deopt_handler_offset") \
    X(NMETHOD_HANDLE_DEOPT_OFFSET, 4, "nmethod::_deopt_mh_handler_offset") \
    X(NMETHOD_IMMUTABLE, 8, "nmethod::_immutable_data") \
    X(NMETHOD_IMMUTABLE_SIZE, 4, "nmethod::_immutable_data_size") \
    X(NMETHOD_SCOPES_OFFSET, 4, "nmethod::_scopes_data_offset")

#define JVM_OPTIONAL_ITEMS(X) \
    X(COUNTERS, 8, "PerfMemory::_prologue") \
    X(COUNTERS_READY, 1, "PerfDataPrologue::accessible") \
    X(COUNTERS_SIZE, 4, "PerfDataPrologue::used") \
    X(FIRST_COUNTER, 4, "PerfDataPrologue::entry_offset") \
    X(COUNTER_SIZE, 4, "PerfDataEntry::entry_length") \
    X(COUNTER_NAME, 4, "PerfDataEntry::name_offset") \
    X(COUNTER_VALUE, 4, "PerfDataEntry::data_offset") \
    X(NMETHOD_SWEPT, 8, "nmethod::_stack_traversal_mark") \
    X(SWEEPS, 8, "_ZN14NMethodSweeper11_traversalsE") /* in no table, but a symbol */ \
    X(SIZE_OF_CLASS, 0, "Klass") \
    X(POOL_SOURCE, 2, "ConstantPool::_source_file_name_index") \
    X(CLASS_SOURCE, 2, "InstanceKlass::_source_file_name_index") \
    X(CLASS_POOL, 8, "InstanceKlass::_constants") \
    X(CLASS_FIELD_ARRAY, 8, "InstanceKlass::_fields") \
    X(CLASS_FIELD_COUNT, 2, "InstanceKlass::_java_fields_count") \
    X(CLASS_FIELD_STREAM, 8, "InstanceKlass::_fieldinfo_stream") \
    X(THREAD_CLASS, 8, "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]", \
      "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]") \
    X(STRING_CLASS, 8, "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]", \
      "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]") \
    X(OOP_BASE, 8, "CompressedOops::_base", "CompressedOops::_narrow_oop._base", \
      "Universe::_narrow_oop._base") \
    X(OOP_SHIFT, 4, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", \
      "Universe::_narrow_oop._shift") \
    X(HANDLE_OBJECT, 8, "OopHandle::_obj") \
    X(FIRST_THREAD, 8, "Threads::_thread_list") \
    X(THREAD_NEXT, 8, "JavaThread::_next") \
    X(THREAD_LIST, 8, "ThreadsSMRSupport::_java_thread_list") \
    X(THREAD_LIST_LENGTH, 4, "ThreadsList::_length") \
    X(THREAD_LIST_DATA, 8, "ThreadsList::_threads") \
    X(THREAD_OBJECT, 8, "JavaThread::_threadObj") \
    X(THREAD_OS, 8, "JavaThread::_osthread", "Thread::_osthread") \
    X(OS_THREAD_ID, 4, "OSThread::_thread_id")

#define JVM_ITEMS(X) \
    JVM_NEEDED_ITEMS(X) JVM_INNER_DATA_ITEMS(X) JVM_OUTER_DATA_ITEMS(X) JVM_OPTIONAL_ITEMS(X)
// clang-format on

#define AS_ID(id, ...) JVM_##id,
enum jvm_item {
    JVM_ITEMS(AS_ID) JVM_ITEM_COUNT
};
#undef AS_ID

struct jvm_layout {
    struct {
        uint64_t value;
        uint8_t width;
        bool is_known;
    } items[JVM_ITEM_COUNT];
    bool has_outer_data;
};

/** Gives the avma of a variable in the JVM's library, or 0. */
struct jvm_exports {
    uint64_t (*find)(const void *context, const char *name);
    const void *context;
};

/** Returns false where the tables are missing, or lack something that a walk needs. */
bool jvm_layout_read(struct jvm_layout *layout, pid_t tid, struct jvm_exports exports);
