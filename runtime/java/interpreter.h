// The parts of HotSpot's interpreter, which it generates at its start and calls codelets.
#pragma once

#include "base/address.h"
#include "runtime/java/vm.h"
#include "unwind/arch.h"

// An interpreted frame, in words from its frame pointer. The caller's stack pointer is kept, since
// the callee's variables lie between the two.
#define SLOT_CALLER_SP (-1)
#define SLOT_CALLING (-2) // not 0 while the frame calls a method
#define SLOT_METHOD (-3)

/** What the interpreter of an architecture keeps where. Registers go by their DWARF numbers. */
struct interpreter_abi {
    int8_t bytecode_slot;
    uint8_t bytecode;
    // On the way into a method.
    uint8_t method;
    uint8_t return_address;
    uint8_t caller_sp;
    /** On the way out of one: of bytecodes, and native. */
    struct way_out {
        uint8_t return_address;
        uint8_t caller_sp;
    } exit, native_exit;
};

const struct interpreter_abi *interpreter_abi_of(const struct arch *arch);

enum codelet_kind {
    CODELET_OTHER,
    CODELET_ENTRY, // it builds a frame, or does the method's work without one
    CODELET_CALL,  // it calls a method, or is returned to
};

struct codelet {
    uint64_t end;
    enum codelet_kind kind;
    // Of an entry: the addresses after the instructions that set the frame pointer, save the
    // caller's stack pointer, and save the method and its bytecode. `end` if it has none.
    uint64_t has_fp;
    uint64_t has_caller_sp;
    uint64_t has_method;
    uint8_t caller_sp;
};

/** A zeroed one has not been read. */
struct interpreter {
    struct address_range avmas;
    VECTOR(struct codelet) codelets;
};

/** The codelet at `avma`, or NULL. It reads the interpreter once that has been generated. */
const struct codelet *interpreter_find(struct interpreter *interpreter, struct vm *vm,
                                       const struct arch *arch, struct code_space *space,
                                       uint64_t avma);
