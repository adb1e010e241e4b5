// Profiles whose every sample or call is known, for the page and the screens.
#pragma once

#include "base/error.h"

#define HOSTILE_NAME                                                                               \
    "</script></title>]]><img src=x onerror=\"pwned=1\">'&amp;;\n\033[2J\xff\xef\xbf\xbe"

/**
 * Writes these into the working folder:
 *
 *   plain.sps    1 s of CPU time on two threads, with markers and a note; 250 ms are unsampled
 *   fixed.sps    the same after a change: lex is gone, sort has doubled, and cache is new
 *   wall.sps     a thread that works, blocks and works again
 *   crowd.sps    1 s in samples of uneven weights: two threads at once, an exec, an idle thread,
 *                500 tiny calls, long names, and 10,005 markers
 *   build.sps    make, two compilers, and a linker whose first of two threads is renamed
 *   hostile.sps  HOSTILE_NAME as its command, thread, function, marker and note
 *   deep.sps     stacks that are 20,000 calls deep
 *   trace.sps    26 calls on two threads
 *   large.sps    a trace with more calls than a page or a screen holds singly
 */
MUST_CHECK struct error *write_fixtures(void);
