// What the hooks on the heap tell sps of.
#pragma once

#define HEAP_LIBRARY "libsps-heap.so"

enum heap_action {
    HEAP_JOIN,      // a program has loaded the library
    HEAP_INTRODUCE, // a thread waits until sps knows the code of its process
    HEAP_ALLOCATE,
    HEAP_MAP,
    HEAP_FREE,
    HEAP_UNMAP,
    HEAP_ACTION_COUNT,
};
