// The program's end of the memory for markers.
#pragma once

#include "libsps/marker_memory.h"

/** Who writes. All of it is 0 at first, and again after any kind of fork. */
struct marker_process {
    /** Differs from that of each ancestor. */
    _Atomic uint32_t generation;
    _Atomic uint32_t pid;
    _Atomic uint32_t pid_namespace;
};

/** Both are NULL where the memory could not be made. Only the header is mapped. */
extern struct marker_header *sps_marker_header;
extern struct marker_process *sps_marker_process;
