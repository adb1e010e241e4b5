// What runtimes do with stacks on AArch64, in its plainest form. It is read, and never run.

.macro function name
    .globl \name
\name:
    .cfi_startproc
.endm

// A frame of Go: the return address is at the stack pointer, and the caller's frame pointer below.
.macro go_frame size
    str x30, [sp, #-\size]!
    .cfi_def_cfa_offset \size
    .cfi_offset x30, -\size
    stur x29, [sp, #-8]
    sub x29, sp, #8
.endm

.macro go_return size
    ldur x29, [sp, #-8]
    ldr x30, [sp], #\size
    ret
    .cfi_endproc
.endm

    .text
function _start
    .cfi_undefined x30
    bl spawner
in_start:
    brk #0
    .cfi_endproc

function spawner
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    bl clone
in_spawner:
    ldp x29, x30, [sp], #16
    ret
    .cfi_endproc

function clone
    mov x8, #220
    svc #0
after_clone:
    cbz x0, 1f
    ret
1:  mov x0, x12
calls_thread:
    blr x10
in_clone:
    mov x8, #93
    svc #0
    .cfi_endproc

function leaf
    add x0, x0, #1
    ret
    .cfi_endproc

function goroutine_exit
    .cfi_undefined x30
    mov x0, x0
in_goroutine_exit:
    bl leaf
    brk #0
    .cfi_endproc

function goroutine
    go_frame 32
    bl on_own_stack
asked_for_switch:
    bl calls_c
asked_for_c:
    bl makes_room
asked_for_room:
    go_return 32

// Runs a function on the thread's stack, and comes back.
function on_own_stack
    go_frame 16
    ldr x3, [x28, #48]
    mov sp, x3
    blr x26
switched:
    ldr x3, [x28, #40]
    mov sp, x3
    go_return 16

// Likewise, but it keeps only the goroutine and the depth of its stack.
function calls_c
    go_frame 16
    ldr x3, [x28, #48]
    mov sp, x3
    stp x28, x4, [sp, #-16]!
    mov x29, xzr
    blr x1
called_c:
    ldp x28, x4, [sp]
    ldr x3, [x28, #8]
    sub x3, x3, x4
    mov sp, x3
    go_return 16

// Its CFI misses the second move of the stack pointer.
function makes_room
    go_frame 16
    sub sp, sp, #32
    bl leaf
made_room:
    add sp, sp, #32
    go_return 16

// Leaves the goroutine for good.
function enters_scheduler
    ldr x0, [x28, #56]
    mov sp, x0
    bl leaf
in_scheduler:
    brk #0
    .cfi_endproc
