// What an ELF file tells of the CPython in it: python3 itself, libpython, or a program that has
// linked that in.
#pragma once

#include "module/elf_file.h"
#include "runtime/python/layout.h"

/** All that it takes to read a process. */
struct python {
    /** Of _PyRuntime. */
    uint64_t runtime_avma;
    /** Of the evaluation loop, if the file names it. */
    struct address_range loop;
    /** The code of its module. */
    struct address_range text;
    struct python_layout layout;
};

bool python_lives_in(const struct elf_file *file);
/** On failure, `ret->layout.minor` is still set if the file tells it. */
bool python_identify(const struct elf_file *file, uint64_t load_bias, struct python *ret);

/** Tells what a native frame in the module is. */
struct python_binary {
    /** Of the evaluation loop; empty if the file doesn't name it. */
    struct address_range loop_svmas;
    /** Where its branches leave it, for the part that the compiler has set aside as cold. Sorted.
     */
    struct u64_vector cold_svmas;
    /** The global functions, in order; empty where all of the module is CPython. */
    VECTOR(struct landmark) landmarks;
};

void python_binary_init(struct python_binary *binary, const struct elf_file *file);
void python_binary_deinit(struct python_binary *binary);

/** `start_svma` is the start of the function that has `svma`. */
bool python_binary_is_loop(const struct python_binary *binary, uint64_t start_svma, uint64_t svma);
/** False for the code of a program that CPython is linked into. */
bool python_binary_is_interpreter(const struct python_binary *binary, uint64_t svma);
