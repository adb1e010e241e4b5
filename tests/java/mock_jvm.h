// The memory of a small JVM and of one of its threads, laid out as each version of HotSpot does.
//
//     call_stub -> App.start (compiled) -> App.run (interpreted) -> App.outer, inlining App.inner
#pragma once

#include "runtime/java/walk.h"

#define MOCK_BASE UINT64_C(0x10000000)
#define MOCK_SIZE (32 * KIB)
#define MOCK_VERSIONS 4
/** The stack from App.run on, as mock_jvm_walk() gives it. */
#define MOCK_CALLERS "call_stub;p.App.start:20;p.App.run:31"

struct mock_jvm {
    const struct arch *arch;
    /** 0 to 3, for JDK 11, 17, 21 and 25. */
    unsigned version;
    uint8_t memory[MOCK_SIZE];
    /** Reads fail as they do once the process has ended. */
    bool is_gone;
    uint64_t now;

    // Addresses. Both compiled methods have the same code, with one call.
    uint64_t start_code;
    uint64_t outer_code;
    uint64_t entry_code;
    uint64_t bytecode_code;
    /** Where the call of App.run, and that of App.outer, left the stack pointer. */
    uint64_t start_sp;
    uint64_t run_sp;
    uint64_t run_fp;
    uint64_t run_method;
    uint64_t start_return;
    uint64_t run_return;
    uint64_t call_stub_fp;

    struct java_code code;
    /** Of the last walk. */
    struct unwind_stack stack;

    // Private.
    uint64_t used;
    uint64_t exports[32];
    uint64_t statics[128];
    uint64_t class_name;
    struct code_space space;
    struct java_frames frames;
    struct profile *profile;
};

/** It answers for the system until it is destroyed. */
struct mock_jvm *mock_jvm_create(const struct arch *arch, unsigned version);
void mock_jvm_destroy(struct mock_jvm *jvm);
DEFINE_GUARD(mock_jvm)

void mock_jvm_put(struct mock_jvm *jvm, uint64_t avma, uint64_t word);
/** Reads its tables. Returns whether they are understood. */
bool mock_jvm_meet(struct mock_jvm *jvm);
/** App.start is to be deoptimised once App.run returns to it. */
void mock_jvm_deoptimise(struct mock_jvm *jvm);
/** A collection unloads all, and the class p.New takes the same addresses. */
void mock_jvm_replace_class(struct mock_jvm *jvm);

/**
 * Gives "FUNCTION:LINE;..." from the root on, after "[broken];" if there is no root. The caller
 * frees it.
 */
char *describe_java_stack(const struct profile *profile, const struct unwind_stack *stack,
                          bool has_root);
/** Walks a sample taken at `time`, after a new look, and describes it so. */
char *mock_jvm_walk(struct mock_jvm *jvm, uint64_t time, struct unwind_registers registers);
