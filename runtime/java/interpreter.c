#include "runtime/java/interpreter.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/java/moves.h"

#define MAX_CODELETS 1024
#define MAX_ENTRY_MOVES 256
/** A codelet's code starts at the next multiple of this after its header, or later. */
#define CODE_ALIGNMENT 32

const struct interpreter_abi *interpreter_abi_of(const struct arch *arch)
{
    enum {
        RAX = 0,
        RBX = 3,
        RDI = 5,
        R11 = 11,
        R13 = 13
    };
    static const struct interpreter_abi x86_64 = { -8,  R13,          RBX,         RAX,
                                                   R13, { R13, RBX }, { RDI, R11 } };
    static const struct interpreter_abi aarch64 = { -9, 22, 12, 30, 19, { 30, 20 }, { 30, 20 } };
    return arch->link ? &aarch64 : &x86_64;
}

static enum codelet_kind kind_of(const char *name)
{
    if (starts_with(name, "method entry point"))
        return CODELET_ENTRY;
    return strstr(name, "invoke") || starts_with(name, "return entry") ||
                   starts_with(name, "deoptimization")
               ? CODELET_CALL
               : CODELET_OTHER;
}

/** x86-64 pushes the slots one by one. AArch64 stores the caller's stack pointer last. */
static void study_entry(const struct arch *arch, struct code_space *space, uint64_t avma,
                        struct codelet *codelet)
{
    const int64_t word = sizeof(uint64_t);
    int64_t fp = 0; // from the stack pointer
    for (int i = 0; i < MAX_ENTRY_MOVES && avma < codelet->has_method; i++) {
        struct move move = move_at(arch, space, avma);
        avma = MAX(move.next, avma + 1);
        if (avma < codelet->has_fp) {
            if (move.kind == MOVE_SET_FP) {
                codelet->has_fp = avma;
                fp = move.slot;
            }
            continue;
        }
        fp -= move.sp_change;
        if (move.kind == MOVE_STORE && move.slot == fp + SLOT_CALLER_SP * word) {
            codelet->caller_sp = move.stored;
            codelet->has_caller_sp = codelet->has_method = avma;
        } else if (!arch->link && move.sp_change && fp == -SLOT_CALLER_SP * word) {
            codelet->has_caller_sp = avma;
        } else if (!arch->link && fp == -interpreter_abi_of(arch)->bytecode_slot * word) {
            codelet->has_method = avma;
        }
    }
}

static void read_codelets(struct interpreter *interpreter, struct vm *vm, const struct arch *arch,
                          struct code_space *space, uint64_t end)
{
    struct address_range *known = &interpreter->avmas;
    while (known->end < end && interpreter->codelets.count < MAX_CODELETS) {
        uint64_t start = known->end, size = vm_field(vm, start, JVM_CODELET_SIZE);
        SCOPED(free_guard) char *name = vm_text(vm, vm_field(vm, start, JVM_CODELET_NAME));
        if (!name || !size || size > end - start)
            return;
        known->end += size;
        struct codelet codelet = { known->end, kind_of(name), known->end,
                                   known->end, known->end,    interpreter_abi_of(arch)->caller_sp };
        if (codelet.kind == CODELET_ENTRY)
            study_entry(arch, space, (start / CODE_ALIGNMENT + 1) * CODE_ALIGNMENT, &codelet);
        vector_push(&interpreter->codelets, codelet);
    }
}

const struct codelet *interpreter_find(struct interpreter *interpreter, struct vm *vm,
                                       const struct arch *arch, struct code_space *space,
                                       uint64_t avma)
{
    if (!range_contains(interpreter->avmas, avma)) {
        uint64_t queue = vm_static(vm, JVM_INTERPRETER);
        uint64_t start = vm_field(vm, queue, JVM_QUEUE_BUFFER);
        uint64_t end = start + vm_field(vm, queue, JVM_QUEUE_END);
        if (avma < start || avma >= end)
            return NULL;
        // It is whole, since it has run.
        interpreter->codelets.count = 0;
        interpreter->avmas = (struct address_range){ start, start };
        read_codelets(interpreter, vm, arch, space, end);
    }
    size_t before = vector_count_up_to(&interpreter->codelets, end, avma);
    return before < interpreter->codelets.count ? &interpreter->codelets.items[before] : NULL;
}
