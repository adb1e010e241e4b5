// What is read of a thread at its sample, on the way to the recorder: a found_thread, its
// found_frames from the leaf on, and then a found_code for some of their code.
#pragma once

#include "base/vector.h"

#define MAX_PYTHON_FRAMES 16384

struct found_thread {
    /** Its PyThreadState, or 0. */
    uint64_t state;
    /** While it waits for the GIL: where that is, and the state that has it or 0. */
    uint64_t gil_avma;
    uint64_t gil_holder;
    uint32_t frame_count;
    /** Its frames were being changed, or made no sense. There are then none. */
    bool is_unread;
    /** The copy of its stack shows that the frames are its own. Else only the walk can. */
    bool is_on_stack;
    bool awaits_gil;
    /** Empty where it was not looked for. */
    char name[65];
};

struct found_frame {
    /** An address in the native frame of the loop that runs it; 0 before 3.11. */
    uint64_t anchor;
    uint64_t code_avma;
    /** Tells its code from all other that the process has had, at that address too. */
    uint64_t code_key;
    /** In bytes of bytecode. Negative before the first instruction. */
    int64_t offset;
};

/** Its name, its file and its line table follow, with no padding. */
struct found_code {
    uint64_t key;
    uint32_t first_line;
    uint32_t name_size;
    uint32_t file_size;
    uint32_t table_size;
};
