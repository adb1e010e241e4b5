# Symbols of each kind that names must be chosen among. It is never run.
        .text

        .macro function name, binding
        \binding \name
        .type \name, @function
        .size \name, 16
\name:
        .endm

        function __GI_take, .local
        function __lib_take, .globl
        function take_block, .globl
        function take, .weak
        .fill 16, 1, 0x90

        function hidden, .local
        .fill 16, 1, 0x90

        .globl unsized
        .type unsized, @function
unsized:
        .fill 16, 1, 0x90

        function after_unsized, .local
        .fill 16, 1, 0x90

        .globl whole
        .type whole, @function
whole:
        .fill 8, 1, 0x90
label:
        .fill 8, 1, 0x90
        function second_entry, .globl
        .fill 4096, 1, 0x90
        .size whole, . - whole

        .section .note.GNU-stack, "", @progbits
