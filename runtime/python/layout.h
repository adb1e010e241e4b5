// Where each version of CPython keeps what sps reads. All are 64-bit builds.
#pragma once

#include "base/cursor.h"

/** Offsets in bytes, under the names of CPython's structs. What a version lacks is 0. */
struct python_layout {
    /** The 11 of 3.11. */
    uint8_t minor;
    bool is_free_threaded;
    struct {
        uint16_t interpreters, gil;
    } runtime;
    struct {
        /** From 3.12 on each has a pointer to its `gil`. */
        uint16_t next, threads, gil;
    } interpreter;
    struct {
        /** In 3.11 and 3.12, `frame` leads to a cframe. */
        uint16_t next, frame, pthread;
    } thread;
    /** It lies on the C stack of a call of the evaluation loop. */
    struct {
        uint16_t previous, frame;
    } cframe;
    struct {
        /** `instruction` is an index before 3.11, and a pointer since. */
        uint16_t previous, code, instruction, locals, is_entry, owner, generator, bytecode_copy;
    } frame;
    struct {
        /** `name` is qualified from 3.11 on. `bytecode` is where it begins, since then. */
        uint16_t name, file, first_line, line_table, bytecode, version, bytecode_copies;
    } code;
    struct {
        /** `size` is that of a bytes object, or of bytecode in units of two bytes. */
        uint16_t type, size, bytes;
    } object;
    struct {
        uint16_t state, length, ascii;
    } string;
    struct {
        uint16_t keys, values;
    } dict;
    /** In a class: the keys that its instances share. */
    uint16_t shared_keys;
};

/** For a version before 3.13. NULL if it is not known. */
const struct python_layout *python_layout_of_version(unsigned minor);
/**
 * From the _Py_DebugOffsets with which _PyRuntime begins since 3.13. On failure, `ret->minor` is
 * still set if they tell it.
 */
bool python_layout_read(struct span runtime, struct python_layout *ret);
